"""Seeded simulations of the 95% intervals, at sizes where a percentile bootstrap fails."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import binomtest, quantile_test

from facereel.metrics.bootstrap import resample_subjects
from facereel.metrics.groups import estimate_group_rates
from facereel.metrics.identification import estimate_rank1
from facereel.metrics.intervals import average_splits, compute_interval, get_resamples
from facereel.metrics.open_set import estimate_tpir
from facereel.metrics.roc import ScoredPairs
from facereel.metrics.verification import estimate_fold_metrics, estimate_split_metrics
from simulated_trials import (
    build_identification_result,
    compute_true_rates,
    sample_closed_set,
    sample_open_set,
    sample_pair_list,
    sample_scores,
    score_pairs,
)

SAMPLE_COUNT = 100


def attach_true_rates(estimates, separation):
    true_rates = compute_true_rates(separation)
    return {name: (estimates[name], true_rates[name]) for name in estimates.keys() & true_rates}


def simulate_verification(rng, resample_counts, genuine_count, impostor_count, separation):
    pairs = sample_pair_list(rng, resample_counts.shape[1], genuine_count, impostor_count)
    pairs = score_pairs(rng, pairs, separation)
    estimates = estimate_split_metrics([pairs], [1, 10], resample_counts)
    return attach_true_rates(estimates, separation)


def simulate_folds(rng, resample_counts, fold_count, separation):
    fold_size = resample_counts.shape[1] // fold_count
    folds = []
    for offset in range(0, resample_counts.shape[1], fold_size):
        pairs = score_pairs(rng, sample_pair_list(rng, fold_size, 3, 3), separation)
        probes, references, is_genuine, scores = pairs
        folds.append(ScoredPairs(probes + offset, references + offset, is_genuine, scores))
    return attach_true_rates(estimate_fold_metrics(folds, [], resample_counts, None), separation)


def simulate_closed_set(rng, resample_counts, probes_per_subject, rank1, correlation):
    result = sample_closed_set(
        rng, resample_counts.shape[1], probes_per_subject, rank1, correlation
    )
    return {"rank1": (estimate_rank1(result, resample_counts), rank1)}


def simulate_open_set(rng, resample_counts, non_mated_count, probes_per_subject):
    mated_count = resample_counts.shape[1] - non_mated_count
    result = sample_open_set(rng, mated_count, non_mated_count, probes_per_subject, 3)
    return attach_true_rates(estimate_tpir(result, [1, 10], resample_counts), 3)


def simulate_open_set_splits(rng, resample_counts, split_count):
    subject_count = resample_counts.shape[1]
    subjects = np.repeat(np.arange(subject_count), 3)
    scores = sample_scores(rng, subject_count, 0.5, subjects)
    splits = []
    for _ in range(split_count):
        is_mated = rng.permutation(subject_count)[subjects] % 2 == 0
        result = build_identification_result(subjects, True, is_mated, scores + 3 * is_mated)
        splits.append(estimate_tpir(result, [1, 10], resample_counts))
    return attach_true_rates(average_splits(splits), 3)


def simulate_groups(rng, resample_counts):
    pairs = score_pairs(rng, sample_pair_list(rng, resample_counts.shape[1], 3, 6), 3)
    probe_groups, reference_groups = pairs.probe_subjects % 2, pairs.reference_subjects % 2
    groups = np.where(probe_groups == reference_groups, probe_groups, 2)
    rates = estimate_group_rates([(pairs, groups)], 3, 1, resample_counts)
    (threshold,) = rates.thresholds
    return {
        "far": (rates.false_positive_rates[0], 100 * ndtr(-threshold)),
        "tar": (rates.true_positive_rates[0], 100 * ndtr(3 - threshold)),
    }


# The simulation, its subject count, and its other arguments.
SMALL_SAMPLE_CASES = {
    "100 non-mated probes": (simulate_open_set, 400, 100, 1),
    "120 impostor pairs, accuracy 97.7": (simulate_verification, 40, 3, 3, 4),
    "accuracy 97.7 over folds": (simulate_folds, 40, 5, 4),
    "rank-1 97": (simulate_closed_set, 20, 3, 97, 0.5),
    "rank-1 3": (simulate_closed_set, 20, 3, 3, 0.5),
    "AUC near 100": (simulate_verification, 20, 1, 5, 5),
    "AUC near 0": (simulate_verification, 20, 1, 5, -5),
    "few subjects, many pairs": (simulate_verification, 10, 45, 50, 2),
    "few subjects, many probes": (simulate_closed_set, 5, 40, 70, 0.5),
    "few non-mated subjects, many probes": (simulate_open_set, 30, 10, 10),
    "splits that share subjects": (simulate_open_set_splits, 70, 3),
    "groups": (simulate_groups, 20),
}


def iter_samples(sample_count, simulate, subject_count, *parameters):
    rng = np.random.default_rng(0)
    resample_counts = resample_subjects(subject_count, draws=200, seed=0)
    return (simulate(rng, resample_counts, *parameters) for _ in range(sample_count))


@pytest.mark.parametrize("case", SMALL_SAMPLE_CASES)
def test_coverage_is_at_least_90_percent_and_no_interval_is_degenerate(case):
    covered_counts = {}
    for sample in iter_samples(SAMPLE_COUNT, *SMALL_SAMPLE_CASES[case]):
        for name, (estimate, true_rate) in sample.items():
            low, high = compute_interval(estimate)
            assert 0 <= low <= estimate.values[0].round(9) <= high <= 100, name
            assert high - low > 0.1, name
            covered_counts[name] = covered_counts.get(name, 0) + (low <= true_rate <= high)
    assert min(covered_counts.values()) >= 0.9 * SAMPLE_COUNT, covered_counts


@pytest.mark.parametrize(
    "case", [(simulate_verification, 200, 3, 30, 2.5), (simulate_closed_set, 200, 3, 85, 0.5)]
)
def test_intervals_of_200_subjects_are_within_20_percent_of_the_percentile_width(case):
    samples = list(iter_samples(10, *case))
    for name in samples[0]:
        estimates = [sample[name][0] for sample in samples]
        width = np.diff([compute_interval(estimate) for estimate in estimates]).mean()
        percentiles = [
            np.percentile(get_resamples(estimate.values), [2.5, 97.5]) for estimate in estimates
        ]
        assert width <= 1.2 * np.diff(percentiles).mean(), name


@pytest.mark.parametrize("correct_count", [0, 1, 50, 97, 100])
def test_independent_probes_get_the_clopper_pearson_interval_to_within_a_probe(correct_count):
    subjects = np.arange(100)
    resample_counts = resample_subjects(100, draws=5000, seed=0)
    result = build_identification_result(subjects, subjects < correct_count)
    estimate = estimate_rank1(result, resample_counts)
    expected = 100 * np.array(binomtest(correct_count, 100).proportion_ci())
    # The bootstrap's percentiles are multiples of one probe, which is 1%.
    extensions = (compute_interval(estimate) - expected) * [-1, 1]
    assert ((extensions > -1e-9) & (extensions < 1)).all(), extensions


def test_interval_of_one_subject_is_0_to_100():
    result = build_identification_result(np.zeros(9, int), np.arange(9) < 6)
    estimate = estimate_rank1(result, resample_subjects(3, draws=20, seed=0))
    assert compute_interval(estimate) == (0, 100)


@pytest.mark.parametrize("non_mated_count", [367, 368, 1000])
def test_threshold_bounds_match_scipy_quantile_test(non_mated_count):
    result = sample_open_set(np.random.default_rng(0), 500, non_mated_count, 1, 3)
    mated_scores = result.top_match_scores[result.is_mated]
    non_mated_scores = result.top_match_scores[~result.is_mated]
    low, high = quantile_test(non_mated_scores, p=0.99).confidence_interval()
    expected = [100 * np.mean(mated_scores > threshold) for threshold in (high, low)]
    (estimate,) = estimate_tpir(result, [1], np.ones((1, 500 + non_mated_count), int)).values()
    assert estimate.bounds == pytest.approx(expected)
