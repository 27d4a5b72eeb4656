"""Plurality voting by a probe's frames or partitions (Chen et al., equation 4)."""

import numpy as np


def count_votes(frame_scores: np.ndarray) -> np.ndarray:
    """Return each gallery video's votes from `frame_scores`, (voter_count, gallery_count).

    Each row votes for its highest score. A term below 1 is added to break ties by summed score.
    """
    gallery_count = frame_scores.shape[1]
    _, sum_ranks = np.unique(frame_scores.sum(axis=0, dtype=np.float64), return_inverse=True)
    # Tied maxima split the vote, so that the result does not depend on the gallery's order.
    is_best = frame_scores == frame_scores.max(axis=1, keepdims=True)
    votes = (is_best / is_best.sum(axis=1, keepdims=True)).sum(axis=0)
    return votes + sum_ranks / gallery_count**2
