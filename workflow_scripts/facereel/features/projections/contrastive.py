"""PCA and whitening for each region of the face, then one learned linear map over all regions."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from facereel.features.pooling import compute_mean_frame
from facereel.features.projections.basis_quantization import multiply_by_basis, quantize_int8
from facereel.features.projections.contrastive_training import train_contrastive_map
from facereel.features.projections.scatter_matrices import (
    check_training_variance,
    compute_principal_axes,
    compute_whitening_matrix,
)
from facereel.features.projections.subject_sampling import sample_multiple_per_subject
from facereel.features.templates import Template
from facereel.numerics.normalization import normalize_l2
from facereel.storage.records import Arrays

# Frames that are converted to float32 at once.
_FRAMES_PER_BATCH = 256
# Components of all regions together, if no map is trained. More are slower and no more accurate.
_MAX_WHITENED_COMPONENTS = 1280


def fit(
    training: Sequence[Template],
    people: np.ndarray,
    regions: np.ndarray | None,
    rng: np.random.Generator,
    *,
    region_components: PositiveInt,
    components: PositiveInt,
    shrinkage: PositiveFloat,
    steps: NonNegativeInt,
    max_videos: PositiveInt,
) -> Arrays:
    """Fit the projection to the mean frames of at most `max_videos` videos of `training`.

    `people` has each video's subject index. `regions` has each feature's region index, or is None
    for a single region. Each region is reduced to at most `region_components` principal components
    and whitened with `shrinkage`.

    The map has `components` columns, and is trained for `steps` steps. Fewer than `components`
    subjects with several videos span too little of the space. In that case, or if `steps` is 0, the
    concatenated regions are whitened instead.

    The model's arrays `steps` and `region_steps` are the scales of its int8 bases.
    """
    video_indices = sample_multiple_per_subject(people, max_videos)
    subject_indices = people[video_indices]
    first_mean = compute_mean_frame(training[int(video_indices[0])]["features"])
    if regions is None:
        regions = np.zeros(len(first_mean), int)
    feature_order = np.argsort(regions, kind="stable")
    region_bounds = np.append(0, np.bincount(regions).cumsum())
    rows = np.empty((len(video_indices), len(first_mean)), first_mean.dtype)
    for row, video_index in zip(rows, video_indices.tolist(), strict=True):
        row[:] = compute_mean_frame(training[video_index]["features"])[feature_order]
    check_training_variance(rows, subject_indices)

    should_train_map = steps > 0 and np.sum(np.bincount(subject_indices) > 1) >= components
    components_per_region = min(region_components, len(rows) - 1, np.diff(region_bounds).max())
    if not should_train_map:
        limit = math.ceil(_MAX_WHITENED_COMPONENTS / (len(region_bounds) - 1))
        components_per_region = min(components_per_region, limit)
    region_models = [
        _fit_region(rows[:, start:end], subject_indices, components_per_region, shrinkage, rng)
        for start, end in pairwise(region_bounds)
    ]
    means, bases, scales = zip(*region_models, strict=True)
    model = {
        "order": feature_order,
        "bounds": region_bounds,
        "mean": np.concatenate(means),
        "region_bases": np.concatenate(bases),
        "region_steps": np.array(scales),
    }
    points = _project_regions(rows, model)
    if should_train_map:
        basis = train_contrastive_map(points, subject_indices, components, steps, rng)
    else:
        basis = compute_whitening_matrix(points, subject_indices, shrinkage)
    model["basis"], model["steps"] = quantize_int8(basis)
    return model


def project(features: np.ndarray, model: Arrays) -> np.ndarray:
    """Return `features` projected by `model`: float32 unit rows, (frame_count, component_count)."""
    points = _project_regions(features.take(model["order"], axis=1), model)
    return normalize_l2(multiply_by_basis(points, model["basis"]) * model["steps"])


def _fit_region(
    rows: np.ndarray,
    subject_indices: np.ndarray,
    component_count: int,
    shrinkage: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one region's mean, its int8 basis of `component_count` columns, and their scales."""
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = np.subtract(rows, mean, dtype=np.float32)
    axes = compute_principal_axes(centred, component_count, rng)
    basis = axes @ compute_whitening_matrix(centred @ axes, subject_indices, shrinkage)
    return mean, *quantize_int8(np.pad(basis, [(0, 0), (0, component_count - basis.shape[1])]))


def _project_regions(rows: np.ndarray, model: Arrays) -> np.ndarray:
    """Project each region of `rows`, and concatenate the results.

    Each region is L2-normalised, so that an occlusion or a shadow in one cannot dominate the rest.
    """
    mean, bases, scales = model["mean"], model["region_bases"], model["region_steps"]
    points = np.empty((len(rows), *scales.shape), np.float32)
    for batch_start in range(0, len(rows), _FRAMES_PER_BATCH):
        batch = slice(batch_start, batch_start + _FRAMES_PER_BATCH)
        centred = np.subtract(rows[batch], mean, dtype=np.float32)
        for region, (start, end) in enumerate(pairwise(model["bounds"].tolist())):
            points[batch, region] = multiply_by_basis(centred[:, start:end], bases[start:end])
        points[batch] = normalize_l2(points[batch] * scales)
    return points.reshape(len(rows), scales.size)
