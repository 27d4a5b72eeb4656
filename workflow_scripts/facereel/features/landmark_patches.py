"""Multi-scale patches at 26 landmarks of a 20x20 face (Chen et al., sections 3.1 and 4.1)."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from facereel.faces.face import Face
from facereel.faces.landmarks import INNER_FACE_LANDMARKS
from facereel.features.patches import FaceSize, Normalisation, extract_augmented_patches


def extract(face: Face, *, size: FaceSize) -> np.ndarray:
    """Return the pixels of `face` at `size` by `size`, followed by its landmarks' (x, y).

    This float32 vector is 80 times smaller than the patches that `expand` computes from it.
    """
    left, top, width, height = face.box_in_image
    points_in_box = face.get_landmark_points(INNER_FACE_LANDMARKS) + 0.5 - (left, top)
    points = points_in_box * size / (width, height) - 0.5
    return np.concatenate([face.resized(size, size).ravel(), points.ravel()], dtype=np.float32)


def expand(
    rows: np.ndarray,
    augmented: bool,
    *,
    size: FaceSize,
    patches: Annotated[list[PositiveInt], Field(min_length=1)],
    shifts: list[PositiveInt],
    angles: list[PositiveFloat],
    normalise: Normalisation,
    merge_nested: bool,
) -> np.ndarray:
    """Return the patch vectors of `rows`, of shape (frame_count, augmentation_count, dimension).

    `size` is that of `extract`, and `patches` lists the patch sizes. The other settings are those
    of `extract_augmented_patches`. The defaults give 19 augmentations, or 1 if not `augmented`, of
    1,924 values, or 1,274 with `merge_nested`.
    """
    images = rows[:, : size**2].reshape(-1, size, size)
    points = rows[:, size**2 :].reshape(-1, len(INNER_FACE_LANDMARKS), 2)
    if not augmented:
        shifts, angles = [], []
    return extract_augmented_patches(
        images, points, patches, shifts, angles, normalise, merge_nested
    )
