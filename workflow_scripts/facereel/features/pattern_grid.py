"""The crop, grid and normalisation shared by Wolf, Hassner and Maoz's LBP, CSLBP and FPLBP."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from facereel.faces.alignment import estimate_alignment_transform, warp_image
from facereel.faces.face import Face
from facereel.features.binary_patterns import compute_cell_histograms

# Up to 255 pixels, the counts fit in 16 bits even if the crop is a single cell.
CropSize = Annotated[int, Field(ge=8, le=255)]
PositiveFraction = Annotated[float, Field(gt=0, le=1)]
GridShape = Annotated[list[PositiveInt], Field(min_length=2, max_length=2)]


def check_settings(*, size: CropSize, grid: GridShape) -> None:
    """Raise ValueError if `grid` has more rows or columns than the crop's `size` in pixels."""
    if max(grid) > size:
        raise ValueError(f"a grid of {grid} does not fit in {size} pixels; use fewer cells")


def crop_aligned_face(face: Face, size: int, eye_distance_fraction: float) -> np.ndarray:
    """Return the grey, upright `face`, uint8 of shape (`size`, `size`).

    The distance between the eyes is `eye_distance_fraction` * `size` pixels.
    """
    transform = estimate_alignment_transform(face, size, eye_distance_fraction)
    return warp_image(face.grey, transform, size)


def compute_grid_histograms(codes: np.ndarray, grid_shape: list[int], bin_count: int) -> np.ndarray:
    """Return histograms of `codes`, with `bin_count` bins, in `grid_shape` (rows, columns) cells.

    The result is uint16 of shape (rows * columns * bin_count,), in row-major order. Cells are equal
    and the grid is centred, so the remaining border pixels are not counted.
    """
    (cell_height, cell_width), remainder = np.divmod(codes.shape, grid_shape)
    top, left = remainder // 2
    bottom = top + cell_height * grid_shape[0]
    right = left + cell_width * grid_shape[1]
    tiled = codes[top:bottom, left:right]
    return compute_cell_histograms(tiled, int(cell_height), int(cell_width), bin_count)


def normalize_cell_histograms(
    counts: np.ndarray, bin_count: int, clip: float, square_root: bool
) -> np.ndarray:
    """Return `counts`, (frame_count, dimension), as float32 of shape (frame_count, 1, dimension).

    As in SIFT, each cell of `bin_count` bins is L2-normalised, clipped at `clip` and normalised
    again. If `square_root` is set, the square root of each value is then taken.
    """
    cells = counts.reshape(len(counts), -1, bin_count).astype(np.float32)
    np.minimum(cells, clip * _compute_cell_norms(cells), out=cells)
    cells /= _compute_cell_norms(cells)
    return add_augmentation_axis(cells.reshape(counts.shape), square_root)


def add_augmentation_axis(descriptors: np.ndarray, square_root: bool) -> np.ndarray:
    """Return `descriptors`, or their roots if `square_root`, as (frame_count, 1, dimension)."""
    return (np.sqrt(descriptors) if square_root else descriptors)[:, None]


def _compute_cell_norms(cells: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ncb,ncb->nc", cells, cells))[..., None]
