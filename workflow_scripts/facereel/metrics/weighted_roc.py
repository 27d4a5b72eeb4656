"""The ROC curve under the weights of each bootstrap resample, and estimates of its metrics."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from facereel.metrics.bootstrap import MetricValues
from facereel.metrics.intervals import Estimate, Estimates, compute_error_free_bounds
from facereel.metrics.roc import Roc, ScoredPairs, assign_roc_segments, build_roc_from_weights
from facereel.metrics.thresholds import compute_tar_bounds, count_impostor_trials
from facereel.metrics.weighted_histogram import compute_weighted_histogram

# Bounds the number of elements in each temporary array of a batch of resamples.
MAX_VALUES_PER_BATCH = 4_000_000


def compute_metrics_in_batches(
    compute_metrics: Callable[[np.ndarray], MetricValues],
    resample_counts: np.ndarray,
    values_per_resample: int,
) -> MetricValues:
    """Apply `compute_metrics` to batches of `resample_counts`, and return its fractions in percent.

    `values_per_resample` is the number of array elements that it needs for one resample.
    """
    batch_size = max(1, MAX_VALUES_PER_BATCH // values_per_resample)
    batches = [
        compute_metrics(resample_counts[start : start + batch_size])
        for start in range(0, len(resample_counts), batch_size)
    ]
    return {
        name: 100 * np.concatenate([batch[name] for batch in batches], axis=-1)
        for name in batches[0]
    }


class WeightedRoc:
    """The ROC of `pairs`, ordered once so that a resample needs only a weighted histogram."""

    def __init__(self, pairs: ScoredPairs) -> None:
        self.pairs = pairs
        self._segments, self.segment_count = assign_roc_segments(pairs.scores, pairs.is_genuine)
        bin_count = 2 * (self.segment_count + 1)
        histogram = np.zeros(bin_count, int)
        for _, bin_indices in self._iter_binned_chunks():
            histogram += np.bincount(bin_indices, minlength=bin_count)
        impostor_counts, genuine_counts = histogram.reshape(-1, 2).T
        self.impostor_count = int(impostor_counts[:-1].sum())
        """Excludes failed pairs."""
        self._genuine_count = int(genuine_counts.sum())
        self.unweighted_roc = build_roc_from_weights(
            genuine_counts[:-1], impostor_counts[:-1], genuine_counts[-1]
        )

    def _iter_binned_chunks(self) -> Iterator[tuple[ScoredPairs, np.ndarray]]:
        """Yield chunks of pairs, with each pair's flat index into (segment, is_genuine)."""
        for chunk, segments in self.pairs.iter_labelled_chunks(self._segments):
            yield chunk, 2 * segments + chunk.is_genuine

    def compute_resampled_roc(self, resample_counts: np.ndarray) -> Roc:
        """Return one curve for each row of `resample_counts`."""
        impostor_weights, genuine_weights = compute_weighted_histogram(
            self.pairs, self._segments, self.segment_count + 1, resample_counts
        )
        return build_roc_from_weights(
            genuine_weights[:, :-1], impostor_weights[:, :-1], genuine_weights[:, -1]
        )

    def get_measurable_tar(self, roc: Roc, far_percentage: float) -> np.ndarray:
        """Return the TAR of `roc` at `far_percentage`, or NaN if that allows no false accept."""
        tar = roc.get_tar_at_far(far_percentage / 100)
        is_measurable = self.impostor_count * far_percentage >= 100
        return tar if is_measurable else np.full_like(tar, np.nan)

    def compute_contributions(self, subject_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Decompose the accuracy at EER and the AUC, in percent, among `subject_count` subjects.

        Each has shape (2, subject_count): as a mean over genuine pairs, and as a mean over impostor
        pairs, which are attributed to their probe's subject.
        """
        if not (self.impostor_count and self._genuine_count):
            return np.zeros((2, subject_count)), np.zeros((2, subject_count))
        far, tar = self.unweighted_roc
        # The fraction of each segment that lies before the EER point.
        accepted_fractions = np.clip((1 - (far + tar)[:-1]) / np.diff(far + tar), 0, 1)
        # One pair's contribution, indexed by (metric, segment, is_genuine).
        pair_values = np.zeros((2, self.segment_count + 1, 2))
        pair_values[0, :-1] = np.column_stack([1 - accepted_fractions, accepted_fractions])
        pair_values[1, :-1] = np.column_stack([tar[:-1] + tar[1:], 2 - far[:-1] - far[1:]]) / 2
        pair_values *= 100 / np.array([self.impostor_count, self._genuine_count])
        contributions = np.zeros((2, 2 * subject_count))
        for chunk, bin_indices in self._iter_binned_chunks():
            subject_bins = chunk.probe_subjects + subject_count * ~chunk.is_genuine
            for totals, values in zip(contributions, pair_values, strict=True):
                totals += np.bincount(subject_bins, values.take(bin_indices), len(totals))
        accuracy, auc = contributions.reshape(2, 2, subject_count)
        return accuracy, auc


def count_subject_pairs(subject_count: int, trial_count: int) -> int:
    """Return the maximum number of pairs of `subject_count` subjects in `trial_count` trials."""
    return min(subject_count * (subject_count - 1) // 2, trial_count)


def estimate_roc_metrics(
    curve: WeightedRoc, far_percentage_by_metric: Mapping[str, float], resample_counts: np.ndarray
) -> Estimates:
    """Return the `auc`, the `eer` and the TARs of `curve` in percent, for `resample_counts`.

    `far_percentage_by_metric` gives the name and the FAR of each TAR.
    """

    def compute_fractions(batch_counts: np.ndarray) -> MetricValues:
        roc = curve.compute_resampled_roc(batch_counts)
        tars = {
            name: curve.get_measurable_tar(roc, far_percentage)
            for name, far_percentage in far_percentage_by_metric.items()
        }
        return {"auc": roc.auc, "eer": roc.eer, **tars}

    values = compute_metrics_in_batches(compute_fractions, resample_counts, curve.segment_count)
    pairs = curve.pairs
    trial_counts = count_impostor_trials(pairs, resample_counts.shape[1])
    cluster_count = count_subject_pairs(int(np.count_nonzero(trial_counts)), curve.impostor_count)
    bounds = dict.fromkeys(["auc", "eer"], compute_error_free_bounds(cluster_count))
    target_fars = [percentage / 100 for percentage in far_percentage_by_metric.values()]
    tar_bounds = compute_tar_bounds(pairs, curve.unweighted_roc, trial_counts, target_fars)
    bounds |= zip(far_percentage_by_metric, tar_bounds, strict=True)
    genuine_subjects = np.unique(pairs.probe_subjects[pairs.is_genuine])
    return {name: Estimate(values[name], genuine_subjects, bounds[name]) for name in values}
