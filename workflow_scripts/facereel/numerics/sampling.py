"""Deterministic, evenly spaced sampling."""

import numpy as np


def sample_even_indices(item_count: int, max_count: int | None) -> np.ndarray:
    """Return at most `max_count` evenly spaced, sorted indices into `range(item_count)`.

    Each index is the midpoint of an equal-width interval. If `max_count` is None, return all.
    """
    sample_count = min(item_count, max_count or item_count)
    return (2 * np.arange(sample_count) + 1) * item_count // max(2 * sample_count, 1)


def creates_mostly_singletons(full_counts: np.ndarray, sample_counts: np.ndarray) -> bool:
    """Return whether a sample leaves under two examples of most subjects that had at least two.

    `full_counts` and `sample_counts` hold each subject's number of examples before and after
    sampling. A single example carries no information about within-subject variation.
    """
    return bool(np.sum(sample_counts >= 2) * 2 < np.sum(full_counts >= 2))
