"""Distribution-free confidence bounds on the threshold that gives a false accept rate.

No bootstrap resample has a score above the sample's highest, although the true threshold for a low
rate often is above it. The number of impostors above that threshold is binomial, which bounds its
rank.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr

from facereel.metrics.intervals import TAIL_PROBABILITY
from facereel.metrics.roc import Roc, ScoredPairs


def count_impostor_trials(pairs: ScoredPairs, subject_count: int) -> np.ndarray:
    """Return how often each of `subject_count` subjects occurs in the scored impostor `pairs`.

    Both sides of a pair are counted, so the sum is twice the number of pairs.
    """
    trial_counts = np.zeros(subject_count, np.int64)
    for chunk in pairs.iter_chunks():
        is_scored_impostor = ~chunk.is_genuine & (chunk.scores > -np.inf)
        for subjects in (chunk.probe_subjects, chunk.reference_subjects):
            trial_counts += np.bincount(subjects[is_scored_impostor], minlength=subject_count)
    return trial_counts


def _find_impostor_scores_at_ranks(pairs: ScoredPairs, ranks: np.ndarray) -> np.ndarray:
    """Return the impostor score of `pairs` at each of `ranks`. Rank 1 is the highest."""
    highest_scores = np.empty(0, pairs.scores.dtype)
    for chunk in pairs.iter_chunks():
        scores = np.concatenate([highest_scores, chunk.scores[~chunk.is_genuine]])
        drop_count = len(scores) - ranks.max()
        highest_scores = np.partition(scores, drop_count)[drop_count:] if drop_count > 0 else scores
    return np.sort(highest_scores)[-ranks]


def _compute_design_effects(
    pairs: ScoredPairs, trial_counts: np.ndarray, target_fars: Sequence[float]
) -> list[float]:
    """Return the factor by which shared subjects inflate the variance at each of `target_fars`."""
    impostor_count = int(trial_counts.sum()) // 2
    ranks = np.ceil(impostor_count * np.array(target_fars)).astype(int).clip(1, impostor_count)
    thresholds = _find_impostor_scores_at_ranks(pairs, ranks)
    false_accepts = np.zeros((len(target_fars), len(trial_counts)))
    for chunk in pairs.iter_chunks():
        candidates = np.flatnonzero(~chunk.is_genuine & (chunk.scores >= thresholds.min()))
        for subject_accepts, threshold in zip(false_accepts, thresholds, strict=True):
            accepted = candidates[chunk.scores[candidates] >= threshold]
            for subjects in (chunk.probe_subjects, chunk.reference_subjects):
                subject_accepts += np.bincount(subjects[accepted], minlength=len(trial_counts))
    fars = false_accepts.sum(axis=1) / trial_counts.sum()
    squared_residuals = np.sum((false_accepts - fars[:, None] * trial_counts) ** 2, axis=1)
    ratios = squared_residuals / np.maximum(impostor_count * fars * (1 - fars), 1e-9)
    # A gallery search is counted twice for one subject, and a pair once for each of two.
    return np.maximum(ratios / 4 if pairs.is_identification else ratios - 1, 1).tolist()


def _compute_binomial_quantile(quantile: float, sample_size: int, probability: float) -> int:
    return bisect_left(
        range(sample_size), quantile, key=lambda count: bdtr(count, sample_size, probability)
    )


def compute_tar_bounds(
    pairs: ScoredPairs, roc: Roc, trial_counts: np.ndarray, target_fars: Sequence[float]
) -> list[tuple[float, float]]:
    """Return the TAR in percent at both 95% bounds of the threshold for each of `target_fars`.

    `target_fars` are fractions, `roc` is the curve of `pairs`, and `trial_counts` is from
    `count_impostor_trials`. The lower bound is 0 if no impostor score bounds the threshold.
    """
    impostor_count = int(trial_counts.sum()) // 2
    if not (impostor_count and target_fars):
        return [(0, 100)] * len(target_fars)
    design_effects = _compute_design_effects(pairs, trial_counts, target_fars)
    bounds = []
    for far, design_effect in zip(target_fars, design_effects, strict=True):
        sample_size = max(round(impostor_count / design_effect), 1)
        low_rank, high_rank = (
            _compute_binomial_quantile(quantile, sample_size, min(far, 1))
            for quantile in (TAIL_PROBABILITY, 1 - TAIL_PROBABILITY)
        )
        low_far = low_rank / sample_size - 1 / impostor_count / 2
        low_tar = roc.get_tar_at_far(low_far) if low_rank else 0
        high_tar = roc.get_tar_at_far(high_rank / sample_size)
        bounds.append((100 * float(low_tar), 100 * float(high_tar)))
    return bounds
