"""Rank a gallery by each subject's mean score, instead of by the subject's best entry."""

import numpy as np

from facereel.features.projections.subject_sampling import group_indices_by_subject

# Bounds the cells of the float64 temporaries.
SUBJECT_MEAN_CELLS_PER_CHUNK = 1_000_000


def shift_to_subject_means(ranking_scores: np.ndarray, subject_indices: np.ndarray) -> np.ndarray:
    """Return `ranking_scores`, shape (probe_count, gallery_count), shifted for each probe and
    subject so that the subject's best entry equals the subject's mean.

    `subject_indices` labels the columns. An entry at -inf, which failed or is the probe itself,
    stays there and is excluded from the mean.
    """
    column_order, starts, entry_counts = group_indices_by_subject(subject_indices)
    shifted_scores = np.empty(ranking_scores.shape)
    chunk_size = SUBJECT_MEAN_CELLS_PER_CHUNK // len(subject_indices) or 1
    for chunk_start in range(0, len(ranking_scores), chunk_size):
        chunk = slice(chunk_start, chunk_start + chunk_size)
        scores = ranking_scores[chunk][:, column_order].astype(np.float64)
        is_usable = scores > -np.inf
        usable_counts = np.add.reduceat(is_usable, starts, axis=1, dtype=int)
        sums = np.add.reduceat(np.where(is_usable, scores, 0), starts, axis=1)
        means = sums / usable_counts.clip(min=1)
        maxima = np.where(usable_counts, np.maximum.reduceat(scores, starts, axis=1), 0)
        shifted_scores[chunk, column_order] = (
            scores - maxima.repeat(entry_counts, axis=1) + means.repeat(entry_counts, axis=1)
        )
    return shifted_scores
