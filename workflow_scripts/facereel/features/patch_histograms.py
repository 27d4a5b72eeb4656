"""Gradient, LBP and LPQ histograms of grey patches.

Each function maps uint8 `patches`, (patch_count, 30, 30), to (patch_count, dimension). A patch is
24 pixels square, with a margin of 3 pixels that only the filters read.
"""

import cv2
import numpy as np

from facereel.features.binary_patterns import (
    UNIFORM_LABEL_COUNT,
    compute_cell_histograms,
    compute_uniform_lbp_codes,
)
from facereel.numerics.compilation import compile_kernel

PATCH_SIZE = 24
PATCH_MARGIN = 3
ORIENTATION_COUNT = 12
_GRADIENT_GRID_SIZE = 4
# The x of each pixel column in cell widths, and its linear interpolation weight in each cell.
_COLUMN_POSITIONS = (np.arange(PATCH_SIZE) + 0.5) * _GRADIENT_GRID_SIZE / PATCH_SIZE - 0.5
_COLUMN_DISTANCES = np.abs(_COLUMN_POSITIONS - np.arange(_GRADIENT_GRID_SIZE)[:, None])
_COLUMN_WEIGHTS = np.maximum(1 - _COLUMN_DISTANCES, 0).astype(np.float32)


def crop_patches(image: np.ndarray, centres: np.ndarray, patch_size: int) -> np.ndarray:
    """Return the squares of `patch_size` pixels around the (x, y) `centres` of a square `image`.

    A patch that would cross the border is shifted inside it.
    """
    corners = np.rint(centres - (patch_size - 1) / 2).astype(int).clip(0, len(image) - patch_size)
    return np.array([image[y : y + patch_size, x : x + patch_size] for x, y in corners.tolist()])


def compute_gradient_histograms(patches: np.ndarray) -> np.ndarray:
    """Return SIFT-like histograms of `patches`: 4x4 cells of 12 orientations.

    Each pixel adds the square root of its gradient magnitude, with trilinear interpolation.
    """
    strip = _concatenate_patches(patches)
    dx = _split_without_margins(cv2.Sobel(strip, cv2.CV_32F, 1, 0))
    dy = _split_without_margins(cv2.Sobel(strip, cv2.CV_32F, 0, 1))
    weights = np.sqrt(np.sqrt(dx**2 + dy**2))
    orientations = np.arctan2(dy, dx) * (ORIENTATION_COUNT / (2 * np.pi)) + ORIENTATION_COUNT
    shape = (len(patches), _GRADIENT_GRID_SIZE + 2, PATCH_SIZE, ORIENTATION_COUNT)
    column_histograms = np.zeros(shape, np.float32)
    _accumulate_orientations(orientations, weights, column_histograms)
    return (_COLUMN_WEIGHTS @ column_histograms[:, 1:-1]).reshape(len(patches), -1)


@compile_kernel()
def _accumulate_orientations(
    orientations: np.ndarray, weights: np.ndarray, histograms: np.ndarray
) -> None:
    """Interpolate each pixel's weight between two orientation bins and two rows of cells.

    `histograms` is indexed by [patch, cell row, x, bin], with one padding row at each end.
    """
    for patch in range(len(histograms)):
        for y in range(PATCH_SIZE):
            row_position = (y + 0.5) * _GRADIENT_GRID_SIZE / PATCH_SIZE + 0.5
            row, row_fraction = np.uint32(row_position), np.float32(row_position % 1)
            for x in range(PATCH_SIZE):
                orientation, weight = orientations[patch, y, x], weights[patch, y, x]
                lower_bin = np.uint32(orientation)
                upper_weight = weight * (orientation - np.float32(lower_bin))
                for unwrapped_bin, vote in (
                    (lower_bin, weight - upper_weight),
                    (np.uint32(lower_bin + 1), upper_weight),
                ):
                    bin_index = unwrapped_bin % np.uint32(ORIENTATION_COUNT)
                    histograms[patch, row, x, bin_index] += vote - vote * row_fraction
                    histograms[patch, row + np.uint32(1), x, bin_index] += vote * row_fraction


def compute_lbp_histograms(patches: np.ndarray) -> np.ndarray:
    """Return uniform LBP histograms of `patches`: 3x3 cells, at radius 2."""
    codes = compute_uniform_lbp_codes(_concatenate_patches(patches), 2)
    return _compute_patch_histograms(codes, grid_size=3, bin_count=UNIFORM_LABEL_COUNT)


def compute_lpq_histograms(patches: np.ndarray) -> np.ndarray:
    """Return local phase quantisation histograms of `patches`: 2x2 cells. LPQ is robust to blur.

    A code is the signs of the real and imaginary parts of a 7x7 window's four lowest frequencies.
    """
    angles = 2 * np.pi * np.arange(-PATCH_MARGIN, PATCH_MARGIN + 1) / (2 * PATCH_MARGIN + 1)
    ones, cos, sin = np.array([np.ones_like(angles), np.cos(angles), np.sin(angles)], np.float32)
    strip = _concatenate_patches(patches).astype(np.float32)

    def apply_filter(x_kernel: np.ndarray, y_kernel: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(strip, -1, x_kernel, y_kernel)

    horizontal = (apply_filter(cos, ones), apply_filter(sin, ones))
    vertical = (apply_filter(ones, cos), apply_filter(ones, sin))
    cos_cos, sin_sin = apply_filter(cos, cos), apply_filter(sin, sin)
    cos_sin, sin_cos = apply_filter(cos, sin), apply_filter(sin, cos)
    diagonal = (cos_cos - sin_sin, cos_sin + sin_cos)
    antidiagonal = (cos_cos + sin_sin, sin_cos - cos_sin)
    codes = np.zeros(strip.shape, np.uint8)
    for response in (*horizontal, *vertical, *diagonal, *antidiagonal):
        # Shift left and append a bit. In a flat window, rounding error must not set it.
        codes += codes + (response > 0.01)
    return _compute_patch_histograms(codes, grid_size=2, bin_count=256)


def _compute_patch_histograms(strip: np.ndarray, grid_size: int, bin_count: int) -> np.ndarray:
    """Return the histograms of `grid_size` by `grid_size` cells of each patch of codes."""
    codes = _split_without_margins(strip)
    cell_size = PATCH_SIZE // grid_size
    counts = compute_cell_histograms(codes.reshape(-1, PATCH_SIZE), cell_size, cell_size, bin_count)
    return counts.reshape(len(codes), -1)


def _concatenate_patches(patches: np.ndarray) -> np.ndarray:
    """Return `patches` side by side, so that one call filters all of them in long rows."""
    return patches.swapaxes(0, 1).reshape(PATCH_SIZE + 2 * PATCH_MARGIN, -1)


def _split_without_margins(strip: np.ndarray) -> np.ndarray:
    """Return the patches of `strip`, of shape (patch_count, PATCH_SIZE, PATCH_SIZE)."""
    patches = strip.reshape(len(strip), -1, len(strip)).swapaxes(0, 1)
    return np.ascontiguousarray(patches[:, PATCH_MARGIN:-PATCH_MARGIN, PATCH_MARGIN:-PATCH_MARGIN])
