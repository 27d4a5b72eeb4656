"""Convert decoded frames to upright, progressive images with square pixels."""

import struct
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import av
import av.filter
import numpy as np

FilterChain = list[tuple[str, str]]


class FrameFormat(NamedTuple):
    """The storage format of a frame. `field_order` is None if it is progressive."""

    width: int
    height: int
    pixel_aspect_ratio: Fraction
    field_order: str | None
    pixel_format: str
    colorspace: int
    color_range: int
    orientation_filters: FilterChain

    @property
    def display_size(self) -> tuple[int, int]:
        """The width and height with square pixels, before any rotation."""
        return max(1, round(self.width * self.pixel_aspect_ratio)), self.height


DecodedFrame = tuple[FrameFormat, av.VideoFrame]


def convert_frames(frames: Iterator[DecodedFrame], colour: bool) -> Iterator[np.ndarray]:
    """Yield each of `frames` as a uint8 image, in BGR if `colour` and otherwise grey.

    Consecutive frames of one format share a filter graph.
    """
    for frame_format, group in groupby(frames, key=itemgetter(0)):
        filters = _build_conversion_filters(frame_format, colour) + frame_format.orientation_filters
        graph = _build_graph(frame_format, filters)
        for _, frame in group:
            yield from _apply_filters(graph, frame)
        yield from _apply_filters(graph, None)


def _build_conversion_filters(frame_format: FrameFormat, colour: bool) -> FilterChain:
    """Deinterlace, since scaling would mix the fields, then make the pixels square."""
    # The scaler rejects some transfer curves, although it is not asked to convert any.
    filters = [("setparams", "color_trc=unknown:color_primaries=unknown")]
    if frame_format.field_order:
        filters.append(("bwdif", f"mode=send_frame:parity={frame_format.field_order}:deint=all"))
    width, height = frame_format.display_size
    filters.append(("scale", f"{width}:{height}:flags=bicubic:out_range=full"))
    filters.append(("format", "bgr24" if colour else "gray"))
    return filters


def build_orientation_filters(frame: av.VideoFrame) -> FilterChain:
    """Return the filters that apply the display matrix of `frame`, to the nearest quarter turn.

    The matrix takes (x, y) to (ax + cy, bx + dy).
    """
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    filters = []
    if abs(b) > abs(a):
        filters.append(("transpose", "cclock_flip"))
        a, d = c, b
    return filters + [(flip, "") for flip, sign in (("hflip", a), ("vflip", d)) if sign < 0]


def _build_graph(frame_format: FrameFormat, filters: FilterChain) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1
    source_options = (
        f"video_size={frame_format.width}x{frame_format.height}"
        f":pix_fmt={frame_format.pixel_format}:time_base=1/1"
        f":colorspace={frame_format.colorspace}:range={frame_format.color_range}"
    )
    chain = [("buffer", source_options), *filters, ("buffersink", "")]
    graph.link_nodes(*(graph.add(name, options or None) for name, options in chain)).configure()
    return graph


def _apply_filters(graph: av.filter.Graph, frame: av.VideoFrame | None) -> Iterator[np.ndarray]:
    """Push `frame` into `graph`, and yield the available outputs. None flushes the graph."""
    graph.vpush(frame)
    may_share_buffer = frame is None or frame.format.name != "yuv420p"
    while True:
        try:
            filtered_frame = graph.vpull()
        except av.BlockingIOError, av.EOFError:
            return
        # A frame that needs no conversion shares its buffer with the decoder's reference frame.
        image = filtered_frame.to_ndarray()
        yield image.copy() if may_share_buffer else image
