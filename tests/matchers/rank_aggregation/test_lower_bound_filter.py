import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.errors import InputError
from facereel.matchers.rank_aggregation import lower_bound_filter
from facereel.matchers.rank_aggregation.chi_square import ChiSquareGallery
from facereel.matchers.rank_aggregation.dictionary import StillDictionary
from facereel.matchers.rank_aggregation.frame_ranking import ranked_lists
from facereel.matchers.rank_aggregation.lower_bound_filter import (
    MIN_FILTER_ROWS,
    LowerBoundFilter,
    is_filter_supported,
)
from facereel.matchers.rank_aggregation.nearest_neighbours import find_nearest_neighbours


@given(
    st.integers(1, 70),
    st.integers(1, 90),
    st.sampled_from([1, 7, 400]),
    st.sampled_from([2, 30, 500]),
    st.sampled_from([0.01, 1, 300]),
)
def test_neighbours_are_bitwise_equal_to_unfiltered_search(
    query_count, bin_count, depth, count_limit, query_scale
):
    """A low `count_limit` causes ties, and a high `query_scale` makes quantisation coarse."""
    rng = np.random.default_rng(query_count)
    rows = rng.integers(count_limit, size=(300, bin_count), dtype=np.uint16)
    queries = query_scale * rng.integers(count_limit, size=(query_count, bin_count))
    expected = find_nearest_neighbours(ChiSquareGallery(rows), queries, depth)
    np.testing.assert_array_equal(
        find_nearest_neighbours(LowerBoundFilter(rows, depth), queries, depth), expected
    )


def test_long_video_needs_exact_distances_to_few_stills(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.poisson(rng.gamma(2, 8, (MIN_FILTER_ROWS, 59))).astype(np.uint16)
    frames = rng.poisson(rows[0], (64, 59))
    candidate_counts = []

    def build_recorded_gallery(candidates):
        candidate_counts.append(len(candidates))
        return ChiSquareGallery(candidates)

    monkeypatch.setattr(lower_bound_filter, "ChiSquareGallery", build_recorded_gallery)
    stills = StillDictionary({"features": rows})
    arrays = ranked_lists({"features": frames}, stills, distance="chi_square", list_depth=10)
    expected, _ = find_nearest_neighbours(ChiSquareGallery(rows), frames, 10)
    assert np.array_equal(arrays["ranked_lists"], expected)
    assert 10 <= max(candidate_counts) < len(rows) / 10


def test_filter_requires_many_rows_of_small_unsigned_counts():
    rows = np.full((MIN_FILTER_ROWS, 16), 500, np.uint16)
    assert is_filter_supported(rows)
    for unsupported in (rows[1:], rows + 20, rows.astype(float), rows.astype(int)):
        assert not is_filter_supported(unsupported)


def test_negative_queries_are_rejected():
    with pytest.raises(InputError, match="non-negative"):
        LowerBoundFilter(np.ones((3, 4), np.uint8), 1).compute_distances(-np.ones((1, 4)))
