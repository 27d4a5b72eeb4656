"""Histograms of pairs under the weights of every bootstrap resample."""

import numpy as np

from facereel.metrics.roc import ScoredPairs
from facereel.numerics.compilation import compile_kernel


@compile_kernel()
def _accumulate_weights(
    bin_indices: np.ndarray,
    probe_subjects: np.ndarray,
    reference_subjects: np.ndarray,
    is_genuine: np.ndarray,
    counts_by_subject: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """Resamples are the last axis of `counts_by_subject` and `histogram`, for SIMD."""
    for pair in range(len(bin_indices)):
        bin_weights = histogram[bin_indices[pair], int(is_genuine[pair])]
        probe_counts = counts_by_subject[probe_subjects[pair]]
        reference_counts = counts_by_subject[reference_subjects[pair]]
        if probe_subjects[pair] == reference_subjects[pair]:
            for resample in range(len(probe_counts)):
                bin_weights[resample] += probe_counts[resample]
        else:
            for resample in range(len(probe_counts)):
                bin_weights[resample] += probe_counts[resample] * reference_counts[resample]


def compute_weighted_histogram(
    pairs: ScoredPairs, bin_indices: np.ndarray, bin_count: int, resample_counts: np.ndarray
) -> np.ndarray:
    """Return the total weight of impostor and of genuine `pairs`, shape (2, row_count, bin_count).

    `bin_indices` has each pair's bin. The weights are those of `compute_pair_weights` for
    `resample_counts`, shape (row_count, subject_count).
    """
    histogram = np.zeros((bin_count, 2, len(resample_counts)), np.int32)
    _accumulate_weights(
        np.ascontiguousarray(bin_indices, np.int32),
        np.ascontiguousarray(pairs.probe_subjects, np.int32),
        np.ascontiguousarray(pairs.reference_subjects, np.int32),
        np.ascontiguousarray(pairs.is_genuine),
        np.ascontiguousarray(resample_counts.T, np.int16),
        histogram,
    )
    return np.ascontiguousarray(histogram.transpose(1, 2, 0))
