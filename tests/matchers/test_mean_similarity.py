import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from facereel.matchers.mean_similarity import mean_direction, vectors


def compute_scores(probe, gallery):
    return [vectors(probe)[0] @ vectors(video)[1] for video in gallery]


def make_template(frames):
    return mean_direction({"features": np.asarray(frames)})


def test_scores_match_a_worked_example_with_a_zero_frame():
    gallery = [make_template([[3, 4]]), make_template([[3, 4], [0, 0]]), make_template([[-1, 0]])]
    probe = make_template([[2, 0], [0, 9]])
    assert compute_scores(probe, gallery) == pytest.approx([0.7, 0.35, -0.5])


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float32])
def test_score_is_the_mean_cosine_over_all_frame_pairs(dtype):
    rng = np.random.default_rng(0)
    probe, *gallery = (rng.integers(0, 256, (n, 40)).astype(dtype) for n in (7, 1, 3, 50))
    expected = [
        cosine_similarity(probe.astype(float), video.astype(float)).mean() for video in gallery
    ]
    scores = compute_scores(make_template(probe), [make_template(video) for video in gallery])
    assert scores == pytest.approx(expected)
