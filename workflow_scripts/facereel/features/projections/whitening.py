"""PCA, followed by whitening of the within-subject scatter."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from facereel.features.projections.basis_quantization import multiply_by_basis, quantize_int8
from facereel.features.projections.scatter_matrices import (
    MIN_RELATIVE_VARIANCE,
    check_training_variance,
    compute_whitening_matrix,
)
from facereel.features.projections.subject_sampling import sample_multiple_per_subject
from facereel.features.templates import Template
from facereel.numerics.normalization import normalize_l2
from facereel.storage.records import Arrays

# Frames that are converted to float32 at once.
_FRAMES_PER_BATCH = 256
# A basis with more elements than this is quantised to int8.
_MAX_FLOAT_BASIS_SIZE = 2**22


def fit(
    training: Sequence[Template],
    people: np.ndarray,
    *,
    components: PositiveInt,
    shrinkage: PositiveFloat,
    max_videos: PositiveInt,
) -> Arrays:
    """Return the `mean`, (d,), and `basis`, (d, k), fitted to each video's mean unit frame.

    At most `max_videos` of `training` are sampled, and `people` has each video's subject index.
    k is the lesser of `components` and the rank of the means. In the PCA space the basis whitens
    S + `shrinkage` * trace(S) / k * I, where S is the within-subject scatter. A large basis is
    int8, and the array `steps` then has the scale of each column.
    """
    video_indices = sample_multiple_per_subject(people, max_videos)
    subject_indices = people[video_indices]
    dimension = training[int(video_indices[0])]["features"].shape[1]
    means = np.empty((len(video_indices), dimension), np.float32)
    for row, video_index in zip(means, video_indices.tolist(), strict=True):
        frames = training[video_index]["features"]
        row[:] = sum(batch.sum(axis=0) for batch in _iter_normalized_batches(frames)) / len(frames)
    check_training_variance(means, subject_indices)
    mean = means.mean(axis=0, dtype=np.float64).astype(np.float32)
    means -= mean

    # The Gram matrix is far smaller than the covariance of dense features.
    variances, loadings = np.linalg.eigh(means @ means.T)
    numerical_rank = int(np.sum(variances > MIN_RELATIVE_VARIANCE * variances[-1]))
    component_count = min(components, numerical_rank)
    singular_values = np.sqrt(variances[-component_count:], dtype=np.float64)
    loadings = loadings[:, -component_count:]
    whitening = compute_whitening_matrix(loadings * singular_values, subject_indices, shrinkage)
    basis = means.T @ (loadings / singular_values @ whitening).astype(np.float32)
    if basis.size <= _MAX_FLOAT_BASIS_SIZE:
        return {"mean": mean, "basis": basis}
    basis, scales = quantize_int8(basis)
    return {"mean": mean, "basis": basis, "steps": scales}


def project(features: np.ndarray, model: Arrays) -> np.ndarray:
    """Return `features` projected by `model`: float32 unit rows, (frame_count, component_count)."""
    batches = _iter_normalized_batches(features)
    centred = (np.subtract(batch, model["mean"], out=batch) for batch in batches)
    rows = np.concatenate([multiply_by_basis(batch, model["basis"]) for batch in centred])
    return normalize_l2(rows * model["steps"] if "steps" in model else rows)


def _iter_normalized_batches(frames: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, max(len(frames), 1), _FRAMES_PER_BATCH):
        yield normalize_l2(frames[start : start + _FRAMES_PER_BATCH].astype(np.float32))
