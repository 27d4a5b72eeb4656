"""Contrastive training of a linear map, so that a video is nearest in cosine to its mate."""

import numpy as np

from facereel.features.projections.scatter_matrices import (
    compute_principal_axes,
    compute_subject_means,
)
from facereel.features.projections.subject_sampling import group_indices_by_subject

# A batch has two videos each of this many subjects, and up to as many single-video subjects.
SUBJECTS_PER_BATCH = 512
# Cosines are multiplied by this before the softmax.
INVERSE_TEMPERATURE = 16
LEARNING_RATE = 0.08
MOMENTUM = 0.9
# At initialisation, the weight of a subject's mean stops growing at this number of videos.
MAX_WEIGHTED_VIDEO_COUNT = 4


def train_contrastive_map(
    points: np.ndarray,
    subject_indices: np.ndarray,
    component_count: int,
    step_count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a map, (dimension, `component_count`), for `points` labelled by `subject_indices`.

    It is initialised to the principal axes of the subject means, and trained by `step_count` steps
    of SGD with momentum. The result is the mean of the second half of the iterates.
    """
    order, subject_offsets, video_counts = group_indices_by_subject(subject_indices)
    weights = np.sqrt(np.minimum(video_counts, MAX_WEIGHTED_VIDEO_COUNT), dtype=points.dtype)
    basis = compute_principal_axes(
        compute_subject_means(points, subject_indices) * weights[:, None], component_count, rng
    )
    velocity, basis_sum = np.zeros((2, *basis.shape), basis.dtype)
    for step in range(step_count):
        batch_indices, pair_count = sample_training_batch(subject_offsets, video_counts, rng)
        gradient = compute_contrastive_gradient(points[order[batch_indices]], basis, pair_count)
        velocity = MOMENTUM * velocity + gradient
        basis -= LEARNING_RATE * velocity
        if step >= step_count // 2:
            basis_sum += basis
    return basis_sum / (step_count - step_count // 2)


def sample_training_batch(
    subject_offsets: np.ndarray, video_counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Return a batch of indices into the videos sorted by subject, and its number of pairs.

    `subject_offsets` and `video_counts` are those of `group_indices_by_subject`. The batch has the
    first video of each pair, then the second of each, then videos of single-video subjects.
    """
    pairable_subjects = np.flatnonzero(video_counts > 1)
    singleton_indices = subject_offsets[video_counts == 1]
    # The square root favours subjects with many videos without letting them dominate.
    weights = np.sqrt(video_counts[pairable_subjects])
    pair_count = min(SUBJECTS_PER_BATCH, len(pairable_subjects))
    subjects = rng.choice(pairable_subjects, pair_count, replace=False, p=weights / weights.sum())
    offsets, counts = subject_offsets[subjects], video_counts[subjects]
    first = rng.integers(counts)
    second = (first + rng.integers(1, counts)) % counts
    singletons = rng.permutation(singleton_indices)[:SUBJECTS_PER_BATCH]
    return np.concatenate([offsets + first, offsets + second, singletons]), pair_count


def compute_contrastive_gradient(
    batch: np.ndarray, basis: np.ndarray, pair_count: int
) -> np.ndarray:
    """Return the gradient of the contrastive loss of `batch` with respect to `basis`.

    Rows i and i + `pair_count` of `batch` are mates. The loss is the mean cross-entropy with which
    each of those rows selects its mate, by a softmax over its cosines with all other rows.
    """
    mapped = batch @ basis
    norms = np.maximum(np.linalg.norm(mapped, axis=1, keepdims=True), 1e-12)
    embeddings = mapped / norms
    anchors = np.arange(2 * pair_count)
    logit_gradient = np.exp(INVERSE_TEMPERATURE * (embeddings[anchors] @ embeddings.T))
    logit_gradient[anchors, anchors] = 0
    logit_gradient /= logit_gradient.sum(axis=1, keepdims=True)
    logit_gradient[anchors, np.roll(anchors, pair_count)] -= 1
    gradient = logit_gradient.T @ embeddings[anchors]
    gradient[anchors] += logit_gradient @ embeddings
    # Remove the radial component, which changes no cosine.
    gradient -= embeddings * np.sum(gradient * embeddings, axis=1, keepdims=True)
    return batch.T @ (gradient * (INVERSE_TEMPERATURE / len(anchors) / norms))
