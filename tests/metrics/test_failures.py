"""How failed comparisons count in each rate."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.method.fitted import FAILED_COMPARISON_SCORE
from facereel.metrics.identification import search_gallery
from facereel.scores.exports import convert_to_bob_table
from facereel.scores.store import FAILED_SCORE
from trial_tables import compute_pooled_roc, tabulate_metrics

SCORE_LISTS = st.lists(st.integers(-5, 5), min_size=1, max_size=12)
FOLD_LISTS = st.lists(st.tuples(SCORE_LISTS, SCORE_LISTS), min_size=1, max_size=3)


def build_score_table(folds):
    """Each of `folds` has a list of genuine scores and a list of impostor scores."""
    rows = [
        (fold_number, label, float(score))
        for fold_number, fold in enumerate(folds, 1)
        for label, scores in zip((1, 0), fold, strict=True)
        for score in scores
    ]
    return pd.DataFrame(rows, columns=["fold", "same", "score"]).assign(video_a="v", video_b="v")


def compute_rates(table):
    return tabulate_metrics(table, [50, 10])


@given(FOLD_LISTS, st.lists(st.integers(0, 20), min_size=3, max_size=3))
def test_failed_impostor_pairs_change_no_rate_or_curve(folds, failure_counts):
    baseline = build_score_table(folds)
    with_failures = build_score_table(
        (genuine, impostor + [FAILED_SCORE] * count)
        for (genuine, impostor), count in zip(folds, failure_counts, strict=False)
    )
    assert compute_rates(with_failures) == pytest.approx(compute_rates(baseline), nan_ok=True)
    np.testing.assert_allclose(compute_pooled_roc(with_failures), compute_pooled_roc(baseline))


@given(FOLD_LISTS, st.data())
def test_failed_genuine_pair_is_rejected_at_every_threshold(folds, data):
    baseline = build_score_table(folds)
    genuine_indices = list(baseline.query("same == 1").index)
    failed_indices = data.draw(st.sets(st.sampled_from(genuine_indices), min_size=1))
    is_failed = baseline.index.isin(failed_indices)
    with_failures = baseline.assign(score=baseline.score.mask(is_failed, FAILED_SCORE))
    baseline_roc, roc = compute_pooled_roc(baseline), compute_pooled_roc(with_failures)
    # The impostor scores are unchanged, so each FAR corresponds to the same threshold.
    for far in np.linspace(0, 1, 13):
        assert roc.get_tar_at_far(far) <= baseline_roc.get_tar_at_far(far) + 1e-12
    assert roc.tar.max() == pytest.approx(1 - len(failed_indices) / len(genuine_indices))
    assert compute_rates(with_failures)["accuracy"] <= compute_rates(baseline)["accuracy"] + 1e-9
    assert roc.auc <= baseline_roc.auc + 1e-12


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1), st.integers(0, 4))
def test_failed_probe_or_mate_never_improves_the_rank(gallery, probe_subject):
    gallery_subjects, scores = map(np.array, zip(*gallery, strict=True))
    subject_count = len(set(gallery_subjects))

    def compute_mate_rank(probe_scores):
        result = search_gallery(
            score_matrix=probe_scores[None],
            ranking_scores=probe_scores[None],
            probe_subjects=np.array([probe_subject]),
            gallery_subjects=gallery_subjects,
            trial_mask=np.ones((1, len(probe_scores)), bool),
            is_usable=probe_scores > FAILED_SCORE,
        )
        return result.mate_ranks[0]

    baseline_rank = compute_mate_rank(scores.astype(float))
    assert (baseline_rank > subject_count) == (probe_subject not in gallery_subjects)
    for is_failed in (gallery_subjects == probe_subject, np.ones(len(scores), bool)):
        rank = compute_mate_rank(np.where(is_failed, FAILED_SCORE, scores))
        assert rank >= baseline_rank and rank > subject_count


def test_random_scores_stay_at_chance_when_most_impostor_pairs_fail():
    rng = np.random.default_rng(0)
    folds = [(rng.random(5000), [*rng.random(2000), *[FAILED_SCORE] * 3000]) for _ in range(3)]
    rates = compute_rates(build_score_table(folds))
    for name in ("accuracy", "trained_accuracy", "auc"):
        assert rates[name] == pytest.approx(50, abs=1.5)


def test_trained_accuracy_is_class_balanced():
    fold = [5, 5, 5, FAILED_SCORE], [0, 9, FAILED_SCORE]
    assert compute_rates(build_score_table([fold, fold]))["trained_accuracy"] == (75 + 50) / 2


def test_fully_failed_fold_has_zero_accuracy():
    perfect_fold = [2, 3], [0, 1]
    failed_fold = [FAILED_SCORE] * 2, [FAILED_SCORE] * 2
    rates = compute_rates(build_score_table([perfect_fold, perfect_fold, failed_fold]))
    assert (rates["accuracy"], rates["trained_accuracy"]) == pytest.approx((200 / 3, 200 / 3))


def test_bob_export_has_failed_genuine_pair_as_false_non_match_and_no_failure_to_acquire():
    # bob's false reject rate is FTA + FNMR * (1 - FTA), where FTA is the fraction of NaN scores.
    table = build_score_table([([FAILED_COMPARISON_SCORE, 2], [FAILED_COMPARISON_SCORE, 1])])
    exported = convert_to_bob_table(table, {"v": "p"})
    is_genuine = exported.probe_subject_id == exported.bio_ref_subject_id
    assert exported.score[is_genuine].tolist() == [FAILED_COMPARISON_SCORE, 2]
    assert exported.score[~is_genuine].tolist() == [1]
