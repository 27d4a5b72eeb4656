"""Bootstrap weights, checked against explicit resampling and a known AUC."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from facereel.metrics import roc, weighted_roc
from facereel.metrics.bootstrap import resample_subjects
from facereel.metrics.groups import estimate_group_rates
from facereel.metrics.identification import estimate_rank1
from simulated_trials import build_identification_result
from trial_tables import convert_to_pairs, estimate_metrics, tabulate_metrics


def simulate_trials(rng, subject_count):
    """Each subject has an effect on all of its genuine scores, which are N(1.5, 1.25)."""
    probes = np.repeat(np.arange(subject_count), 8)
    is_genuine = np.arange(len(probes)) % 2 == 0
    offsets = rng.integers(1, subject_count, len(probes))
    references = np.where(is_genuine, probes, (probes + offsets) % subject_count)
    scores = np.where(is_genuine, 1.5 + rng.normal(size=subject_count)[probes], 0)
    scores += rng.normal(size=len(probes)) * np.where(is_genuine, 0.5, 1)
    return pd.DataFrame(
        {
            "fold": probes % 3,
            "probe_subject": probes,
            "reference_subject": references,
            "same": is_genuine,
            "score": scores,
        }
    )


def test_weighted_metrics_equal_those_of_repeated_rows(monkeypatch):
    monkeypatch.setattr(weighted_roc, "MAX_VALUES_PER_BATCH", 1000)
    table = simulate_trials(np.random.default_rng(0), 40)
    table["score"] = table.score.round(1)
    resample_counts = resample_subjects(40, draws=8, seed=0)
    estimates = estimate_metrics(table, [10], resample_counts)
    for index, counts in enumerate(resample_counts):
        repeat_counts = [
            counts[probe] if probe == reference else counts[probe] * counts[reference]
            for probe, reference in zip(table.probe_subject, table.reference_subject, strict=True)
        ]
        repeated_table = table.loc[table.index.repeat(repeat_counts)]
        expected = estimate_metrics(repeated_table, [10], resample_counts[:1])
        for name, estimate in estimates.items():
            # Trained accuracy takes its class weights from the observed data, not the resample.
            if "trained" in name and index > 0:
                continue
            assert estimate.values[index] == pytest.approx(expected[name].values[0]), name


def test_estimates_are_independent_of_chunk_size(monkeypatch):
    table = simulate_trials(np.random.default_rng(0), 40)
    resample_counts = resample_subjects(40, draws=8, seed=0)
    split = convert_to_pairs(table), table.fold.to_numpy()

    def compute_estimates():
        rates = estimate_group_rates([split], 3, 10, resample_counts)
        estimates = estimate_metrics(table, [10], resample_counts)
        return [*estimates.values(), *rates.false_positive_rates, *rates.true_positive_rates]

    expected_estimates = compute_estimates()
    monkeypatch.setattr(roc, "PAIRS_PER_CHUNK", 7)
    for estimate, expected in zip(compute_estimates(), expected_estimates, strict=True):
        np.testing.assert_equal(
            estimate._replace(contributions=None), expected._replace(contributions=None)
        )
        if expected.contributions is not None:
            np.testing.assert_allclose(estimate.contributions, expected.contributions)


def test_probe_is_weighted_by_its_subjects_resample_count():
    result = build_identification_result(np.array([0, 0, 1]), [True, False, True])
    resample_counts = np.array([[1, 1, 1], [1, 2, 0], [0, 0, 3]])
    rank1 = estimate_rank1(result, resample_counts)
    np.testing.assert_allclose(rank1.values, [200 / 3, 75, np.nan])


def test_auc_interval_has_nominal_coverage():
    rng = np.random.default_rng(1)
    true_auc = 100 * ndtr(1)
    covered_count = 0
    for seed in range(100):
        table = simulate_trials(rng, 60).assign(fold=0)
        row = tabulate_metrics(table, [], resample_subjects(60, draws=200, seed=seed))
        covered_count += row["auc_low"] <= true_auc <= row["auc_high"]
    assert 89 <= covered_count <= 99
