"""Verification metrics over folds or splits, on the observed data and in each resample."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from facereel.metrics.bootstrap import (
    MetricValues,
    compute_mean_and_sd,
    compute_pair_weights,
    divide_or_nan,
)
from facereel.metrics.intervals import Estimate, Estimates, average_splits
from facereel.metrics.roc import ScoredPairs, find_max_accuracy_threshold
from facereel.metrics.weighted_roc import (
    WeightedRoc,
    compute_metrics_in_batches,
    estimate_roc_metrics,
)


class ThresholdCalibration(NamedTuple):
    """The scores on which each fold's threshold is trained. Folds are indexed from 0."""

    scores_by_fold: Sequence[np.ndarray]
    """For each fold, one score per pair."""
    threshold_folds: Mapping[int, Sequence[int]]
    """For each fold, the other folds whose `scores_by_fold` come from models not trained on it."""


def _estimate_pooled_metrics(
    pairs: ScoredPairs, far_percentages: Sequence[float], resample_counts: np.ndarray
) -> Estimates:
    """Return the accuracy at EER, AUC, EER and TARs of `pairs`."""
    curve = WeightedRoc(pairs)
    far_percentage_by_metric = {f"tar_at_far_{far:g}": far for far in far_percentages}
    estimates = estimate_roc_metrics(curve, far_percentage_by_metric, resample_counts)
    subject_count = resample_counts.shape[1]
    accuracy_contributions, auc_contributions = curve.compute_contributions(subject_count)
    estimates["auc"] = estimates["auc"]._replace(contributions=auc_contributions)
    eer = estimates["eer"]
    accuracy = eer._replace(values=100 - eer.values, contributions=accuracy_contributions)
    return {"accuracy": accuracy} | estimates


def estimate_split_metrics(
    splits: Iterable[ScoredPairs], far_percentages: Sequence[float], resample_counts: np.ndarray
) -> Estimates:
    """Return the mean metrics of `splits` in percent, for `resample_counts`.

    There is a TAR for each of `far_percentages`. Splits may share subjects, so none can train
    another's threshold, and `trained_accuracy` is NaN.
    """
    split_estimates = [
        _estimate_pooled_metrics(pairs, far_percentages, resample_counts) for pairs in splits
    ]
    means = average_splits(split_estimates)
    undefined = Estimate(np.full(len(resample_counts), np.nan), means["accuracy"].subject_indices)
    accuracies = {name: means[name] for name in ("accuracy", "accuracy_sd")}
    accuracies |= {"trained_accuracy": undefined, "trained_accuracy_sd": undefined}
    return accuracies | (split_estimates[0] if len(split_estimates) == 1 else means)


def _compute_class_weights(is_genuine: np.ndarray) -> np.ndarray:
    """Return integer weights under which genuine and impostor pairs have equal totals."""
    return np.where(is_genuine, np.sum(~is_genuine), np.sum(is_genuine))


class FoldEvaluator:
    """Computes each fold's accuracies, as fractions of shape (fold_count, row_count).

    A fold whose impostor pairs all failed has accuracy 0. Omitting it would hide its false rejects.
    """

    def __init__(
        self, folds: Sequence[ScoredPairs], calibration: ThresholdCalibration | None = None
    ) -> None:
        """Without `calibration`, the trained thresholds of `folds` are NaN."""
        self._curves = [WeightedRoc(fold) for fold in folds]
        self._calibration = calibration
        self._is_failed_fold = np.array(
            [not (curve.impostor_count or curve.pairs.is_genuine.all()) for curve in self._curves]
        )[:, None]
        self.pooled_pairs = ScoredPairs.concatenate(folds)
        fold_sizes = [len(fold.is_genuine) for fold in folds]
        self._fold_indices = np.repeat(np.arange(len(folds)), fold_sizes)

    def compute_eer_accuracies(self, resample_counts: np.ndarray) -> np.ndarray:
        """Return 1 - EER of each fold, for each row of `resample_counts`."""
        accuracies = [
            1 - curve.compute_resampled_roc(resample_counts).eer for curve in self._curves
        ]
        return np.where(self._is_failed_fold, 0, accuracies)

    def compute_contributions(self, subject_count: int) -> np.ndarray:
        """Decompose the folds' mean accuracy at EER, in percent, among `subject_count` subjects."""
        return np.mean(
            [curve.compute_contributions(subject_count)[0] for curve in self._curves], axis=0
        )

    def evaluate_trained_thresholds(
        self, resample_counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each fold's threshold, trained on other folds, and its balanced accuracy at it.

        Both have a column for each row of `resample_counts`.
        """
        if self._calibration is None:
            undefined = np.full((len(self._curves), len(resample_counts)), np.nan)
            return undefined, undefined
        fold_results = self._iter_trained_results(resample_counts, self._calibration)
        thresholds, accuracies = map(np.array, zip(*fold_results, strict=True))
        return thresholds, np.where(self._is_failed_fold, 0, accuracies)

    def _iter_trained_results(
        self, resample_counts: np.ndarray, calibration: ThresholdCalibration
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        probe_subjects, reference_subjects, is_genuine, scores = self.pooled_pairs
        weights = compute_pair_weights(resample_counts, probe_subjects, reference_subjects)
        calibration_scores = np.concatenate(calibration.scores_by_fold, dtype=float)
        is_counted = is_genuine | (scores > -np.inf)
        for fold in range(len(self._curves)):
            is_train = np.isin(self._fold_indices, calibration.threshold_folds[fold]) & is_counted
            class_weights = np.zeros(len(is_genuine), np.int64)
            class_weights[is_train] = _compute_class_weights(is_genuine[is_train])
            is_train &= calibration_scores > -np.inf
            train_weights = np.compress(is_train, weights, axis=1) * class_weights[is_train]
            thresholds = find_max_accuracy_threshold(
                calibration_scores[is_train], is_genuine[is_train], train_weights
            )

            is_test = (self._fold_indices == fold) & is_counted
            is_correct = (scores[is_test] >= thresholds[:, None]) == is_genuine[is_test]
            test_weights = weights[:, is_test] * _compute_class_weights(is_genuine[is_test])
            correct_weights = np.sum(test_weights * is_correct, axis=1)
            yield thresholds, divide_or_nan(correct_weights, test_weights.sum(axis=1))


def estimate_fold_metrics(
    folds: Sequence[ScoredPairs],
    far_percentages: Sequence[float],
    resample_counts: np.ndarray,
    calibration: ThresholdCalibration | None,
) -> Estimates:
    """Return the metrics of subject-disjoint `folds` in percent, for `resample_counts`.

    The accuracies, at EER and at the thresholds trained on `calibration`, are means over folds
    with their SD. The AUC, the EER and the TAR at each of `far_percentages` are pooled.
    """
    evaluator = FoldEvaluator(folds, calibration)

    def compute_accuracies(batch_counts: np.ndarray) -> MetricValues:
        _, trained_accuracies = evaluator.evaluate_trained_thresholds(batch_counts)
        return {
            **compute_mean_and_sd("accuracy", evaluator.compute_eer_accuracies(batch_counts)),
            **compute_mean_and_sd("trained_accuracy", trained_accuracies),
        }

    pair_count = len(evaluator.pooled_pairs.is_genuine)
    accuracies = compute_metrics_in_batches(compute_accuracies, resample_counts, 4 * pair_count)
    pooled = _estimate_pooled_metrics(evaluator.pooled_pairs, far_percentages, resample_counts)
    # The means over folds take their subjects and bounds from the pooled accuracy.
    accuracy = pooled.pop("accuracy")._replace(contributions=None)
    estimates = {name: accuracy._replace(values=values) for name, values in accuracies.items()}
    contributions = evaluator.compute_contributions(resample_counts.shape[1])
    estimates["accuracy"] = estimates["accuracy"]._replace(contributions=contributions)
    return estimates | pooled
