"""Write frames as an MP4 file that browsers and media players can open."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

FRAME_RATE = 25
# x264's macroblock tree is disabled, because its output depends on the CPU's instruction set.
X264_OPTIONS = {"crf": "16", "preset": "veryfast", "x264-params": "mbtree=0"}
SMPTE_170M_COLORSPACE = 6
BITEXACT_INTERPOLATION = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.BITEXACT


def write_video(path: Path, frames: Iterable[np.ndarray]) -> None:
    """Encode `frames`, BGR uint8 of shape (height, width, 3), as H.264 in the file at `path`.

    The same frames always give the same bytes.
    """
    images = iter(frames)
    first_image = next(images, None)
    if first_image is None or first_image.shape[0] % 2 or first_image.shape[1] % 2:
        raise ValueError(f"{path} needs at least one frame, of even width and height.")
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"movflags": "+faststart", "fflags": "+bitexact"}
    reformatter = VideoReformatter()
    with av.open(f"file:{path}", "w", format="mp4", container_options=options) as container:
        stream = container.add_stream("libx264", rate=FRAME_RATE, options=X264_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width = first_image.shape[:2]
        codec.pix_fmt = "yuv420p"
        codec.colorspace, codec.color_range = SMPTE_170M_COLORSPACE, ColorRange.MPEG
        codec.thread_count = 1
        for image in chain([first_image], images):
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="bgr24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU601,
                dst_color_range=ColorRange.MPEG,
                interpolation=BITEXACT_INTERPOLATION,
                threads=1,
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
