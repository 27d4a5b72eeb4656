"""Verification metrics and thresholds, checked against scikit-learn and worked examples."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn import metrics

from facereel.metrics.roc import (
    average_roc_curves,
    compute_roc,
    compute_threshold_at_far,
    find_max_accuracy_threshold,
)
from facereel.metrics.verification import (
    FoldEvaluator,
    ThresholdCalibration,
    estimate_split_metrics,
)
from facereel.metrics.weighted_roc import WeightedRoc
from facereel.protocols.training_groups import build_calibration_groups, select_threshold_folds
from facereel.scores.store import FAILED_SCORE
from trial_tables import SINGLE_SUBJECT_COUNTS, convert_to_pairs, tabulate_metrics

TIED_SCORES = st.lists(st.integers(-5, 5), min_size=1, max_size=30)
SCORES_WITH_FAILURES = st.lists(
    st.sampled_from([FAILED_SCORE, -2, -1, 0, 1, 2]), min_size=1, max_size=20
)


def build_trials(genuine_scores, impostor_scores):
    scores = np.array(genuine_scores + impostor_scores, float)
    return scores, np.arange(len(scores)) < len(genuine_scores)


def build_score_table(*folds):
    """Each of `folds` has a list of genuine scores and a list of impostor scores."""
    tables = []
    for fold_number, fold in enumerate(folds, 1):
        scores, is_genuine = build_trials(*fold)
        tables.append(pd.DataFrame({"fold": fold_number, "same": is_genuine, "score": scores}))
    return pd.concat(tables, ignore_index=True)


def build_pairs(genuine_scores, impostor_scores):
    return convert_to_pairs(build_score_table((genuine_scores, impostor_scores)))


@given(TIED_SCORES, TIED_SCORES)
def test_roc_and_auc_match_scikit_learn(genuine_scores, impostor_scores):
    scores, is_genuine = build_trials(genuine_scores, impostor_scores)
    roc = compute_roc(scores, is_genuine)
    far, tar, _ = metrics.roc_curve(is_genuine, scores, drop_intermediate=False)
    np.testing.assert_allclose(np.interp(far + tar, roc.far + roc.tar, roc.far), far, atol=1e-12)
    assert roc.auc == pytest.approx(metrics.roc_auc_score(is_genuine, scores))


@given(TIED_SCORES, TIED_SCORES)
def test_eer_is_where_far_equals_frr(genuine_scores, impostor_scores):
    scores, is_genuine = build_trials(genuine_scores, impostor_scores)
    far, tar, _ = metrics.roc_curve(is_genuine, scores)
    indices = np.arange(len(far))
    root = brentq(lambda index: np.interp(index, indices, far + tar) - 1, 0, indices[-1])
    expected = np.interp(root, indices, far)
    assert compute_roc(scores, is_genuine).eer == pytest.approx(expected, abs=1e-9)


@given(TIED_SCORES, TIED_SCORES)
def test_selected_threshold_maximises_accuracy(genuine_scores, impostor_scores):
    scores, is_genuine = build_trials(genuine_scores, impostor_scores)
    (selected,) = find_max_accuracy_threshold(scores, is_genuine, np.ones((1, len(scores)), int))
    correct_counts = [
        np.sum((scores >= threshold) == is_genuine) for threshold in [selected, *scores, 9]
    ]
    assert correct_counts[0] == max(correct_counts)


def test_roc_metrics_match_worked_example():
    roc = compute_roc(*build_trials([9, 7, 6, 2], [8, 5, 4, 3]))
    assert (roc.auc, roc.eer) == (10 / 16, 0.25)
    assert [roc.get_tar_at_far(far) for far in (0, 0.24, 0.25, 1)] == [0.25, 0.25, 0.75, 1]


def test_threshold_is_trained_only_on_other_folds():
    # Each fold is separable, but at a threshold that gives chance accuracy on the other.
    row = tabulate_metrics(build_score_table(([2, 3], [0, 1]), ([12, 13], [10, 11])), [50, 10])
    assert (row["accuracy"], row["trained_accuracy"], row["auc"]) == (100, 50, 75)
    assert row["tar_at_far_50"] == 100
    assert np.isnan(row["tar_at_far_10"]), "four impostors cannot measure a FAR of 10%"


def test_accuracy_sd_is_the_sample_sd_over_folds():
    row = tabulate_metrics(build_score_table(([2, 3], [0, 1]), ([0, 2], [1, 3])), [])
    assert (row["accuracy"], row["accuracy_sd"]) == (75, pytest.approx(50 / 2**0.5))


def test_failed_pairs_are_rejected():
    fold = [5, FAILED_SCORE], [0, 1]
    row = tabulate_metrics(build_score_table(fold, fold), [])
    assert row["trained_accuracy"] == 75


@pytest.mark.parametrize("fold_count", range(2, 12))
def test_each_folds_threshold_comes_from_models_not_trained_on_it(fold_count):
    folds = list(range(1, fold_count + 1))
    groups = build_calibration_groups(folds)
    training_folds = {fold: group.training_folds for group in groups for fold in group.scored_folds}
    assert sorted(fold for group in groups for fold in group.scored_folds) == folds
    for fold, threshold_folds in select_threshold_folds(groups).items():
        assert threshold_folds and training_folds[fold]
        assert fold_count == 2 or fold not in training_folds[fold]
        assert all(other != fold and fold not in training_folds[other] for other in threshold_folds)


def test_threshold_is_trained_on_calibration_scores_of_the_listed_folds():
    folds = [build_pairs([2, 3], [0, 1])] * 3
    calibration_scores = [folds[0].scores + shift for shift in (0, 1, 50)]
    calibration = ThresholdCalibration(calibration_scores, {0: [1], 1: [0], 2: [0]})
    evaluator = FoldEvaluator(folds, calibration)
    thresholds, accuracies = evaluator.evaluate_trained_thresholds(SINGLE_SUBJECT_COUNTS)
    assert thresholds[:, 0].tolist() == [2.5, 1.5, 1.5]
    assert accuracies[:, 0].tolist() == [0.75, 1, 1]


@given(SCORES_WITH_FAILURES, SCORES_WITH_FAILURES)
def test_roc_with_unit_weights_equals_unweighted_roc(genuine_scores, impostor_scores):
    pairs = build_pairs(genuine_scores, impostor_scores)
    expected = compute_roc(pairs.scores, pairs.is_genuine)
    roc = WeightedRoc(pairs).compute_resampled_roc(SINGLE_SUBJECT_COUNTS)
    assert roc.auc[0] == pytest.approx(expected.auc, nan_ok=True)
    assert roc.eer[0] == pytest.approx(expected.eer, nan_ok=True)
    assert roc.get_tar_at_far(0.3)[0] == pytest.approx(expected.get_tar_at_far(0.3), nan_ok=True)


def test_splits_that_share_subjects_are_averaged_not_pooled():
    splits = [build_pairs([2, 3], [0, 1]), build_pairs([10, 12], [11, 13])]
    estimates = estimate_split_metrics(splits, [50], SINGLE_SUBJECT_COUNTS)
    assert (estimates["auc"].values[0], estimates["tar_at_far_50"].values[0]) == (62.5, 75)
    assert estimates["auc_sd"].values[0] == pytest.approx(75 / 2**0.5)
    assert np.isnan(estimates["trained_accuracy"].values[0])
    curves = [compute_roc(pairs.scores, pairs.is_genuine) for pairs in splits]
    assert average_roc_curves(curves).get_tar_at_far(0.5) == 0.75


def test_mean_tar_is_nan_if_one_split_has_too_few_impostors():
    splits = [build_pairs([9], list(range(impostor_count))) for impostor_count in (2, 4)]
    estimates = estimate_split_metrics(splits, [25], SINGLE_SUBJECT_COUNTS)
    assert np.isnan(estimates["tar_at_far_25"].values[0])


@given(TIED_SCORES, st.sampled_from([0.1, 0.25, 0.5]))
def test_threshold_at_far_is_the_lowest_that_meets_the_target(impostor_scores, far):
    scores = np.array([*impostor_scores, FAILED_SCORE])
    threshold = compute_threshold_at_far(scores, far)
    max_false_accepts = far * len(impostor_scores)
    if max_false_accepts < 1:
        assert np.isnan(threshold)
    else:
        assert np.sum(scores > threshold) <= max_false_accepts < np.sum(scores >= threshold)
