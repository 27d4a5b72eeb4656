import numpy as np
import pytest
from sklearn.svm import SVC

from facereel.errors import InputError
from facereel.features.templates import Template
from facereel.matchers import mbgs


def fit_template(frames, pool, cost=1.0, max_samples=50):
    video = Template({"features": frames})
    settings = {"background_size": 20, "cost": cost, "max_samples": max_samples}
    return Template(mbgs.background_svm(video, {"pool": pool}, **settings))


def select_reference_background(frames, pool, background_size):
    neighbour_lists = [
        sorted((np.linalg.norm(frame - row), i) for i, row in enumerate(pool)) for frame in frames
    ]
    selected = []
    for neighbours in zip(*neighbour_lists, strict=True):
        for _, i in sorted(neighbours):
            if i not in selected:
                selected.append(i)
    return sorted(selected[:background_size])


@pytest.mark.parametrize("frame_count", [1, 4, 30])
@pytest.mark.parametrize("background_size", [1, 11, 99])
def test_background_is_selected_in_order_of_neighbour_rank(frame_count, background_size):
    rng = np.random.default_rng(background_size)
    frames = rng.normal(size=(frame_count, 5))
    pool = rng.normal(size=(40, 5))
    expected = select_reference_background(frames, pool, background_size)
    assert mbgs.select_matched_background(frames, pool, background_size).tolist() == expected


@pytest.mark.parametrize("cost", [0.02, 1.0])
def test_scores_match_two_svms_for_each_pair(cost):
    rng = np.random.default_rng(0)
    pool = rng.normal(3, size=(60, 12))
    videos = [rng.normal(rng.normal(3, size=12), 0.5, (n, 12)) for n in (1, 5, 9, 30)]

    def compute_directed_score(svm_frames, scored_frames):
        background = pool[select_reference_background(svm_frames, pool, 20)]
        svm = SVC(kernel="linear", C=cost, tol=1e-6)
        svm.fit(np.vstack([svm_frames, background]), [1] * len(svm_frames) + [-1] * 20)
        return svm.decision_function(scored_frames).mean()

    templates = [fit_template(video, pool, cost) for video in videos]
    probes, gallery = map(np.array, zip(*map(mbgs.vectors, templates), strict=True))
    scores = probes @ gallery.T
    expected = [
        [(compute_directed_score(a, b) + compute_directed_score(b, a)) / 2 for b in videos]
        for a in videos
    ]
    np.testing.assert_allclose(scores, expected, atol=5e-3)
    np.testing.assert_allclose(scores, scores.T, atol=1e-10)


def test_svm_fits_identical_integer_frames_against_one_background_row():
    video = fit_template(np.full((6070, 1), 200, np.uint8), np.array([[100]], np.uint8))
    np.testing.assert_allclose([video["weights"], video["bias"]], [[0.02], [-3]], rtol=1e-5)


def test_mean_uses_all_frames_regardless_of_max_samples():
    video = fit_template(np.array([[2.0], [4.0], [12.0]]), np.zeros((1, 1)), max_samples=1)
    np.testing.assert_allclose([video["weights"], video["mean"]], [[0.5], [6]], rtol=1e-5)


@pytest.mark.parametrize(
    ("frame_counts", "pool_size", "expected_counts"),
    [([1, 50, 9], 11, [1, 5, 5]), ([1, 2, 3], 99, [1, 2, 3]), ([1] * 9, 4, [1] * 4)],
)
def test_pool_is_sampled_evenly_without_replacement(frame_counts, pool_size, expected_counts):
    training = [
        Template({"features": np.array([(video, frame) for frame in range(frame_count)])})
        for video, frame_count in enumerate(frame_counts)
    ]
    pool = mbgs.fit(training, np.random.default_rng(0), pool_size=pool_size)["pool"]
    assert np.unique(pool[:, 0], return_counts=True)[1].tolist() == expected_counts
    assert len(np.unique(pool, axis=0)) == len(pool)


def test_empty_training_set_is_rejected():
    with pytest.raises(InputError, match="background"):
        mbgs.fit([], np.random.default_rng(0), pool_size=5)
