"""95% confidence intervals of rates, in percent, that keep their coverage in small samples.

A percentile bootstrap is too narrow when there are few errors or few subjects. Each interval is
therefore the envelope of that and of the Korn-Graubard interval. docs/targets.md has the sources.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from facereel.metrics.bootstrap import compute_mean_and_sd

TAIL_PROBABILITY = 0.025
NORMAL_QUANTILE = float(ndtri(1 - TAIL_PROBABILITY))
# Rates that are equal but were summed in different orders differ by less than this, in percent.
ROUNDING_TOLERANCE = 1e-9


class Estimate(NamedTuple):
    """A rate in percent, with what its interval and a paired test need."""

    values: np.ndarray
    """Shape (1 + resample_count,): on the observed data, then in each bootstrap resample."""
    subject_indices: np.ndarray
    """The distinct indices of the subjects whose trials are in the rate's denominator."""
    bounds: tuple[float, float] = (100, 0)
    """The interval starts at or below the first, and ends at or above the second."""
    contributions: np.ndarray | None = None
    """Shape (decomposition_count, subject_count). Each row sums to `values[0]`."""
    subject_pair_count: int | None = None
    """For a rate over impostor pairs, whose clusters are pairs of subjects."""

    @property
    def cluster_count(self) -> int:
        """The number of independent units: subjects, or pairs of subjects."""
        return self.subject_pair_count or len(self.subject_indices)


Estimates = dict[str, Estimate]


def average_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean of `estimates`, which may share subjects. It is NaN if one of them is."""
    values = np.array([estimate.values for estimate in estimates])
    mean = compute_mean_and_sd("mean", values)["mean"]
    if np.isnan(values[:, 0]).any():
        mean[:] = np.nan
    # The mean of the bounds holds however strongly the estimates are correlated.
    low, high = np.mean([estimate.bounds for estimate in estimates], axis=0)
    contributions = [
        estimate.contributions for estimate in estimates if estimate.contributions is not None
    ]
    return Estimate(
        mean,
        np.unique(np.concatenate([estimate.subject_indices for estimate in estimates])),
        (low, high),
        np.mean(contributions, axis=0) if contributions else None,
    )


def average_splits(split_estimates: Sequence[Estimates]) -> Estimates:
    """Return each rate's mean over `split_estimates`, and its sample SD as `NAME_sd`."""
    means: Estimates = {}
    for name in split_estimates[0]:
        estimates = [split[name] for split in split_estimates]
        means[name] = average_estimates(estimates)
        values = np.array([estimate.values[0] for estimate in estimates])
        sd = values.std(ddof=1) if len(values) > 1 else np.nan
        means[f"{name}_sd"] = Estimate(np.array([sd]), means[name].subject_indices)
    return means


def get_resamples(values: np.ndarray) -> np.ndarray:
    """Return an estimate's `values` without the observed value and without NaN."""
    return values[1:][~np.isnan(values[1:])]


def compute_error_free_bounds(cluster_count: int) -> tuple[float, float]:
    """Return the Clopper-Pearson bounds below 100% and above 0% for `cluster_count` clusters.

    They apply to a sample with no errors or no successes, where the bootstrap has no variance.
    """
    low = 100 * TAIL_PROBABILITY ** (1 / cluster_count) if cluster_count else 0
    return low, 100 - low


def _compute_korn_graubard_interval(
    rate: float, variance: float, cluster_count: int
) -> tuple[float, float]:
    """Return the Clopper-Pearson interval at the effective sample size. `rate` is a fraction."""
    sample_size = float(cluster_count)
    if variance > ROUNDING_TOLERANCE**2 and 0 < rate < 1:
        degrees_of_freedom = cluster_count - 1
        sample_size = rate * (1 - rate) / variance * degrees_of_freedom / cluster_count
        sample_size *= (NORMAL_QUANTILE / stdtrit(degrees_of_freedom, 1 - TAIL_PROBABILITY)) ** 2
    successes = sample_size * rate
    failures = sample_size * (1 - rate)
    return (
        betaincinv(successes, failures + 1, TAIL_PROBABILITY) if rate > 0 else 0,
        betaincinv(successes + 1, failures, 1 - TAIL_PROBABILITY) if rate < 1 else 1,
    )


def compute_interval(estimate: Estimate) -> tuple[float, float]:
    """Return the 95% interval of `estimate` in percent, or NaN if it has no value."""
    value = estimate.values[0]
    resamples = get_resamples(estimate.values)
    if np.isnan(value):
        return np.nan, np.nan
    if estimate.cluster_count < 2 or len(resamples) < 2:
        return 0.0, 100.0
    rate = float(np.clip(round(value / 100, 12), 0, 1))
    variance = np.var(resamples / 100)
    korn_graubard = _compute_korn_graubard_interval(rate, variance, estimate.cluster_count)
    lows, highs = zip(
        np.percentile(resamples, [100 * TAIL_PROBABILITY, 100 * (1 - TAIL_PROBABILITY)]),
        100 * np.array(korn_graubard),
        compute_error_free_bounds(estimate.cluster_count),
        estimate.bounds,
        strict=True,
    )
    return max(float(min(lows)), 0.0), min(float(max(highs)), 100.0)


def tabulate_estimates(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    """Return the cells `NAME`, `NAME_low` and `NAME_high` of `estimates`. An SD has no interval."""
    cells: dict[str, float] = {}
    for name, estimate in estimates.items():
        cells[name] = estimate.values[0]
        if not name.endswith("_sd"):
            cells[f"{name}_low"], cells[f"{name}_high"] = compute_interval(estimate)
    return cells
