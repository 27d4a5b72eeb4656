"""The difference between two methods' rates on the same trials: its p-value and 95% interval."""

from collections.abc import Iterable

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

from facereel.metrics.intervals import (
    NORMAL_QUANTILE,
    ROUNDING_TOLERANCE,
    TAIL_PROBABILITY,
    Estimate,
    compute_error_free_bounds,
    compute_interval,
    get_resamples,
)

# The sign-flip distribution is convolved for up to this many subjects, and is normal beyond.
MAX_EXACT_SUBJECTS = 1000
# A decomposition with a higher variance than this, relative to the bootstrap's, is not tested:
# its noise cancels in the difference, as when an EER threshold moves.
MAX_VARIANCE_RATIO = 1.5


def compute_sign_flip_p_value(differences: np.ndarray) -> float:
    """Return the two-sided p-value of the sum of per-subject `differences` under random signs.

    For differences of equal magnitude this is McNemar's exact test. The null distribution is
    computed on a grid, whose rounding can only raise the p-value.
    """
    magnitudes = np.sort(np.abs(differences[np.abs(differences) > ROUNDING_TOLERANCE]))
    observed_sum = abs(differences.sum())
    if observed_sum <= ROUNDING_TOLERANCE:
        return 1.0
    if len(magnitudes) > MAX_EXACT_SUBJECTS:
        continuity_correction = np.sum(magnitudes**3) / np.sum(magnitudes**2)
        z_score = (continuity_correction - observed_sum) / np.linalg.norm(magnitudes)
        return min(1.0, 2 * float(ndtr(z_score)))
    # The sum is as extreme if the magnitudes with the opposite sign add up to at most this.
    limit = max(magnitudes.sum() - observed_sum, 0) / 2 + ROUNDING_TOLERANCE / 2
    # Rounding down to this grid shifts the distribution by about 0.01 standard deviations.
    step = limit / (4096 + 16 * len(magnitudes) ** 1.5)
    if magnitudes[0] > step:
        # Multiples of the smallest magnitude then have no rounding error.
        step = magnitudes[0] / np.floor(magnitudes[0] / step)
    probabilities = np.zeros(int(limit / step) + 1)
    probabilities[0] = 1
    for shift in np.minimum(magnitudes / step + 1e-6, len(probabilities)).astype(int):
        probabilities[shift:] += probabilities[: len(probabilities) - shift]
        probabilities /= 2
    return min(1.0, 2 * float(probabilities.sum()))


def _compute_verification_p_value(
    differences: np.ndarray, contributions: np.ndarray, cluster_count: int
) -> float:
    """Return the highest p-value of several tests, since impostor pairs belong to two subjects.

    `differences` has the observed difference, then its resamples. `contributions` decomposes it
    among subjects twice: by their genuine pairs, and by their impostor pairs.
    """
    difference = differences[0]
    resamples = get_resamples(differences)
    if cluster_count < 2 or len(resamples) < 2 or abs(difference) <= ROUNDING_TOLERANCE:
        return 1.0
    variance = max(resamples.var(), ROUNDING_TOLERANCE**2)
    p_values = [compute_sign_flip_p_value(contributions.mean(axis=0))]
    for decomposition in contributions:
        # The lowest p-value that a sign-flip test can give for this many discordant subjects.
        discordant_count = np.count_nonzero(np.abs(decomposition) > ROUNDING_TOLERANCE)
        p_values.append(2.0 ** (1 - discordant_count))
        if decomposition.var() * len(decomposition) <= MAX_VARIANCE_RATIO * variance:
            p_values.append(compute_sign_flip_p_value(decomposition))
    # McNemar's continuity correction is one discordance, whose size the third moment gives.
    correction = abs(np.mean((resamples - resamples.mean()) ** 3)) / variance
    statistic = (abs(difference) - correction) / np.sqrt(variance / (1 - 1 / cluster_count))
    return min(1.0, max(*p_values, 2 * float(stdtr(cluster_count - 1, -statistic))))


def _compute_mover_margins(estimate: Estimate, reference: Estimate) -> np.ndarray:
    """Return the margins below and above `estimate` minus `reference`, from their intervals.

    MOVER is the method of variance estimates recovery.
    """
    margins = np.abs(compute_interval(estimate) - estimate.values[0])
    # The reference is subtracted, so its upper margin widens the difference's lower one.
    reference_margins = np.abs(compute_interval(reference) - reference.values[0])[::-1]
    resamples = np.array([estimate.values[1:], reference.values[1:]])
    resamples = resamples[:, ~np.isnan(resamples).any(axis=0)]
    correlation = 0.0
    if resamples.size and resamples.std(axis=1).min() > ROUNDING_TOLERANCE:
        correlation = np.corrcoef(resamples)[0, 1]
    cross_term = 2 * correlation * margins * reference_margins
    return np.sqrt(np.maximum(margins**2 + reference_margins**2 - cross_term, 0))


def compare_estimates(estimate: Estimate, reference: Estimate) -> tuple[float, float, float, float]:
    """Return `estimate` minus `reference`, the ends of its 95% interval, and a two-sided p-value.

    The interval excludes 0 if and only if the p-value is below 0.05. All are NaN if either rate is.
    """
    assert estimate.contributions is not None and reference.contributions is not None
    differences = estimate.values - reference.values
    difference = differences[0]
    if np.isnan(difference):
        return np.nan, np.nan, np.nan, np.nan
    contributions = estimate.contributions - reference.contributions
    if len(contributions) == 1:
        p_value = compute_sign_flip_p_value(contributions[0])
    else:
        p_value = _compute_verification_p_value(differences, contributions, estimate.cluster_count)
    # One more discordant subject in each direction keeps rare discordances within the interval.
    max_contribution = np.abs(contributions.mean(axis=0)).max()
    padding = NORMAL_QUANTILE * np.sqrt(2) * max_contribution
    if max_contribution <= ROUNDING_TOLERANCE:
        padding = compute_error_free_bounds(estimate.cluster_count)[1]
    margins = np.hypot(_compute_mover_margins(estimate, reference), padding)
    # Index 0 is the margin below the difference.
    side_towards_zero = int(difference < 0)
    excludes_zero = margins[side_towards_zero] < abs(difference)
    is_significant = p_value < 2 * TAIL_PROBABILITY
    if excludes_zero != is_significant:
        statistic = max(-float(ndtri(max(p_value, 1e-300) / 2)), 1.0)
        margins[side_towards_zero] = abs(difference) * NORMAL_QUANTILE / statistic
    low = max(difference - margins[0], -100)
    high = min(difference + margins[1], 100)
    return difference, low, high, p_value


def apply_holm_correction(p_values: Iterable[float]) -> np.ndarray:
    """Return Holm's adjustment of `p_values`, in their order. A NaN is not in the family."""
    unadjusted = np.fromiter(p_values, float)
    order = np.argsort(unadjusted)
    factors = np.count_nonzero(~np.isnan(unadjusted)) - np.arange(len(unadjusted))
    adjusted = np.minimum(np.maximum.accumulate(unadjusted[order] * factors), 1)
    return adjusted[np.argsort(order)]
