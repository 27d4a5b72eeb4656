"""A rotated square region of interest (ROI), and its resampling to an upright patch."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from facereel.datasets.model import Box
from facereel.faces.boxes import compute_box_centre, compute_box_side

QUARTER_TURN_RADIANS = math.pi / 2
# Bilinear sampling aliases if its samples are further apart than this, in pixels.
MAX_SAMPLING_STRIDE = 1.5
# A crop does not correct a roll that is within this many radians of the frame's orientation.
MAX_UPRIGHT_ROLL = math.radians(25)
# An ROI whose highlights are below this grey level is amplified to reach it, by up to `MAX_GAIN`.
MIN_HIGHLIGHT_LEVEL = 96
MAX_GAIN = 12.0
# Two ROIs match if their centres are within this many sides of the larger, and the ratio of their
# sides is under the second limit.
MAX_ROI_MATCH_OFFSET = 0.45
MAX_ROI_MATCH_SIZE_RATIO = 2.2


class RotatedRoi(NamedTuple):
    """A square with centre (`x`, `y`), in pixels. Integer coordinates are pixel centres."""

    x: float
    y: float
    side: float
    roll: float = 0.0
    """Its clockwise rotation, in radians."""
    gain: float = 1.0
    """The factor by which pixel values are multiplied in its patches."""

    @classmethod
    def from_box(cls, box: Box, roll: float = 0.0) -> Self:
        """Return the square with the centre and area of `box`, rotated by `roll` radians."""
        x, y = compute_box_centre(box)
        return cls(x - 0.5, y - 0.5, compute_box_side(box), roll)

    @property
    def box(self) -> Box:
        """The axis-aligned box with the same centre and side. It ignores the roll."""
        corner_offset = (1 - self.side) / 2
        return Box(self.x + corner_offset, self.y + corner_offset, self.side, self.side)

    @property
    def orientation(self) -> float:
        """The implied rotation of the frame: the roll, rounded to a multiple of 90 degrees."""
        return round(self.roll / QUARTER_TURN_RADIANS) * QUARTER_TURN_RADIANS

    @property
    def crop_roll(self) -> float:
        """The roll at which to crop, so that the face is roughly upright."""
        is_upright = abs(self.roll - self.orientation) < MAX_UPRIGHT_ROLL
        return self.orientation if is_upright else self.roll

    def translate_and_scale(
        self, x_offset: float, y_offset: float, scale: float = 1.0
    ) -> RotatedRoi:
        """Shift by `x_offset` and `y_offset` sides along the ROI's axes, then resize by `scale`."""
        cos, sin = self.side * math.cos(self.roll), self.side * math.sin(self.roll)
        x = self.x + x_offset * cos - y_offset * sin
        y = self.y + x_offset * sin + y_offset * cos
        return RotatedRoi(x, y, scale * self.side, self.roll, self.gain)

    def compute_centre_offset(self, other: RotatedRoi) -> float:
        """Return the distance to the centre of `other`, in sides of this ROI."""
        return math.hypot(self.x - other.x, self.y - other.y) / self.side

    def compute_roll_difference(self, other: RotatedRoi) -> float:
        """Return the absolute angle to the roll of `other`, from 0 to pi radians."""
        return abs(math.remainder(self.roll - other.roll, math.tau))

    def matches_roi(self, other: RotatedRoi, max_offset: float = MAX_ROI_MATCH_OFFSET) -> bool:
        """Return whether `other` has a similar size, and its centre is within `max_offset`.

        The unit is sides of the larger ROI.
        """
        if not 1 / MAX_ROI_MATCH_SIZE_RATIO < other.side / self.side < MAX_ROI_MATCH_SIZE_RATIO:
            return False
        offset = min(self.compute_centre_offset(other), other.compute_centre_offset(self))
        return offset <= max_offset

    def compute_distance(self, other: RotatedRoi) -> float:
        """Return roughly how far a face moves between this ROI's patch and that of `other`.

        The unit is sides of this ROI. Translation, scaling and rotation all contribute.
        """
        log_size_ratio = math.log(self.side / other.side)
        # The edge of the face is a third of a side from the centre.
        edge_displacement = math.hypot(log_size_ratio, self.compute_roll_difference(other)) / 3
        return max(self.compute_centre_offset(other), edge_displacement)

    def compute_patch_transform(self, patch_side: int) -> np.ndarray:
        """Return the affine map (2, 3) to the image from a patch of `patch_side` pixels a side."""
        patch_centre = (patch_side - 1) / 2
        scale = self.side / patch_side
        cos, sin = scale * math.cos(self.roll), scale * math.sin(self.roll)
        left, top = self.x - patch_centre * (cos - sin), self.y - patch_centre * (sin + cos)
        return np.array([[cos, -sin, left], [sin, cos, top]])

    def extract_patch(
        self, image: np.ndarray, patch_side: int, max_supersampling: float = math.inf
    ) -> np.ndarray:
        """Resample this ROI of `image` to an upright square of `patch_side` pixels, with its gain.

        Each pixel averages enough samples to avoid aliasing, up to `max_supersampling` a side.
        Border pixels are replicated outside the image.
        """
        required_supersampling = math.ceil(self.side / patch_side / MAX_SAMPLING_STRIDE)
        dense_side = patch_side * int(min(required_supersampling, max_supersampling))
        patch = cv2.warpAffine(
            image,
            self.compute_patch_transform(dense_side),
            (dense_side, dense_side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        patch = apply_gain(patch, self.gain)
        if dense_side == patch_side:
            return patch
        return cv2.resize(patch, (patch_side, patch_side), interpolation=cv2.INTER_AREA)

    def with_auto_gain(self, image: np.ndarray) -> RotatedRoi:
        """Return this ROI with the gain that its highlights (96th percentile) in `image` need."""
        levels = self._replace(gain=1.0).extract_patch(image, 16, max_supersampling=1).ravel()
        rank = len(levels) // 25
        highlight_level = int(np.partition(levels, -rank)[-rank])
        gain = MIN_HIGHLIGHT_LEVEL / max(highlight_level, 1)
        return self._replace(gain=min(max(gain, 1.0), MAX_GAIN))


def apply_gain(image: np.ndarray, gain: float) -> np.ndarray:
    """Return the uint8 `image` multiplied by `gain`, saturating at 255."""
    return image if gain == 1 else cv2.convertScaleAbs(image, alpha=gain)
