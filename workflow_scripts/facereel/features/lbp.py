"""The LBP descriptor of the YouTube Faces benchmark (Wolf, Hassner and Maoz 2011)."""

import numpy as np
from pydantic import PositiveInt

from facereel.faces.face import Face
from facereel.features.binary_patterns import UNIFORM_LABEL_COUNT, compute_uniform_lbp_codes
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


def extract(
    face: Face, *, size: CropSize, eye_share: PositiveFraction, grid: GridShape, radius: PositiveInt
) -> np.ndarray:
    """Return the uint16 LBP histograms of the aligned `face`: 1,770 counts on a 6 by 5 `grid`.

    The crop is `size` pixels square, with an eye distance of `eye_share` times that. `radius` is
    the LBP radius in pixels.
    """
    codes = compute_uniform_lbp_codes(crop_aligned_face(face, size, eye_share), radius)
    return compute_grid_histograms(codes, grid, UNIFORM_LABEL_COUNT)


def expand(
    rows: np.ndarray, augmented: bool, *, clip: PositiveFraction, square_root: bool
) -> np.ndarray:
    """Return `rows` as `normalize_cell_histograms` scales them. There are no augmentations."""
    return normalize_cell_histograms(rows, UNIFORM_LABEL_COUNT, clip, square_root)
