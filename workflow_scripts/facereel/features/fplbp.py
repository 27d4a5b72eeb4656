"""Four-patch LBP (Wolf, Hassner and Taigman 2008) on the YouTube Faces grid."""

import math

import cv2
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

FPLBP_CODE_COUNT = 16
PATCHES_PER_RING = 8
FPLBP_PATCH_SIZE = 3


def extract(
    face: Face,
    *,
    size: CropSize,
    eye_share: PositiveFraction,
    grid: GridShape,
    inner_radius: PositiveInt,
    outer_radius: PositiveInt,
    threshold: NonNegativeFloat,
) -> np.ndarray:
    """Return the uint16 FPLBP histograms of the aligned `face`: 560 counts on a 7 by 5 `grid`.

    The crop is `size` pixels square, with an eye distance of `eye_share` times that.
    `inner_radius`, `outer_radius` and `threshold` are those of `compute_fplbp_codes`.
    """
    crop = crop_aligned_face(face, size, eye_share)
    codes = compute_fplbp_codes(crop, inner_radius, outer_radius, threshold)
    return compute_grid_histograms(codes, grid, FPLBP_CODE_COUNT)


def expand(
    rows: np.ndarray, augmented: bool, *, clip: PositiveFraction, square_root: bool
) -> np.ndarray:
    """Return `rows` as `normalize_cell_histograms` scales them. There are no augmentations."""
    return normalize_cell_histograms(rows, FPLBP_CODE_COUNT, clip, square_root)


def compute_fplbp_codes(
    image: np.ndarray, inner_radius: int, outer_radius: int, threshold: float
) -> np.ndarray:
    """Return the code, 0 to 15, of each pixel of `image`. Both are uint8, (height, width).

    Bit i is set if d(inner_i, outer_(i+1)) - d(inner_(i+4), outer_(i+5)) > `threshold`, where d is
    the squared distance between two 3x3 patches on a grey scale of 0 to 1. The rings, of
    `inner_radius` and `outer_radius` pixels, have 8 patches each, east first and then
    anticlockwise, centred on the nearest pixel. The border is replicated.
    """
    max_radius = max(inner_radius, outer_radius)
    margin = FPLBP_PATCH_SIZE // 2
    height, width = (length + 2 * margin for length in image.shape)
    # Sums of nine squared differences are below 2^24, and so exact in float32.
    padded = np.pad(image, max_radius + margin, mode="edge").astype(np.float32)

    def get_shifted_image(radius: int, patch_index: int) -> np.ndarray:
        angle = math.tau * patch_index / PATCHES_PER_RING
        top = max_radius - round(radius * math.sin(angle))
        left = max_radius + round(radius * math.cos(angle))
        return padded[top : top + height, left : left + width]

    def compute_squared_error(patch_index: int) -> np.ndarray:
        inner = get_shifted_image(inner_radius, patch_index)
        outer = get_shifted_image(outer_radius, patch_index + 1)
        return np.square(inner - outer)

    bit_count = PATCHES_PER_RING // 2
    codes = np.zeros(image.shape, np.uint8)
    for bit in range(bit_count):
        difference = compute_squared_error(bit) - compute_squared_error(bit + bit_count)
        sums = cv2.boxFilter(difference, -1, (FPLBP_PATCH_SIZE, FPLBP_PATCH_SIZE), normalize=False)
        codes += (sums[margin:-margin, margin:-margin] > 255**2 * threshold) * np.uint8(1 << bit)
    return codes
