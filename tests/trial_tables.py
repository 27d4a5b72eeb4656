"""Metrics on small tables with the columns `fold`, `same` and `score`.

The columns `probe_subject` and `reference_subject` are optional, and default to subject 0.
"""

import numpy as np

from facereel.metrics.intervals import tabulate_estimates
from facereel.metrics.roc import ScoredPairs, compute_roc
from facereel.metrics.verification import (
    ThresholdCalibration,
    estimate_fold_metrics,
    estimate_split_metrics,
)

# The observed data and one resample, of a single subject.
SINGLE_SUBJECT_COUNTS = np.ones((2, 1), np.int32)


def convert_to_pairs(table):
    probe_subjects, reference_subjects = (
        np.asarray(table.get(column, np.zeros(len(table))), np.int32)
        for column in ("probe_subject", "reference_subject")
    )
    return ScoredPairs(
        probe_subjects, reference_subjects, table.same.to_numpy(bool), table.score.to_numpy(float)
    )


def compute_pooled_roc(table):
    return compute_roc(table.score.to_numpy(float), table.same.to_numpy(bool))


def estimate_metrics(table, far_percentages, resample_counts=SINGLE_SUBJECT_COUNTS):
    """Each fold's threshold is trained on all other folds."""
    folds = [convert_to_pairs(rows) for _, rows in table.groupby("fold")]
    if len(folds) == 1:
        return estimate_split_metrics(folds, far_percentages, resample_counts)
    indices = range(len(folds))
    threshold_folds = {fold: [other for other in indices if other != fold] for fold in indices}
    calibration = ThresholdCalibration([fold.scores for fold in folds], threshold_folds)
    return estimate_fold_metrics(folds, far_percentages, resample_counts, calibration)


def tabulate_metrics(table, far_percentages, resample_counts=SINGLE_SUBJECT_COUNTS):
    return tabulate_estimates(estimate_metrics(table, far_percentages, resample_counts))
