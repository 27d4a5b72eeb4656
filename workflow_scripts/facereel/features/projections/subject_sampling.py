"""Subject-aware sampling of training videos. `subject_indices` has each video's subject."""

import numpy as np

from facereel.numerics.sampling import creates_mostly_singletons, sample_even_indices

# Videos of a subject that are selected together when an even sample would leave singletons.
_VIDEOS_PER_GROUP = 4


def group_indices_by_subject(
    subject_labels: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the stable argsort of `subject_labels`, and each subject's offset and count in it."""
    order = np.argsort(subject_labels, kind="stable")
    _, offsets, counts = np.unique(subject_labels[order], return_index=True, return_counts=True)
    return order, offsets, counts


def _compute_within_subject_ranks(offsets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return, for videos sorted by subject, 0 for a subject's first video, 1 for its second, ..."""
    return np.arange(counts.sum()) - np.repeat(offsets, counts)


def sample_multiple_per_subject(subject_indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return the indices of at most `max_count` videos, evenly spaced in order of subject.

    If that would leave most subjects with one video, subjects contribute groups of videos in turn
    instead, and single-video subjects have the lowest priority.
    """
    order, offsets, counts = group_indices_by_subject(subject_indices)
    even_indices = order[sample_even_indices(len(subject_indices), max_count)]
    if not creates_mostly_singletons(counts, np.bincount(subject_indices[even_indices])):
        return even_indices
    is_singleton = np.repeat(counts == 1, counts)
    group_ranks = _compute_within_subject_ranks(offsets, counts) // _VIDEOS_PER_GROUP
    priority_order = np.lexsort((group_ranks, is_singleton))
    return order[np.sort(priority_order[:max_count])]


def sample_across_subjects(subject_indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return the indices of at most `max_count` videos, taken round-robin from the subjects."""
    order, offsets, counts = group_indices_by_subject(subject_indices)
    if len(offsets) >= max_count:
        return order[offsets[sample_even_indices(len(offsets), max_count)]]
    ranks = _compute_within_subject_ranks(offsets, counts)
    return order[np.argsort(ranks, kind="stable")[:max_count]]
