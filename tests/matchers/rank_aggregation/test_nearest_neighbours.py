import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.errors import InputError
from facereel.matchers.rank_aggregation.chi_square import ChiSquareGallery
from facereel.matchers.rank_aggregation.nearest_neighbours import find_nearest_neighbours


class ScalarGallery:
    def __init__(self, points):
        self.points = np.array(points, np.float32)
        self.max_batch_size = 0

    def __len__(self):
        return len(self.points)

    def compute_distances(self, queries):
        self.max_batch_size = max(self.max_batch_size, len(queries))
        return np.abs(queries - self.points)


def test_ties_go_to_the_lower_index_even_at_the_cutoff():
    indices, distances = find_nearest_neighbours(
        ScalarGallery([7, 4, 6, 5, 4, 6]), np.array([[5]]), 3
    )
    assert (indices.dtype, distances.dtype) == (np.int32, np.float32)
    assert indices.tolist() == [[3, 1, 2]]
    assert distances.tolist() == [[0, 1, 1]]


@given(st.integers(0, 150), st.integers(0, 300), st.integers(1, 320))
def test_neighbours_are_a_prefix_of_a_stable_sort(query_count, row_count, depth):
    rng = np.random.default_rng(0)
    gallery = ScalarGallery(rng.integers(0, 20, row_count))
    queries = rng.integers(0, 20, (query_count, 1))
    indices, distances = find_nearest_neighbours(gallery, queries, depth)
    all_distances = gallery.compute_distances(queries)
    np.testing.assert_array_equal(indices, np.argsort(all_distances, kind="stable")[:, :depth])
    np.testing.assert_array_equal(distances, np.sort(all_distances)[:, :depth])


def test_many_queries_are_processed_in_batches():
    gallery = ScalarGallery([0, 1])
    find_nearest_neighbours(gallery, np.zeros((1000, 1)), 1)
    assert gallery.max_batch_size < 200


def test_gallery_row_is_nearest_to_itself_under_chi_square():
    stills = np.random.default_rng(0).integers(0, 40, (90, 59))
    indices, distances = find_nearest_neighbours(ChiSquareGallery(stills), stills, 2)
    assert indices[:, 0].tolist() == list(range(90))
    assert not distances[:, 0].any()


def test_depth_must_be_positive():
    with pytest.raises(InputError, match="depth"):
        find_nearest_neighbours(ScalarGallery([0]), np.zeros((1, 1)), 0)
