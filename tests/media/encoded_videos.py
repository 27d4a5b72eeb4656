"""Encode small test videos in many formats, and read them back."""

from fractions import Fraction

import av
import cv2
import numpy as np

from facereel.datasets.model import Video
from facereel.media.frames import read_frames

CODEC_BY_SUFFIX = {
    **dict.fromkeys(("mp4", "mov", "mkv", "m4v", "mts", "m2ts"), "libx264"),
    **dict.fromkeys(("ts", "mpg"), "mpeg2video"),
    "avi": "mpeg4",
    "flv": "flv",
    "webm": "libvpx",
    "wmv": "wmv2",
    "h264": "libx264",
    "hevc": "libx265",
    "m2v": "mpeg2video",
    "mxf": "mpeg2video",
    "ivf": "libvpx",
    "ogv": "libvpx",
    "nut": "ffv1",
    "y4m": "wrapped_avframe",
}
QUADRANTS = np.array([[[230, 30, 30], [30, 230, 30]], [[30, 30, 230], [220] * 3]], np.uint8)
DV_SETTINGS = {"codec": "dvvideo", "pixel_format": "yuv411p", "rate": Fraction(30000, 1001)}


def make_pattern(width=64, height=48):
    """Return a BGR image with a different colour in each quadrant."""
    return cv2.resize(QUADRANTS, (width, height), interpolation=cv2.INTER_NEAREST)


def make_noise_frames(frame_count, width=64, height=48):
    return list(
        np.random.default_rng(0).integers(0, 256, (frame_count, height, width, 3), np.uint8)
    )


def encode_video(
    path,
    images,
    codec=None,
    *,
    pixel_format="yuv420p",
    rate=25,
    timestamps=None,
    field_order="prog",
    display_matrix=None,
    is_cover_art=False,
    audio_codec=None,
    muxer_options=None,
    encoder_options=None,
    codec_attributes=None,
):
    """Write the BGR `images` to `path`, by default in its suffix's codec, and return `path`."""
    with av.open(str(path), "w", container_options=muxer_options or {}) as container:
        stream = container.add_stream(codec or CODEC_BY_SUFFIX[path.suffix[1:]], rate=rate)
        context = stream.codec_context
        context.options = encoder_options or {}
        context.height, context.width = images[0].shape[:2]
        context.pix_fmt = pixel_format
        context.thread_count = 1
        for name, value in (codec_attributes or {}).items():
            setattr(context, name, value)
        if display_matrix:
            a, b, c, d = (entry << 16 for entry in display_matrix)
            stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        if is_cover_art:
            stream.disposition = av.stream.Disposition.attached_pic
        audio_stream = container.add_stream(audio_codec, rate=44100) if audio_codec else None
        graph = av.filter.Graph()
        source = graph.add_buffer(
            width=context.width, height=context.height, format="bgr24", time_base=1 / Fraction(rate)
        )
        field_filter = graph.add("setfield", field_order)
        graph.link_nodes(source, field_filter, graph.add("buffersink")).configure()
        color_range = "JPEG" if "rgb" in pixel_format or "bgr" in pixel_format else "MPEG"
        for timestamp, image in zip(timestamps or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts = timestamp
            graph.push(frame)
            frame = graph.pull().reformat(format=pixel_format, dst_color_range=color_range)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if audio_stream:
            add_silence(container, audio_stream)
    return path


def add_silence(container, audio_stream):
    silence = av.AudioFrame.from_ndarray(np.zeros((2, 88200), np.float32), "fltp", "stereo")
    silence.sample_rate = 44100
    silence.pts = 0
    container.mux(audio_stream.encode(silence) + audio_stream.encode(None))


def make_video(path):
    return Video("A/a", "A", str(path))


def read_images(path, colour=True):
    return [frame.image for frame in read_frames(make_video(path), colour=colour)]


def assert_frames_match(images, expected, frame_count):
    """Assert that there are `frame_count` of `images`, each close to the image `expected`."""
    assert [image.shape for image in images] == [expected.shape] * frame_count
    assert max(cv2.absdiff(image, expected).mean() for image in images) < 7
