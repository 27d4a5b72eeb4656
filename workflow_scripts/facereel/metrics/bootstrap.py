"""A cluster bootstrap over subjects, since one subject's videos and pairs are not independent.

`resample_counts`, shape (1 + resample_count, subject_count), says how often each subject occurs in
each resample. Row 0 is the observed data. A metric has one value per row, which is NaN where it is
undefined, as in a resample with no impostor pair.
"""

import warnings

import numpy as np

from facereel.hashing import create_seeded_rng

MetricValues = dict[str, np.ndarray]


def resample_subjects(subject_count: int, *, draws: int, seed: int) -> np.ndarray:
    """Return the `resample_counts` of `draws` resamples of `subject_count` subjects.

    They depend on no score, so all methods with one `seed` get the same resamples.
    """
    rng = create_seeded_rng(seed, "bootstrap")
    counts = rng.multinomial(subject_count, np.full(subject_count, 1 / subject_count), draws)
    return np.vstack([np.ones(subject_count), counts]).astype(np.int32)


def compute_pair_weights(
    resample_counts: np.ndarray, probe_subjects: np.ndarray, reference_subjects: np.ndarray
) -> np.ndarray:
    """Return each pair's weight in each row of `resample_counts`, shape (row_count, pair_count).

    It is the product of the counts of the pair's entries in `probe_subjects` and
    `reference_subjects`, or that subject's count if they are equal.
    """
    return resample_counts[:, probe_subjects] * np.where(
        probe_subjects == reference_subjects, 1, resample_counts[:, reference_subjects]
    )


def divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Return `numerator` / `denominator`, with NaN and no warning where both are 0."""
    with np.errstate(invalid="ignore"):
        return numerator / denominator


def compute_mean_and_sd(metric_name: str, values: np.ndarray) -> MetricValues:
    """Return the mean and the sample SD over axis 0 of `values`, the splits, ignoring NaN.

    Their keys are `metric_name` and `{metric_name}_sd`.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return {
            metric_name: np.nanmean(values, axis=0),
            f"{metric_name}_sd": np.nanstd(values, axis=0, ddof=1),
        }
