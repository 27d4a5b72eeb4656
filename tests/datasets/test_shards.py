from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.datasets.shards import Shard, compute_shard_count


@given(st.text(), st.sampled_from([1, 2, 64]))
def test_every_video_is_in_exactly_one_shard(video_id, shard_count):
    shards = [Shard(number, shard_count) for number in range(1, shard_count + 1)]
    assert sum(shard.contains_video(video_id) for shard in shards) == 1


@pytest.mark.parametrize(
    ("video_count", "seconds", "expected_count"),
    [(0, 0, 1), (1, 1000, 1), (700, 16, 1), (700, 40, 4), (3425, 2500, 32)],
)
def test_shard_count_grows_with_estimated_time(video_count, seconds, expected_count):
    assert compute_shard_count(video_count, seconds) == expected_count


@given(st.integers(1, 10), st.integers(1, 10))
def test_shards_overlap_iff_their_slices_intersect(first_count, second_count):
    indices = range(first_count * second_count)
    for first_number, second_number in product(
        range(1, first_count + 1), range(1, second_count + 1)
    ):
        first, second = Shard(first_number, first_count), Shard(second_number, second_count)
        shared_indices = set(indices[first.shard_slice]) & set(indices[second.shard_slice])
        assert first.overlaps(second) == bool(shared_indices)
