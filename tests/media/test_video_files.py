from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from facereel.datasets.folders import list_labelled_videos
from facereel.datasets.listing import is_video
from facereel.demo.encoding import write_video
from facereel.errors import InputError
from facereel.faces.frame_reader import FrameReader
from facereel.media import video_files
from facereel.media.frames import read_frames
from facereel.media.in_memory_videos import FrameCachingVideo
from media.encoded_videos import (
    CODEC_BY_SUFFIX,
    DV_SETTINGS,
    assert_frames_match,
    encode_video,
    make_noise_frames,
    make_pattern,
    make_video,
    read_images,
)


@pytest.mark.parametrize("suffix", CODEC_BY_SUFFIX)
def test_container_formats_are_decoded(tmp_path, suffix):
    path = encode_video(tmp_path / f"a.{suffix}", [make_pattern()] * 5)
    assert_frames_match(read_images(path), make_pattern(), 5)
    assert_frames_match(
        read_images(path, colour=False), cv2.cvtColor(make_pattern(), cv2.COLOR_BGR2GRAY), 5
    )
    assert [frame.name for frame in read_frames(make_video(path), colour=False)] == list("01234")
    assert is_video(path.name)


@pytest.mark.parametrize("over_http", [False, True])
def test_raw_and_multipart_mjpeg_are_decoded(tmp_path, over_http):
    payload = cv2.imencode(".jpg", make_pattern())[1].tobytes()
    if over_http:
        header = f"--f\r\nContent-Type: image/jpeg\r\nContent-Length: {len(payload)}\r\n\r\n"
        payload = header.encode() + payload + b"\r\n"
    (tmp_path / "a.mjpeg").write_bytes(payload * 5)
    assert_frames_match(read_images(tmp_path / "a.mjpeg"), make_pattern(), 5)


@pytest.mark.parametrize(
    ("tag", "value"),
    [
        *(("color_trc", value) for value in (0, 3, 9, 10, 16, 18)),
        *(("color_primaries", value) for value in (0, 3, 9, 10)),
        *(("colorspace", value) for value in (3, 8, 10, 11, 12, 14)),
    ],
)
def test_unusual_colour_tags_are_accepted(tmp_path, tag, value):
    # Colours as desaturated as skin, for which the colour matrices nearly agree.
    desaturated = make_pattern() // 3 + 80
    path = encode_video(tmp_path / "a.mp4", [desaturated], codec_attributes={tag: value})
    assert_frames_match(
        read_images(path, colour=False), cv2.cvtColor(desaturated, cv2.COLOR_BGR2GRAY), 1
    )
    assert_frames_match(read_images(path), desaturated, 1)


@pytest.mark.parametrize("suffix", ["mkv", "avi"])
def test_timestamp_gap_does_not_count_towards_frame_limit(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr("facereel.datasets.limits.MAX_FRAMES_PER_VIDEO", 5)
    path = encode_video(
        tmp_path / f"a.{suffix}", [make_pattern()] * 5, timestamps=[0, 1, 2, 3, 500]
    )
    assert_frames_match(read_images(path), make_pattern(), 5)


def test_10_bit_video_is_decoded(tmp_path):
    path = encode_video(tmp_path / "a.mp4", [make_pattern()], pixel_format="yuv420p10le")
    assert_frames_match(read_images(path), make_pattern(), 1)


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ((0, 1, -1, 0), np.rot90(make_pattern(), -1)),
        ((0, -1, 1, 0), np.rot90(make_pattern())),
        ((-1, 0, 0, -1), np.rot90(make_pattern(), 2)),
        ((-1, 0, 0, 1), make_pattern()[:, ::-1]),
        ((1, 0, 0, -1), make_pattern()[::-1]),
        ((0, 1, 1, 0), make_pattern().swapaxes(0, 1)),
    ],
)
def test_display_matrix_is_applied(tmp_path, matrix, expected):
    path = encode_video(tmp_path / "a.mov", [make_pattern()] * 2, display_matrix=matrix)
    assert_frames_match(read_images(path), expected, 2)


@pytest.mark.parametrize(
    ("name", "size", "pixel_aspect_ratio", "display_width", "field_order", "settings"),
    [
        ("a.avi", (720, 480), (8, 9), 640, "bff", DV_SETTINGS),
        ("a.dv", (720, 480), (32, 27), 853, "bff", DV_SETTINGS),
        ("a.ts", (1440, 1080), (4, 3), 1920, "tff", {"encoder_options": {"flags": "+ildct+ilme"}}),
    ],
)
def test_interlaced_video_yields_first_field_with_square_pixels(
    tmp_path, name, size, pixel_aspect_ratio, display_width, field_order, settings
):
    width, height = size
    images = [np.full((height, width, 3), 30, np.uint8) for _ in range(3)]
    first_row = int(field_order == "bff")
    for frame_index, image in enumerate(images):
        for field_index, row in enumerate((first_row, 1 - first_row)):
            left = (2 * frame_index + field_index) * width // 8
            image[row::2, left : left + width // 8] = 220
    attributes = {"sample_aspect_ratio": Fraction(*pixel_aspect_ratio)}
    path = tmp_path / name
    encode_video(path, images, field_order=field_order, codec_attributes=attributes, **settings)
    frames = read_images(path)
    assert [frame.shape for frame in frames] == [(height, display_width, 3)] * 3
    expected = np.full((height, display_width, 3), 30, np.uint8)
    expected[:, display_width // 4 : 3 * display_width // 8] = 220
    assert_frames_match(frames[1:2], expected, 1)


def test_progressive_video_is_not_deinterlaced(tmp_path):
    images = make_noise_frames(3)
    path = encode_video(tmp_path / "a.mkv", images, "ffv1", pixel_format="bgr0")
    np.testing.assert_array_equal(read_images(path), images)


def test_container_field_order_is_applied(tmp_path):
    images = make_noise_frames(3)
    path = tmp_path / "a.mov"
    encode_video(path, images, "qtrle", pixel_format="rgb24", codec_attributes={"field_order": 3})
    frames = np.array(read_images(path))
    np.testing.assert_array_equal(frames[:, 1::2], np.array(images)[:, 1::2])
    assert (frames[:, ::2] != np.array(images)[:, ::2]).mean() > 0.5


def concatenate_segments(path, segments):
    path.write_bytes(
        b"".join(encode_video(path, images, "libx264").read_bytes() for images in segments)
    )
    return path


def test_frame_size_may_change_mid_stream(tmp_path):
    sizes = [(64, 48), (128, 96), (96, 96), (48, 64), (32, 32)]
    segments = [[make_pattern(*size)] * 4 for size in sizes]
    frames = read_images(concatenate_segments(tmp_path / "a.ts", segments))
    for index, size in enumerate(sizes):
        assert_frames_match(frames[4 * index : 4 * index + 4], make_pattern(*size), 4)


def test_pixel_limit_applies_to_later_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(video_files, "MAX_VIDEO_FRAME_PIXELS", 64 * 48)
    path = concatenate_segments(
        tmp_path / "a.h264", [[make_pattern()] * 300, [make_pattern(128, 96)] * 2]
    )
    with pytest.raises(InputError, match="pixels"):
        read_images(path)


def test_rotation_may_change_mid_stream(tmp_path):
    source = encode_video(tmp_path / "a.h264", [make_pattern()] * 4)
    with av.open(source) as container:
        rotation_filter = av.BitStreamFilterContext(
            "h264_metadata=display_orientation=insert:rotate=90", container.streams.video[0]
        )
        packets = [
            filtered for packet in container.demux() for filtered in rotation_filter.filter(packet)
        ]
    source.write_bytes(source.read_bytes() + b"".join(map(bytes, packets)))
    frames = read_images(source)
    assert_frames_match(frames[:4], make_pattern(), 4)
    assert_frames_match(frames[4:], np.rot90(make_pattern()), 4)


def encode_streams(path, streams):
    """Each of `streams` is (width, frame count, is default). Its grey level is 50 + 100 * index."""
    with av.open(str(path), "w") as container:
        encoders = [container.add_stream("libx264", rate=25) for _ in streams]
        for encoder, (width, _, is_default) in zip(encoders, streams, strict=True):
            encoder.codec_context.width = encoder.codec_context.height = width
            encoder.disposition = av.stream.Disposition(int(is_default))
        for index, (width, frame_count, _) in enumerate(streams):
            image = np.full((width, width, 3), 50 + 100 * index, np.uint8)
            for _ in range(frame_count):
                container.mux(encoders[index].encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            container.mux(encoders[index].encode(None))
    return path


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
@pytest.mark.parametrize(
    ("streams", "best_index"),
    [
        ([(64, 1, False), (64, 6, True)], 1),
        ([(96, 1, True), (64, 6, False)], 1),
        ([(32, 6, False), (64, 6, True)], 1),
        ([(32, 6, True), (64, 6, True)], 1),
        ([(96, 6, False), (64, 6, True)], 1),
        ([(64, 6, True), (64, 6, False)], 0),
    ],
    ids=["still", "default still", "preview", "two defaults", "smaller default", "two videos"],
)
def test_best_stream_is_read_and_others_are_reported(tmp_path, suffix, streams, best_index):
    reader = FrameReader(make_video(encode_streams(tmp_path / f"a.{suffix}", streams)))
    images = [frame.image for frame in reader.iter_frames(colour=False)]
    assert_frames_match(images, np.full((64, 64), 50 + 100 * best_index, np.uint8), 6)
    width = streams[1 - best_index][0]
    expected = (
        f"stream {1 - best_index} ({width}x{width}); only stream {best_index} (64x64) is read"
    )
    stats = reader.get_read_stats()
    assert stats["unused_streams"] == expected
    assert stats["decode_error"] == ""


def test_colon_in_file_name_is_not_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode_video(tmp_path / "b.mp4", [make_pattern()] * 5)
    encode_video(tmp_path / "concat:b.mp4", [make_pattern()] * 3)
    assert len(read_images("concat:b.mp4")) == 3


def test_non_utf8_metadata_is_accepted(tmp_path):
    path = encode_video(tmp_path / "a.avi", [make_pattern()] * 2)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Jos\xe9"))
    assert len(read_images(path)) == 2


def test_write_video_is_accurate_and_deterministic(tmp_path):
    for name in ("a.mp4", "b.mp4"):
        write_video(tmp_path / name, iter([make_pattern()] * 4))
    data = (tmp_path / "a.mp4").read_bytes()
    assert data == (tmp_path / "b.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    assert_frames_match(read_images(tmp_path / "a.mp4"), make_pattern(), 4)


@pytest.mark.real_data
def test_encodings_of_one_real_clip_give_similar_frames(real_data):
    dataset = list_labelled_videos(real_data / "hard-cases/files")
    assert (len(dataset.videos), dataset.notes) == (6, ())
    first, *others = (
        [cv2.resize(frame.image, (120, 90)) for frame in read_frames(video, colour=False)]
        for video in dataset.videos
    )
    for images in others:
        assert len(images) == len(first) == 12
        assert max(cv2.absdiff(*pair).mean() for pair in zip(images, first, strict=True)) < 7


def test_frame_cache_avoids_decoding_again_within_its_limit(tmp_path, monkeypatch):
    path = encode_video(tmp_path / "a.mkv", make_noise_frames(9))
    expected = {colour: read_images(path, colour) for colour in (True, False)}
    video = FrameCachingVideo("A/a", "A", str(path))
    for colour in (True, False, True):
        images = [frame.image for frame in read_frames(video, colour=colour)]
        np.testing.assert_array_equal(images, expected[colour])
        images[0][:] = 0
        path.write_bytes(b"")

    monkeypatch.setattr(video_files, "MAX_FRAME_CACHE_BYTES", 5 * 64 * 48)
    video = FrameCachingVideo("A/a", "A", str(encode_video(path, make_noise_frames(9))))
    assert len(list(read_frames(video, colour=True))) == 9 and not video.frame_cache
