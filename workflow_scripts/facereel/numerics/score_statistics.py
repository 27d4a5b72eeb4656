"""Cohort statistics for score normalisation."""

import numpy as np


def compute_top_k_stats(scores: np.ndarray, top_k: int | None) -> np.ndarray:
    """Return the mean and standard deviation of the `top_k` highest values in each row.

    `scores` has shape (row_count, cohort_size), and the result (row_count, 2). If `top_k` is None,
    the whole row is used.
    """
    top_scores = np.sort(scores, axis=1)[:, -(top_k or scores.shape[1]) :].astype(np.float64)
    return np.column_stack([top_scores.mean(axis=1), top_scores.std(axis=1)])
