"""Gallery searches, and their closed-set and open-set rates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.metrics import identification
from facereel.metrics.identification import compute_cmc, estimate_rank1, search_gallery
from facereel.metrics.open_set import estimate_tpir

FAILED = -np.inf
# The observed data of up to 9 subjects, with no resample.
OBSERVED_COUNTS = np.ones((1, 9), np.int32)
# Each row has a probe's scores against a gallery of two entries.
SCORE_ROWS = st.lists(st.lists(st.integers(0, 5), min_size=2, max_size=2), min_size=2, max_size=8)


def run_search(scores, probe_subjects, gallery_subjects):
    scores = np.array(scores, float)
    return search_gallery(
        score_matrix=scores,
        ranking_scores=scores,
        probe_subjects=np.array(probe_subjects),
        gallery_subjects=np.array(gallery_subjects),
        trial_mask=np.ones(scores.shape, bool),
        is_usable=np.ones(len(gallery_subjects), bool),
    )


def test_rank_counts_subjects_and_ties_are_broken_against_the_mate(monkeypatch):
    monkeypatch.setattr(identification, "MAX_CELLS_PER_CHUNK", 8)
    result = run_search([[1, 5, 4, 3], [5, 5, 4, 3], [FAILED] * 4], [0, 0, 0], [0, 1, 1, 2])
    assert result.top_match_indices.tolist() == [1, 1, -1]
    assert result.mate_ranks.tolist() == [3, 2, 4]


def test_probe_whose_only_gallery_entry_is_itself_is_non_mated():
    scores = np.array([[FAILED, 1, 2], [1, FAILED, 2]])
    result = search_gallery(
        scores, scores, np.array([0, 1]), np.array([0, 1, 1]), scores > FAILED, np.ones(3, bool)
    )
    assert result.is_mated.tolist() == [False, True]
    assert result.failed_pair_counts.tolist() == [0, 0]


def test_open_set_rates_match_worked_example():
    mated_rows = [[9, 0], [5, 0], [1, 8], [3, 2]]
    non_mated_rows = [[6, 0], [0, 4], [2, 1], [0, 0]]
    result = run_search(mated_rows + non_mated_rows, [0] * 4 + [5, 6, 7, 8], [0, 1])
    assert estimate_rank1(result, OBSERVED_COUNTS).values == 75
    assert compute_cmc([result], np.array([1, 2])).tolist() == [0.75, 1]
    estimates = estimate_tpir(result, [10, 25, 50, 100], OBSERVED_COUNTS)
    tpirs = [estimate.values[0] for estimate in estimates.values()]
    np.testing.assert_equal(tpirs, [np.nan, 50, 75, 75])


@given(SCORE_ROWS, SCORE_ROWS, st.integers(1, 5))
def test_failed_probes_never_raise_tpir(mated_rows, non_mated_rows, failure_count):
    def compute_tpir(mated, non_mated):
        result = run_search(mated + non_mated, [0] * len(mated) + [5] * len(non_mated), [0, 1])
        return estimate_tpir(result, [50], OBSERVED_COUNTS)["tpir_at_fpir_50"].values[0]

    baseline = compute_tpir(mated_rows, non_mated_rows)
    failed_row = [FAILED, FAILED]
    with_failures = non_mated_rows + [failed_row] * failure_count
    assert compute_tpir(mated_rows, with_failures) == pytest.approx(baseline)
    assert compute_tpir([failed_row, *mated_rows[1:]], non_mated_rows) <= baseline


@given(SCORE_ROWS, SCORE_ROWS, st.data())
def test_one_missing_score_per_probe_never_raises_a_rate(mated_rows, non_mated_rows, data):
    def compute_rates(scores):
        result = run_search(scores, [0] * len(mated_rows) + [5] * len(non_mated_rows), [0, 1])
        tpir = estimate_tpir(result, [50], OBSERVED_COUNTS)["tpir_at_fpir_50"]
        return np.array([estimate_rank1(result, OBSERVED_COUNTS).values[0], tpir.values[0]])

    scores = np.array(mated_rows + non_mated_rows, float)
    baseline = compute_rates(scores)
    for probe_index in data.draw(st.sets(st.integers(0, len(scores) - 1), min_size=1)):
        scores[probe_index, data.draw(st.integers(0, 1))] = FAILED
    assert (compute_rates(scores) <= baseline).all()
