"""A common coordinate system for a video whose frames change in size or shape."""

from collections.abc import Iterable

import cv2
import numpy as np

from facereel.datasets.model import Box

# Height and width.
FrameShape = tuple[int, int]
# The largest side of the canvas, as a multiple of the longest frame side. Bounds a thin frame.
MAX_CANVAS_GROWTH = 2


class Canvas:
    """Holds each frame centred, and enlarged until the shorter sides of all frames are equal.

    That keeps a face's size across a change of resolution, of aspect ratio or of rotation.
    """

    def __init__(self, shapes: Iterable[FrameShape]) -> None:
        """`shapes` are those of all frames that will be placed on the canvas."""
        shapes = set(shapes)
        short_side, long_side = max(map(min, shapes)), max(map(max, shapes))
        self._scales = {
            shape: min(short_side / min(shape), MAX_CANVAS_GROWTH * long_side / max(shape))
            for shape in shapes
        }
        self._height, self._width = (
            max(round(shape[axis] * scale) for shape, scale in self._scales.items())
            for axis in (0, 1)
        )

    def _get_transform(self, shape: FrameShape) -> tuple[float, float, float]:
        scale = self._scales[shape]
        return scale, (self._width - scale * shape[1]) / 2, (self._height - scale * shape[0]) / 2

    def draw_frame(self, image: np.ndarray) -> np.ndarray:
        """Return `image` on the canvas, with black margins."""
        if image.shape[:2] == (self._height, self._width):
            return image
        scale, left, top = self._get_transform(image.shape[:2])
        # OpenCV's coordinates are those of pixel centres.
        shift = (scale - 1) / 2
        matrix = np.array([[scale, 0, left + shift], [0, scale, top + shift]])
        return cv2.warpAffine(image, matrix, (self._width, self._height), flags=cv2.INTER_LINEAR)

    def map_from_frame(self, box: Box, shape: FrameShape) -> Box:
        """Return the canvas coordinates of `box`, which is in a frame of `shape`."""
        scale, left, top = self._get_transform(shape)
        x, y, width, height = (scale * value for value in box)
        return Box(x + left, y + top, width, height)

    def map_to_frame(self, box: Box, shape: FrameShape) -> Box:
        """Return the coordinates of `box`, which is on the canvas, in a frame of `shape`."""
        scale, left, top = self._get_transform(shape)
        return Box(*(value / scale for value in (box.x - left, box.y - top, box.width, box.height)))


def transfer_box(box: Box, source_shape: FrameShape, target_shape: FrameShape) -> Box:
    """Map `box` from a frame of `source_shape` to the same video's frame of `target_shape`."""
    if source_shape == target_shape:
        return box
    canvas = Canvas([source_shape, target_shape])
    return canvas.map_to_frame(canvas.map_from_frame(box, source_shape), target_shape)
