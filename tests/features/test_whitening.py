import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from facereel.errors import InputError
from facereel.features.projections import whitening
from facereel.features.projections.whitening import fit, project
from facereel.matchers import mean_cosine

SETTINGS = {"components": 6, "shrinkage": 0.2, "max_videos": 100}


def make_videos(video_count, frame_count=3, dimension=20):
    rows = np.random.default_rng(video_count).integers(
        256, size=(video_count, frame_count, dimension), dtype=np.uint8
    )
    return [{"features": features} for features in rows]


@pytest.mark.parametrize(("dimension", "videos_per_subject"), [(8, 3), (50, 3)])
def test_cosines_match_pca_and_the_inverse_scatter(dimension, videos_per_subject):
    training = make_videos(30, dimension=dimension)
    subjects = np.arange(30) % (30 // videos_per_subject)
    means = np.array([normalize(video["features"]).mean(axis=0) for video in training])
    pca = PCA(6, svd_solver="full").fit(means)
    points = pca.transform(means)
    deviations = points - [points[subjects == subject].mean(axis=0) for subject in subjects]
    scatter = deviations.T @ deviations if videos_per_subject > 1 else np.eye(6)
    frames = make_videos(1, 300, dimension)[0]["features"]
    probes = pca.transform(normalize(frames))
    products = probes @ np.linalg.solve(scatter + 0.2 * scatter.trace() / 6 * np.eye(6), probes.T)
    norms = np.sqrt(products.diagonal())

    projected = project(frames, fit(training, subjects, **SETTINGS))
    assert projected.dtype == np.float32
    assert np.allclose(projected @ projected.T, products / np.outer(norms, norms), atol=1e-3)


def test_component_count_is_limited_by_the_rank_of_the_means():
    assert fit(make_videos(4), np.array([0, 0, 1, 1]), **SETTINGS)["basis"].shape == (20, 3)


def test_only_the_sampled_videos_are_read():
    training = make_videos(30)
    subjects = np.arange(30) // 6
    sparse = [video if i % 3 == 1 else None for i, video in enumerate(training)]
    sampled = fit(sparse, subjects, **SETTINGS | {"max_videos": 10})
    expected = fit(training[1::3], subjects[1::3], **SETTINGS)
    assert np.array_equal(sampled["basis"], expected["basis"])


def test_identical_videos_are_rejected():
    with pytest.raises(InputError, match="same features"):
        fit(make_videos(1) * 3, np.arange(3), **SETTINGS)


def test_mean_cosine_ignores_frame_norms_and_variance():
    videos = ([[5, 0], [0, 1]], [[2, 2]], [[3, 0]], [[1, 0], [-1, 0]])
    probe, *gallery = (mean_cosine.unit_mean({"features": np.array(frames)}) for frames in videos)
    scores = [mean_cosine.vectors(probe)[0] @ mean_cosine.vectors(video)[1] for video in gallery]
    assert scores == pytest.approx([1, 0.5**0.5, 0])


def test_one_video_per_subject_is_rejected_instead_of_falling_back_to_pca():
    with pytest.raises(InputError, match="No training subject has two"):
        fit(make_videos(30), np.arange(30), **SETTINGS)


def test_sampling_retains_multiple_videos_per_subject():
    training = make_videos(60)
    subjects = np.arange(60) // 2
    sampled = fit(training, subjects, **SETTINGS | {"max_videos": 20})
    np.testing.assert_array_equal(
        sampled["basis"], fit(training[:20], subjects[:20], **SETTINGS)["basis"]
    )


def test_large_basis_is_quantised_to_int8_and_preserves_cosines(monkeypatch):
    training = make_videos(60, dimension=3000)
    subjects = np.arange(60) // 3
    settings = SETTINGS | {"components": 50}
    frames = np.concatenate([video["features"] for video in training])
    exact = project(frames, fit(training, subjects, **settings))
    monkeypatch.setattr(whitening, "_MAX_FLOAT_BASIS_SIZE", 1000)
    model = fit(training, subjects, **settings)
    assert model["basis"].dtype == np.int8
    quantised = project(frames, model)
    assert 0 < np.abs(quantised @ quantised.T - exact @ exact.T).max() < 5e-3
