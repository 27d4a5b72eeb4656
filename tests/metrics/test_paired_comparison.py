"""Paired differences: p-values against exact tests, and the coverage of their intervals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri
from scipy.stats import binomtest, permutation_test

from facereel.metrics.bootstrap import resample_subjects
from facereel.metrics.identification import estimate_rank1
from facereel.metrics.paired_comparison import (
    apply_holm_correction,
    compare_estimates,
    compute_sign_flip_p_value,
)
from facereel.metrics.verification import estimate_fold_metrics, estimate_split_metrics
from simulated_trials import (
    build_identification_result,
    compute_true_rates,
    sample_pair_list,
    sample_scores,
    score_pairs,
)


def compare_rank1(subjects, is_correct, is_correct_for_reference):
    resample_counts = resample_subjects(subjects.max() + 1, draws=200, seed=0)
    estimate, reference = (
        estimate_rank1(build_identification_result(subjects, outcomes), resample_counts)
        for outcomes in (is_correct, is_correct_for_reference)
    )
    return compare_estimates(estimate, reference)


def compare_verification(pairs, reference_pairs):
    resample_counts = resample_subjects(pairs.probe_subjects.max() + 1, draws=200, seed=0)
    estimates = estimate_split_metrics([pairs], [], resample_counts)
    references = estimate_split_metrics([reference_pairs], [], resample_counts)
    return {
        name: compare_estimates(estimates[name], references[name]) for name in ("accuracy", "auc")
    }


@pytest.mark.parametrize(
    ("wins", "losses"), [(4, 0), (5, 0), (6, 0), (0, 6), (9, 2), (33, 19), (3, 3)]
)
@pytest.mark.parametrize("probes_per_subject", [1, 5])
def test_rank1_p_value_is_mcnemars_exact_test_over_subjects(wins, losses, probes_per_subject):
    subjects = np.repeat(np.arange(100), probes_per_subject)
    difference, low, high, p_value = compare_rank1(
        subjects, subjects >= losses, subjects < 100 - wins
    )
    assert difference == pytest.approx(wins - losses)
    assert p_value == pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert low < difference < high
    assert (low > 0 or high < 0) == (p_value < 0.05)


@given(st.lists(st.integers(-60, 60), min_size=2, max_size=9), st.sampled_from([1, 7 / 3]))
def test_sign_flip_p_value_matches_scipy(differences, scale):
    expected = permutation_test((differences,), np.sum, permutation_type="samples").pvalue
    p_value = compute_sign_flip_p_value(np.array(differences) * scale)
    assert expected - 1e-12 <= p_value <= expected + 0.01


@pytest.mark.parametrize("wins", [1030, 1045, 1100])
def test_normal_approximation_of_sign_flip_p_value_is_conservative(wins):
    expected = binomtest(wins, 2000).pvalue
    p_value = compute_sign_flip_p_value(np.where(np.arange(2000) < wins, 1.0, -1.0))
    assert expected <= p_value <= 1.05 * expected


def test_interval_of_identical_methods_has_nonzero_width_around_zero():
    subjects = np.arange(100)
    difference, low, high, p_value = compare_rank1(subjects, subjects < 50, subjects < 50)
    assert (difference, p_value) == (0, 1)
    binomial_bound = 100 * binomtest(0, 100).proportion_ci().high
    assert -4 < low <= -binomial_bound and binomial_bound <= high < 4


@pytest.mark.parametrize("is_genuine", [True, False])
@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (3, 0), (4, 0), (5, 0), (5, 1), (7, 2)])
@pytest.mark.parametrize("impostors_per_subject", [1, 20])
def test_verification_p_value_is_at_least_the_exact_one(
    is_genuine, wins, losses, impostors_per_subject
):
    rng = np.random.default_rng(0)
    pairs = score_pairs(rng, sample_pair_list(rng, 100, 1, impostors_per_subject), 10)

    def corrupt_subjects(subjects):
        is_corrupt = (pairs.is_genuine == is_genuine) & np.isin(pairs.probe_subjects, subjects)
        shift = -20 if is_genuine else 20
        return pairs._replace(scores=pairs.scores + is_corrupt * shift)

    results = compare_verification(
        corrupt_subjects(range(losses)), corrupt_subjects(range(50, 50 + wins))
    )
    for name, (_, low, high, p_value) in results.items():
        assert p_value >= binomtest(wins, wins + losses).pvalue - 1e-9, name
        assert low < 0 < high, name


def test_large_verification_difference_is_significant():
    rng = np.random.default_rng(0)
    pairs = sample_pair_list(rng, 40, 3, 10)
    results = compare_verification(score_pairs(rng, pairs, 3), score_pairs(rng, pairs, 1))
    for _, low, _, p_value in results.values():
        assert p_value < 0.01 and low > 0


def test_subject_contributions_sum_to_each_rate():
    rng = np.random.default_rng(0)
    folds = [score_pairs(rng, sample_pair_list(rng, 9, 2, 5), 1) for _ in range(3)]
    folds = [
        fold._replace(scores=np.where(rng.random(63) < 0.1, -np.inf, fold.scores.round()))
        for fold in folds
    ]
    resample_counts = np.ones((1, 9), int)
    for estimates in (
        estimate_split_metrics(folds, [], resample_counts),
        estimate_fold_metrics(folds, [], resample_counts, None),
    ):
        for estimate in (estimates["accuracy"], estimates["auc"]):
            np.testing.assert_allclose(estimate.contributions.sum(axis=1), estimate.values[0])


@pytest.mark.parametrize(
    ("subject_count", "probes_per_subject", "rates"),
    [(40, 1, (90, 86)), (20, 3, (97, 90)), (6, 30, (80, 65)), (20, 1, (55, 45))],
)
def test_rank1_difference_has_at_least_90_percent_coverage(
    subject_count, probes_per_subject, rates
):
    rng = np.random.default_rng(0)
    covered_count = 0
    subjects = np.repeat(np.arange(subject_count), probes_per_subject)
    for _ in range(100):
        difficulty = sample_scores(rng, subject_count, 0.5, subjects)
        outcomes = (difficulty < ndtri(rate / 100) for rate in rates)
        _, low, high, _ = compare_rank1(subjects, *outcomes)
        covered_count += low <= rates[0] - rates[1] <= high
    assert covered_count >= 90


def test_verification_differences_have_at_least_90_percent_coverage():
    rng = np.random.default_rng(0)
    is_covered = []
    true_rates, reference_rates = compute_true_rates(4), compute_true_rates(3)
    for _ in range(50):
        pairs = score_pairs(rng, sample_pair_list(rng, 10, 20, 20), 4)
        results = compare_verification(
            pairs, pairs._replace(scores=pairs.scores - pairs.is_genuine)
        )
        is_covered.append(
            [
                low <= true_rates[name] - reference_rates[name] <= high
                for name, (_, low, high, _) in results.items()
            ]
        )
    assert np.mean(is_covered, axis=0).min() >= 0.9


def test_holm_correction_ignores_missing_p_values():
    np.testing.assert_allclose(
        apply_holm_correction([0.04, np.nan, 0.01, 0.03, 0.6]), [0.09, np.nan, 0.04, 0.09, 0.6]
    )
