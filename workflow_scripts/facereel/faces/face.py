"""A cached face: its box, and a crop at no more than the source's resolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facereel.datasets.model import Box
from facereel.errors import InputError
from facereel.faces.face_ids import TARGET_FACE_ID
from facereel.faces.roi import RotatedRoi, apply_gain


@dataclass(frozen=True)
class Face:
    frame: str
    """The name of the frame in which it was detected."""
    box: Box
    """The face's bounding box, in pixels of that frame."""
    window: Box
    """The region of the frame that `image` covers: `box` plus any margin."""
    image: np.ndarray
    """The crop: uint8, grey (height, width) or BGR (height, width, 3)."""
    landmarks: np.ndarray | None = None
    """Face Mesh landmarks, shape (468, 3): x, y and depth, in pixels of `image`."""
    roll: float = 0.0
    """The clockwise roll of `box` and `window`, in radians. It is already undone in `image`."""
    face_id: int = TARGET_FACE_ID
    """The identity within its video."""

    @cached_property
    def grey(self) -> np.ndarray:
        """`image` in greyscale."""
        return self.image if self.image.ndim == 2 else cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    @property
    def box_in_image(self) -> Box:
        """`box` in integer pixels of `image`."""
        scale = self.image.shape[1] / self.window.width
        left, top = self.box.x - self.window.x, self.box.y - self.window.y
        values = left, top, self.box.width, self.box.height
        return Box(*(round(scale * value) for value in values))

    def resized(self, width: int, height: int) -> np.ndarray:
        """Return the grey pixels inside `box`, resized to shape (`height`, `width`)."""
        if self.box == self.window:
            return resize_image(self.grey, width, height)
        return resize_image(crop_to_box(self.grey, self.box_in_image), width, height)

    def get_landmark_points(self, indices: Sequence[int]) -> np.ndarray:
        """Return the (x, y) in `image` of landmarks `indices`. Integers are pixel centres."""
        if self.landmarks is None:
            raise InputError("These features need landmarks. Give the method `faces: {use: mesh}`.")
        return self.landmarks[list(indices), :2]


def resize_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize `image` to `width` by `height`. Downscaling averages, so texture does not alias."""
    is_downscaling = width <= image.shape[1] and height <= image.shape[0]
    interpolation = cv2.INTER_AREA if is_downscaling else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=interpolation)


def crop_to_box(image: np.ndarray, box: Box) -> np.ndarray:
    """Return the pixels of `image` in the rounded `box`. The image's border is replicated."""
    left, top, width, height = (round(value) for value in box)
    if 0 <= left <= image.shape[1] - width and 0 <= top <= image.shape[0] - height:
        return image[top : top + height, left : left + width]
    centre = (left + (width - 1) / 2, top + (height - 1) / 2)
    return cv2.getRectSubPix(image, (width, height), centre)


def crop_to_roi(image: np.ndarray, roi: RotatedRoi, max_side: int) -> tuple[RotatedRoi, np.ndarray]:
    """Return `roi` snapped to the pixel grid, and its upright crop of `image`.

    The crop is downscaled if it exceeds `max_side` pixels a side.
    """
    side = max(1, round(roi.side))
    x, y = (round(centre - (side - 1) / 2) + (side - 1) / 2 for centre in (roi.x, roi.y))
    window = roi._replace(x=x, y=y, side=side)
    if roi.roll:
        crop = window.extract_patch(image, side)
    else:
        crop = apply_gain(crop_to_box(image, window.box), roi.gain)
    if side > max_side:
        crop = resize_image(crop, max_side, max_side)
    return window, crop
