"""Face chips: the aligned RGB squares that face recognition networks take as input."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from facereel.faces.alignment import (
    compute_anchor_points,
    estimate_similarity_transform,
    warp_image,
)
from facereel.faces.face import Face

NOSE_TIP = 4
ARCFACE_SIZE = 112
# The eye centres, nose tip and mouth corners, in pixels of a chip of `ARCFACE_SIZE`.
ARCFACE_TARGET_POINTS = [
    [38.2946, 51.6963],
    [73.5318, 51.5014],
    [56.0252, 71.7366],
    [41.5493, 92.3655],
    [70.7299, 92.2041],
]
# dlib's five landmarks, in its order: the outer and inner corner of each eye, and the nose base.
DLIB_LANDMARK_INDICES = 263, 362, 33, 133, 2
# In fractions of the side of the chip without its padding.
DLIB_TARGET_POINTS = [
    [0.8596, 0.2135],
    [0.6461, 0.2290],
    [0.1206, 0.2137],
    [0.3341, 0.2291],
    [0.4901, 0.6278],
]
DLIB_PADDING = 0.25  # on each edge, in the same unit
CHIP_TEMPLATE_FORMATS = (
    "arcface, dlib, or five [x, y] pairs as fractions of the side: the left and right eye, the tip "
    "of the nose, and the left and right corner of the mouth, as seen in the image"
)


def _compute_five_landmarks(face: Face) -> np.ndarray:
    return np.insert(compute_anchor_points(face), 2, face.get_landmark_points([NOSE_TIP]), axis=0)


class ChipTemplate(NamedTuple):
    landmark_getter: Callable[[Face], np.ndarray]
    target_points: np.ndarray
    """The (x, y) to which those landmarks are aligned, as fractions of the chip's side."""

    def extract_chip(self, face: Face, size: int) -> np.ndarray:
        """Return `face` as RGB uint8, shape (`size`, `size`, 3). Border pixels are replicated."""
        landmarks = self.landmark_getter(face)
        transform = estimate_similarity_transform(landmarks, self.target_points * size)
        chip = warp_image(face.image, transform, size)
        return cv2.cvtColor(chip, cv2.COLOR_GRAY2RGB if chip.ndim == 2 else cv2.COLOR_BGR2RGB)


NAMED_CHIP_TEMPLATES = {
    "arcface": ChipTemplate(
        _compute_five_landmarks, np.divide(ARCFACE_TARGET_POINTS, ARCFACE_SIZE)
    ),
    "dlib": ChipTemplate(
        lambda face: face.get_landmark_points(DLIB_LANDMARK_INDICES),
        np.add(DLIB_TARGET_POINTS, DLIB_PADDING) / (1 + 2 * DLIB_PADDING),
    ),
}


def resolve_chip_template(template: str | Sequence[Any] | np.ndarray) -> ChipTemplate:
    """Parse `template`, and raise ValueError unless it is in one of `CHIP_TEMPLATE_FORMATS`."""
    if isinstance(template, str) and template in NAMED_CHIP_TEMPLATES:
        return NAMED_CHIP_TEMPLATES[template]
    try:
        points = np.array(template, float)
        is_in_range = ((points >= 0) & (points <= 1)).all()
        if points.shape == (5, 2) and is_in_range and np.ptp(points, axis=0).all():
            return ChipTemplate(_compute_five_landmarks, points)
    except TypeError, ValueError:
        pass
    raise ValueError(f"a template is {CHIP_TEMPLATE_FORMATS}")
