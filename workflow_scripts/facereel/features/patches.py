"""Square pixel patches around given points, augmented by shifts and rotations."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from facereel.numerics.compilation import compile_kernel

FaceSize = Annotated[int, Field(ge=8, le=256)]
Normalisation = Literal["centred", "unit"]


@cache
def _build_sampling_layout(
    point_count: int,
    patch_sizes: tuple[int, ...],
    shifts: tuple[int, ...],
    angles: tuple[float, ...],
    merge_nested: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct offsets to sample, each output value's sample index, and multiplicities.

    An offset from a point is x + iy. Whole-pixel shifts and nested patches share most offsets.
    The sample indices have shape (augmentation_count, dimension).
    """
    directions = [complex(x, y) for y, x in product((-1, 0, 1), repeat=2) if x or y]
    translations = [direction * shift for shift in shifts for direction in directions]
    rotations = [np.exp(sign * 1j * np.radians(angle)) for angle in angles for sign in (1, -1)]
    axes = [np.arange(size) - (size - 1) / 2 for size in patch_sizes]
    grid = np.concatenate([(axis + 1j * axis[:, None]).ravel() for axis in axes])
    shifted_grids = [grid + translation for translation in translations]
    rotated_grids = [grid * rotation for rotation in rotations]
    offsets, offset_indices = np.unique([grid, *shifted_grids, *rotated_grids], return_inverse=True)
    size_boundaries = np.cumsum([size**2 for size in patch_sizes])[:-1]
    sample_indices = np.hstack(
        [
            patch_indices + point * len(offsets)
            for patch_indices in np.split(offset_indices, size_boundaries, axis=1)
            for point in range(point_count)
        ]
    )
    multiplicities: np.ndarray = np.ones(sample_indices.shape[1])
    if merge_nested:
        _, first_indices, counts = np.unique(
            sample_indices[0], return_index=True, return_counts=True
        )
        sample_indices = sample_indices[:, np.sort(first_indices)]
        multiplicities = counts[np.argsort(first_indices)]
    sample_indices = np.ascontiguousarray(sample_indices, np.uint32)
    return offsets.astype(np.complex64), sample_indices, multiplicities.astype(np.float32)


@compile_kernel()
def _sample_bilinear(images: np.ndarray, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return samples, (image_count, point_count * offset_count). The border is replicated."""
    height, width = images.shape[1:]
    samples = np.empty((len(images), points.shape[1], len(offsets)), np.float32)
    for i, j, k in np.ndindex(samples.shape):
        x = min(max(points[i, j, 0] + offsets[k].real, 0), width - 1)
        y = min(max(points[i, j, 1] + offsets[k].imag, 0), height - 1)
        left, top = min(int(x), width - 2), min(int(y), height - 2)
        upper_row, lower_row = images[i, top], images[i, top + 1]
        upper = upper_row[left] + (x - left) * (upper_row[left + 1] - upper_row[left])
        lower = lower_row[left] + (x - left) * (lower_row[left + 1] - lower_row[left])
        samples[i, j, k] = upper + (y - top) * (lower - upper)
    return samples.reshape(len(images), -1)


@compile_kernel(fastmath={"reassoc"})
def _gather_and_normalize(
    samples: np.ndarray, sample_indices: np.ndarray, multiplicities: np.ndarray, subtract_mean: bool
) -> np.ndarray:
    """Return unit vectors of `samples`, each value weighted by the root of its multiplicity."""
    weights, unmerged_length = np.sqrt(multiplicities), multiplicities.sum()
    vectors = np.empty((len(samples), *sample_indices.shape), np.float32)
    for image, augmentation in np.ndindex(vectors.shape[:2]):
        row, total, squared_norm = vectors[image, augmentation], np.float32(0), np.float32(0)
        for i in range(len(row)):
            row[i] = samples[image, sample_indices[augmentation, i]]
        for i in range(len(row)):
            total += row[i] * multiplicities[i]
        mean = np.float32(total / unmerged_length if subtract_mean else 0)
        for i in range(len(row)):
            row[i] = (row[i] - mean) * weights[i]
            squared_norm += row[i] * row[i]
        scale = np.float32(1 / np.sqrt(squared_norm) if squared_norm > 0 else 0)
        for i in range(len(row)):
            row[i] *= scale
    return vectors


def extract_augmented_patches(
    images: np.ndarray,
    points: np.ndarray,
    patch_sizes: Sequence[int],
    shifts: Sequence[int],
    angles: Sequence[float],
    normalise: Normalisation,
    merge_nested: bool = False,
) -> np.ndarray:
    """Return float32 unit patch vectors, of shape (image_count, augmentation_count, dimension).

    `images` is (image_count, height, width), and `points` is (image_count, point_count, 2), as
    (x, y). A vector is ordered by `patch_sizes`, then point, then pixel row. If `normalise` is
    "centred", its mean is subtracted first.

    The augmentations are those of Chen et al., section 4.1: the original, each of `shifts` (pixels)
    in 8 directions, then each of `angles` (degrees) in both directions. With `merge_nested`, a
    pixel in k patches appears once, multiplied by sqrt(k), which preserves inner products.
    """
    offsets, sample_indices, multiplicities = _build_sampling_layout(
        points.shape[1], tuple(patch_sizes), tuple(shifts), tuple(angles), merge_nested
    )
    samples = _sample_bilinear(np.array(images, np.float32), np.array(points, np.float32), offsets)
    return _gather_and_normalize(samples, sample_indices, multiplicities, normalise == "centred")
