"""Error rates of groups of trials at one threshold, which is set on all groups together."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from facereel.metrics.bootstrap import divide_or_nan
from facereel.metrics.intervals import Estimate
from facereel.metrics.roc import ScoredPairs, compute_threshold_at_far
from facereel.metrics.weighted_histogram import compute_weighted_histogram
from facereel.metrics.weighted_roc import count_subject_pairs

# Indices of a trial's class, and of its outcome.
IMPOSTOR, GENUINE = range(2)
FAILED, REJECTED, ACCEPTED = range(3)
OUTCOME_COUNT = 3


class GroupRates(NamedTuple):
    """Rates in percent, and trial counts, by group. An extra last group has all trials."""

    false_positive_rates: list[Estimate]
    true_positive_rates: list[Estimate]
    impostor_counts: np.ndarray
    """Excludes failed trials."""
    genuine_counts: np.ndarray
    """Includes failed trials."""
    failed_counts: np.ndarray
    thresholds: list[float]
    """One per split, since each may have a different model. A score above it is accepted."""


def _mark_subjects(has_trials: np.ndarray, pairs: ScoredPairs, group_indices: np.ndarray) -> None:
    """Set `has_trials[is_genuine, group, subject]` for the `pairs` that count in a rate."""
    _, group_count, subject_count = has_trials.shape
    for chunk, chunk_groups in pairs.iter_labelled_chunks(group_indices):
        is_counted = chunk.is_genuine | (chunk.scores > -np.inf)
        offsets = (chunk.is_genuine * group_count + chunk_groups) * subject_count
        for subjects in (chunk.probe_subjects, chunk.reference_subjects):
            has_trials.put((offsets + subjects)[is_counted], True)


def _classify_outcomes(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Return FAILED, REJECTED or ACCEPTED for each of `scores`."""
    # A score of +inf is accepted at every threshold.
    finite_threshold = np.minimum(threshold, np.finfo(np.float64).max)
    return (scores > -np.inf).view(np.int8) + (scores > finite_threshold)


def estimate_group_rates(
    splits: Iterable[tuple[ScoredPairs, np.ndarray]],
    group_count: int,
    fpr_percentage: float,
    resample_counts: np.ndarray,
) -> GroupRates:
    """Return each group's rates at the threshold whose overall FPR is `fpr_percentage`.

    Each of `splits` has its pairs and their group indices, which are below `group_count`. Its
    threshold is set on the observed data, and is fixed for all rows of `resample_counts`. The
    rates are NaN if a split has too few impostors to set one.
    """
    row_count, subject_count = resample_counts.shape
    # Indexed by (is_genuine, resample, group, outcome).
    weights = np.zeros((2, row_count, group_count, OUTCOME_COUNT), np.int64)
    has_trials = np.zeros((2, group_count + 1, subject_count), bool)
    thresholds = []
    is_identification = True
    for pairs, group_indices in splits:
        _mark_subjects(has_trials, pairs, group_indices)
        is_identification &= pairs.is_identification
        threshold = compute_threshold_at_far(pairs.scores[~pairs.is_genuine], fpr_percentage / 100)
        thresholds.append(threshold)
        outcomes = _classify_outcomes(pairs.scores, threshold)
        weights += compute_weighted_histogram(
            pairs,
            OUTCOME_COUNT * group_indices + outcomes,
            OUTCOME_COUNT * group_count,
            resample_counts,
        ).reshape(weights.shape)

    # Add the last group, which has all trials.
    weights = np.concatenate([weights, weights.sum(axis=2, keepdims=True)], axis=2)
    has_trials[:, -1] = has_trials.any(axis=1)

    impostor_totals = weights[IMPOSTOR, ..., REJECTED] + weights[IMPOSTOR, ..., ACCEPTED]
    genuine_totals = weights[GENUINE].sum(axis=-1)
    rates = 100 * divide_or_nan(weights[..., ACCEPTED], np.stack([impostor_totals, genuine_totals]))
    if np.isnan(thresholds).any():
        rates[:] = np.nan

    false_positive_rates, true_positive_rates = [], []
    for group in range(group_count + 1):
        impostor_subjects, genuine_subjects = map(np.flatnonzero, has_trials[:, group])
        false_positive_rate = Estimate(rates[IMPOSTOR, :, group], impostor_subjects)
        if not is_identification:
            pair_count = count_subject_pairs(len(impostor_subjects), impostor_totals[0, group])
            false_positive_rate = false_positive_rate._replace(subject_pair_count=pair_count)
        false_positive_rates.append(false_positive_rate)
        true_positive_rates.append(Estimate(rates[GENUINE, :, group], genuine_subjects))
    return GroupRates(
        false_positive_rates,
        true_positive_rates,
        impostor_counts=impostor_totals[0],
        genuine_counts=genuine_totals[0],
        failed_counts=weights[:, 0, :, FAILED].sum(axis=0),
        thresholds=thresholds,
    )
