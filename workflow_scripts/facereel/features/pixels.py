"""The grey levels of the whole downsampled face, for the methods that Chen et al. compare with."""

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from facereel.faces.face import Face
from facereel.features.patches import FaceSize, Normalisation, extract_augmented_patches


def extract(face: Face, *, size: FaceSize) -> np.ndarray:
    """Return the pixels of `face` at `size` by `size`, as a uint8 vector in row-major order."""
    return face.resized(size, size).ravel()


def expand(
    rows: np.ndarray,
    augmented: bool,
    *,
    size: FaceSize,
    shifts: list[PositiveInt],
    angles: list[PositiveFloat],
    normalise: Normalisation,
) -> np.ndarray:
    """Return `rows` as unit vectors, of shape (frame_count, augmentation_count, `size`^2).

    The face is treated as a single patch. `shifts`, `angles` and `normalise` are those of
    `extract_augmented_patches`. If not `augmented`, only the original is returned.
    """
    centres = np.full((len(rows), 1, 2), (size - 1) / 2)
    images = rows.reshape(-1, size, size)
    if not augmented:
        shifts, angles = [], []
    return extract_augmented_patches(images, centres, [size], shifts, angles, normalise)
