"""Dense LBP: histograms around 16 landmarks of the aligned face, at several scales."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from facereel.faces.alignment import estimate_alignment_transform, warp_image
from facereel.faces.face import Face
from facereel.features.binary_patterns import (
    UNIFORM_LABEL_COUNT,
    compute_cell_histograms,
    compute_uniform_lbp_codes,
)
from facereel.features.patch_histograms import crop_patches

# Brows, eye corners, nostrils and mouth corners on each side of the image, then the nose ridge.
_LEFT_LANDMARK_INDICES = [70, 105, 107, 33, 133, 98, 61]
_RIGHT_LANDMARK_INDICES = [300, 334, 336, 263, 362, 327, 291]
LBP_LANDMARK_INDICES = (*_LEFT_LANDMARK_INDICES, *_RIGHT_LANDMARK_INDICES, 168, 4)
MIRRORED_LANDMARK_INDICES = (*_RIGHT_LANDMARK_INDICES, *_LEFT_LANDMARK_INDICES, 168, 4)


def extract(
    face: Face,
    *,
    sizes: Annotated[list[Annotated[int, Field(ge=16, le=512)]], Field(min_length=1)],
    eye_share: Annotated[float, Field(gt=0, lt=1)],
    cells: Annotated[int, Field(ge=1, le=8)],
    cell: Annotated[int, Field(ge=2, le=32)],
    radius: Annotated[int, Field(ge=1, le=8)],
) -> np.ndarray:
    """Return the square roots of the LBP counts of `face`, plus those of its mirror image.

    The face is aligned at each of `sizes` pixels, with an eye distance of `eye_share` times that.
    A landmark's patch has `cells` by `cells` cells of `cell` pixels, and `radius` is the LBP
    radius. The result is uint8 of shape (len(sizes) * 16 * cells^2 * 59,). The root counts have
    the same norm for every face, so the scale is fixed: 255 is a full bin in both images.
    """
    patch_size = cells * cell
    landmark_count = len(LBP_LANDMARK_INDICES)
    landmarks = face.get_landmark_points(LBP_LANDMARK_INDICES + MIRRORED_LANDMARK_INDICES)
    unit_transform = estimate_alignment_transform(face, 1, eye_share)
    original_patches: list[np.ndarray] = []
    mirrored_patches: list[np.ndarray] = []
    for size in sizes:
        centre = (size - 1) / 2
        view = warp_image(face.grey, unit_transform * size + [0, 0, centre], size)
        offsets = (landmarks @ unit_transform[:, :2].T + unit_transform[:, 2]) * size
        for patches, image, points in (
            (original_patches, view, centre + offsets[:landmark_count]),
            (mirrored_patches, cv2.flip(view, 1), centre + offsets[landmark_count:] * (-1, 1)),
        ):
            image_codes = compute_uniform_lbp_codes(image, radius)
            patches.append(crop_patches(image_codes, points, patch_size))
    codes = np.concatenate(original_patches + mirrored_patches).reshape(-1, patch_size)
    counts = compute_cell_histograms(codes, cell, cell, UNIFORM_LABEL_COUNT)
    original, mirrored = np.sqrt(counts, dtype=np.float32).reshape(2, -1)
    return np.rint((original + mirrored) * (255 / (2 * cell))).astype(np.uint8)


def value_regions(*, sizes: list[int], cells: int) -> np.ndarray:
    """Return an index into LBP_LANDMARK_INDICES for each value of `extract` at these settings."""
    regions = np.arange(len(LBP_LANDMARK_INDICES)).repeat(cells**2 * UNIFORM_LABEL_COUNT)
    return np.tile(regions, len(sizes))


def check_settings(*, sizes: list[int], cells: int, cell: int) -> None:
    """Raise ValueError if a patch of `cells` * `cell` pixels exceeds the smallest of `sizes`."""
    if cells * cell > min(sizes):
        raise ValueError(f"a patch of {cells * cell} pixels does not fit in a size of {min(sizes)}")
