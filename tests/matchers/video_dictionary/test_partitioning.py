import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from facereel.matchers.video_dictionary.partitioning import partition_frames


def compute_reference_partition(frames, rng, partition_count, iteration_count):
    distances = cdist(frames, frames)
    representatives = list(np.unravel_index(distances.argmax(), distances.shape))
    while len(representatives) < partition_count:
        representatives.append(distances[representatives].prod(axis=0).argmax())
    candidates = []
    for _ in range(iteration_count + 1):
        labels = distances[representatives].argmin(axis=0)
        centres = frames[representatives]
        between_scatter = ((centres - centres.mean(axis=0)) ** 2).sum()
        candidates.append((between_scatter / ((frames - centres[labels]) ** 2).sum(), labels))
        representatives = [
            rng.choice(np.flatnonzero(labels == label)) for label in range(partition_count)
        ]
    return max(candidates, key=lambda candidate: candidate[0])[1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("frame_count", "partition_count", "iteration_count"), [(40, 3, 30), (600, 4, 0), (300, 2, 30)]
)
def test_labels_match_reference(seed, frame_count, partition_count, iteration_count):
    frames = np.random.default_rng(seed).normal(size=(frame_count, 3))
    frames[-10:] = frames[0]
    labels = partition_frames(
        frames,
        np.random.default_rng(seed),
        max_partitions=partition_count,
        iteration_count=iteration_count,
    )
    expected = compute_reference_partition(
        frames, np.random.default_rng(seed), partition_count, iteration_count
    )
    np.testing.assert_array_equal(labels, expected)


def test_clusters_of_unequal_size_are_recovered():
    rng = np.random.default_rng(0)
    true_labels = rng.permutation(np.repeat([0, 1, 2], [80, 15, 2]))
    frames = 5 * rng.normal(size=(3, 50))[true_labels] + rng.normal(size=(97, 50))
    labels = partition_frames(frames.astype(np.float32), rng, max_partitions=3, iteration_count=50)
    np.testing.assert_array_equal(labels[:, None] == labels, true_labels[:, None] == true_labels)


@settings(derandomize=True, deadline=None)
@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 12), st.just(2)),
        elements=st.sampled_from([0.0, -0.0, 2.0**-60, 1.0, 2.0]),
    ),
    st.integers(1, 5),
)
def test_no_partition_is_empty_and_duplicate_frames_share_a_label(frames, partition_count):
    labels = partition_frames(
        frames, np.random.default_rng(0), max_partitions=partition_count, iteration_count=5
    )
    distinct_count = len({tuple(frame) for frame in frames})
    assert set(labels) == set(range(min(partition_count, distinct_count)))
    assert (labels[:, None] == labels)[cdist(frames, frames) == 0].all()
