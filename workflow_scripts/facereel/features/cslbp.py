"""Centre-symmetric LBP (Heikkilä, Pietikäinen and Schmid 2006) on the YouTube Faces grid."""

import math

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from facereel.faces.face import Face
from facereel.features.pattern_grid import (
    CropSize,
    GridShape,
    PositiveFraction,
    check_settings,
    compute_grid_histograms,
    crop_aligned_face,
    normalize_cell_histograms,
)

__all__ = ["check_settings", "expand", "extract"]

CSLBP_CODE_COUNT = 16


def extract(
    face: Face,
    *,
    size: CropSize,
    eye_share: PositiveFraction,
    grid: GridShape,
    radius: PositiveInt,
    threshold: NonNegativeFloat,
) -> np.ndarray:
    """Return the uint16 CSLBP histograms of the aligned `face`: 480 counts on a 6 by 5 `grid`.

    The crop is `size` pixels square, with an eye distance of `eye_share` times that. `radius` and
    `threshold` are those of `compute_cslbp_codes`.
    """
    codes = compute_cslbp_codes(crop_aligned_face(face, size, eye_share), radius, threshold)
    return compute_grid_histograms(codes, grid, CSLBP_CODE_COUNT)


def expand(
    rows: np.ndarray, augmented: bool, *, clip: PositiveFraction, square_root: bool
) -> np.ndarray:
    """Return `rows` as `normalize_cell_histograms` scales them. There are no augmentations."""
    return normalize_cell_histograms(rows, CSLBP_CODE_COUNT, clip, square_root)


def compute_cslbp_codes(image: np.ndarray, radius: int, threshold: float) -> np.ndarray:
    """Return the code, 0 to 15, of each pixel of `image`. Both are uint8, (height, width).

    Bit i is set if n_i - n_(i+4) > `threshold`, on a grey scale of 0 to 1. The 8 neighbours n lie
    on a circle of `radius` pixels, east first and then anticlockwise, and are interpolated
    bilinearly. The border is replicated.
    """
    height, width = image.shape
    padded = np.pad(image, radius, mode="edge").astype(np.float32)

    def subtract_opposite(dy: int, dx: int) -> np.ndarray:
        """Subtracting integers before interpolating gives exactly 0 in flat regions."""
        forward = padded[radius + dy :, radius + dx :]
        backward = padded[radius - dy :, radius - dx :]
        return forward[:height, :width] - backward[:height, :width]

    near = math.floor(radius * math.sqrt(0.5))
    far = near + 1
    fraction = radius * math.sqrt(0.5) - near

    def interpolate_diagonal(x_sign: int) -> np.ndarray:
        sides = subtract_opposite(-near, x_sign * far) + subtract_opposite(-far, x_sign * near)
        return (
            (1 - fraction) ** 2 * subtract_opposite(-near, x_sign * near)
            + fraction * (1 - fraction) * sides
            + fraction**2 * subtract_opposite(-far, x_sign * far)
        )

    differences = (
        subtract_opposite(0, radius),
        interpolate_diagonal(1),
        subtract_opposite(-radius, 0),
        interpolate_diagonal(-1),
    )
    codes = np.zeros(image.shape, np.uint8)
    for bit, difference in enumerate(differences):
        codes += (difference > 255 * threshold) * np.uint8(1 << bit)
    return codes
