import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import additive_chi2_kernel

from facereel.errors import InputError
from facereel.matchers.rank_aggregation.chi_square import (
    ChiSquareGallery,
    compute_pairwise_chi_square,
)


def make_histograms(row_count, bin_count, seed=0):
    """Skewed counts up to 1,024, about a third of them zero."""
    uniform = np.random.default_rng(seed).random((row_count, bin_count))
    return (1025 * uniform**6).astype(np.uint16)


def compute_reference_distances(queries, rows):
    def compute_distance(first, second):
        return sum((a - b) ** 2 / (a + b) for a, b in zip(first, second, strict=True) if a + b)

    return [[compute_distance(query, row) for row in rows.tolist()] for query in queries.tolist()]


def test_distances_match_a_worked_example():
    gallery = ChiSquareGallery(np.array([[1, 0, 3], [0, 0, 0], [3, 0, 1], [0, 5, 0]]))
    distances = gallery.compute_distances(np.array([[1, 0, 3], [0, 0, 0]]))
    assert len(gallery) == 4
    assert distances.dtype == np.float32
    np.testing.assert_allclose(distances, [[0, 4, 2, 9], [4, 0, 4, 5]], rtol=1e-6)


@given(st.integers(1, 9), st.integers(1, 35), st.integers(1, 300), st.integers(0, 99))
def test_distances_match_reference_for_any_shape(query_count, row_count, bin_count, seed):
    queries, rows = np.split(
        make_histograms(query_count + row_count, bin_count, seed), [query_count]
    )
    distances = ChiSquareGallery(rows).compute_distances(queries)
    np.testing.assert_allclose(distances, compute_reference_distances(queries, rows), rtol=3e-4)


@pytest.mark.parametrize("bin_count", [2478, 100_001])
def test_long_histograms_match_scikit_learn(bin_count):
    queries, rows = np.split(make_histograms(25, bin_count), [5])
    expected = -additive_chi2_kernel(queries.astype(float), rows.astype(float))
    np.testing.assert_allclose(
        ChiSquareGallery(rows).compute_distances(queries), expected, rtol=1e-6
    )


@pytest.mark.parametrize("scale", [1e-30, 1e-6, 1, 300, 1e9, 1e30])
@pytest.mark.parametrize("query_scale", [1e-3, 1, 1e6])
def test_float_histograms_match_reference_at_any_scale(scale, query_scale):
    histograms = make_histograms(20, 59)
    queries, rows = np.split(scale * histograms / histograms.sum(axis=1, keepdims=True), [3])
    queries *= query_scale
    rows[0] = queries[0] = 0
    distances = ChiSquareGallery(rows).compute_distances(queries)
    np.testing.assert_allclose(distances, compute_reference_distances(queries, rows), rtol=2e-6)


@pytest.mark.parametrize("dtype", [np.int16, np.uint64, np.float16, np.float32, ">f8"])
def test_distances_are_independent_of_dtype_and_memory_layout(dtype):
    rows = make_histograms(20, 30)
    converted = np.asfortranarray(rows.astype(dtype))
    converted.flags.writeable = False
    np.testing.assert_array_equal(
        compute_pairwise_chi_square(converted), compute_pairwise_chi_square(rows)
    )


def test_equal_rows_have_zero_distance_and_close_rows_retain_precision():
    rows = make_histograms(1, 2478).repeat(3, axis=0)
    rows[:, 7] = 100, 100, 101
    distances = ChiSquareGallery(rows).compute_distances(rows[:1])
    np.testing.assert_allclose(distances, [[0, 0, 1 / 201]], rtol=1e-4)


def test_distance_is_independent_of_other_queries_and_rows():
    queries = make_histograms(70, 301, seed=1)
    rows = make_histograms(37, 301)
    rows[3] //= 100
    rows[4] = queries[5] = 0
    rows[6] = queries[6]
    batch_distances = ChiSquareGallery(rows).compute_distances(queries)
    for row in range(len(rows)):
        single_row_gallery = ChiSquareGallery(rows[[row]])
        for query in (0, 5, 6, 69):
            distance = single_row_gallery.compute_distances(queries[[query]])[0, 0]
            assert distance == batch_distances[query, row]


def test_huge_query_does_not_affect_the_rest_of_its_batch():
    rows = make_histograms(9, 59) / 7000
    gallery = ChiSquareGallery(rows[2:])
    mixed = gallery.compute_distances(rows[:2] * [[1], [1e20]])
    np.testing.assert_array_equal(mixed[:1], gallery.compute_distances(rows[:1]))


@pytest.mark.parametrize("row_count", [0, 1, 5, 16, 17, 64, 65, 150])
def test_pairwise_distances_equal_the_gallery_queried_with_itself(row_count):
    rows = make_histograms(row_count, 61)
    distances = compute_pairwise_chi_square(rows)
    np.testing.assert_array_equal(distances, ChiSquareGallery(rows).compute_distances(rows))
    np.testing.assert_array_equal(distances, distances.T)
    assert not distances.diagonal().any()


def test_empty_input_gives_empty_distances():
    rows = make_histograms(3, 5)
    assert ChiSquareGallery(rows).compute_distances(rows[:0]).shape == (0, 3)
    assert ChiSquareGallery(rows[:0]).compute_distances(rows).shape == (3, 0)
    assert not compute_pairwise_chi_square(make_histograms(3, 0)).any()


def test_gallery_construction_allocates_one_float32_copy():
    rows = make_histograms(2000, 500)
    ChiSquareGallery(rows[:1])
    tracemalloc.start()
    ChiSquareGallery(rows)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 1.1 * 4 * rows.size


@pytest.mark.parametrize("value", [-1, -1e-30, np.nan, np.inf, -np.inf])
def test_negative_and_non_finite_values_are_rejected(value):
    invalid_rows = np.array([[1, 2], [value, 3]])
    for function in (
        ChiSquareGallery,
        compute_pairwise_chi_square,
        ChiSquareGallery(make_histograms(2, 2)).compute_distances,
    ):
        with pytest.raises(InputError, match="non-negative"):
            function(invalid_rows)


def test_invalid_shapes_are_rejected():
    with pytest.raises(InputError, match="rows, bins"):
        ChiSquareGallery(np.ones(4))
    with pytest.raises(InputError, match="3 bins"):
        ChiSquareGallery(np.ones((2, 4))).compute_distances(np.ones((2, 3)))
