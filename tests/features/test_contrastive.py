import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from facereel.errors import InputError
from facereel.features.projections.contrastive import fit, project
from facereel.features.projections.contrastive_training import (
    INVERSE_TEMPERATURE,
    compute_contrastive_gradient,
    sample_training_batch,
)
from facereel.features.projections.subject_sampling import (
    group_indices_by_subject,
    sample_across_subjects,
)

SETTINGS = {"region_components": 8, "components": 6, "shrinkage": 1, "steps": 60, "max_videos": 999}
REGIONS = np.arange(24) % 3


def make_dataset(subject_count, videos_per_subject=3, seed=0):
    """Return rows and their subjects. The first 6 features discriminate; the rest are noisier."""
    rng = np.random.default_rng(seed)
    subjects = np.arange(subject_count).repeat(videos_per_subject)
    rows = rng.normal(0, [0.5] * 6 + [2] * 18, (len(subjects), 24))
    rows[:, :6] += rng.normal(size=(subject_count, 6))[subjects]
    rows[:, 6:] += rng.normal(size=(subject_count, 18))[subjects]
    return rows.astype(np.float32), subjects


def fit_model(rows, subjects, regions=REGIONS, **overrides):
    training = [{"features": row[None]} for row in rows]
    return fit(training, subjects, regions, np.random.default_rng(0), **SETTINGS | overrides)


def compute_auc(points, subjects):
    pairs = np.triu_indices(len(subjects), 1)
    return roc_auc_score((subjects[:, None] == subjects)[pairs], (points @ points.T)[pairs])


def test_gradient_matches_finite_difference_of_cross_entropy():
    rng = np.random.default_rng(0)
    batch = rng.normal(size=(8, 5))
    basis, direction = rng.normal(size=(2, 5, 4))

    def compute_loss(basis):
        embeddings = normalize(batch @ basis)
        logits = INVERSE_TEMPERATURE * embeddings[:6] @ embeddings.T
        logits = np.where(np.eye(6, 8), -np.inf, logits)
        return -log_softmax(logits, axis=1)[range(6), [3, 4, 5, 0, 1, 2]].mean()

    step = 1e-6 * direction
    expected = (compute_loss(basis + step) - compute_loss(basis - step)) / 2e-6
    gradient = compute_contrastive_gradient(batch, basis, 3)
    assert np.sum(gradient * direction) == pytest.approx(expected, rel=1e-5)


def test_batch_has_distinct_subjects_and_pairs_of_distinct_videos():
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.arange(2000).repeat(rng.integers(1, 4, 2000)))
    order, offsets, counts = group_indices_by_subject(subjects)
    indices, pair_count = sample_training_batch(offsets, counts, rng)
    first, second, singletons = np.split(subjects[order[indices]], [pair_count, 2 * pair_count])
    assert len(set(indices)) == len(indices) == 3 * 512
    assert np.array_equal(first, second)
    assert len({*first, *singletons}) == 2 * 512


def test_training_improves_auc_on_unseen_subjects():
    training = make_dataset(200)
    rows, subjects = make_dataset(100, seed=1)
    unprojected_auc = compute_auc(normalize(rows), subjects)
    initial_auc = compute_auc(project(rows, fit_model(*training, steps=1)), subjects)
    trained_auc = compute_auc(project(rows, fit_model(*training, steps=60)), subjects)
    assert trained_auc > max(initial_auc, unprojected_auc) + 0.02


@pytest.mark.parametrize("overrides", [{"steps": 0}, {"components": 21}])
def test_fallback_whitens_the_concatenated_normalised_regions(overrides):
    rows, subjects = make_dataset(20)
    probes, _ = make_dataset(10, seed=1)

    def whiten(training_points, probe_points):
        deviations = training_points - training_points.reshape(20, 3, -1).mean(axis=1)[subjects]
        scatter = deviations.T @ deviations
        regularised = scatter + np.eye(len(scatter)) * scatter.diagonal().mean()
        root = np.linalg.cholesky(np.linalg.inv(regularised))
        return normalize(training_points @ root), normalize(probe_points @ root)

    mean = rows.mean(axis=0)
    regions = [whiten((rows - mean)[:, i::3], (probes - mean)[:, i::3]) for i in range(3)]
    training_regions, probe_regions = zip(*regions, strict=True)
    _, expected = whiten(np.hstack(training_regions), np.hstack(probe_regions))
    actual = project(probes, fit_model(rows, subjects, **overrides))
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=0.02)


def test_occluded_region_does_not_dominate_the_others():
    training = make_dataset(20)
    rows, _ = make_dataset(30, seed=1)
    occluded = rows + 100 * (REGIONS == 0)

    def compute_mean_cosine(regions):
        model = fit_model(*training, regions, steps=0)
        return np.sum(project(rows, model) * project(occluded, model), axis=1).mean()

    assert compute_mean_cosine(REGIONS) > 0.5
    assert compute_mean_cosine(None) < 0.2


@pytest.mark.parametrize("subject_count", [2, 20])
def test_region_with_zero_training_variance_is_ignored(subject_count):
    rows, subjects = make_dataset(subject_count)
    model = fit_model(rows * (REGIONS > 0), subjects)
    probes, _ = make_dataset(3, seed=1)
    assert np.array_equal(project(probes, model), project(probes * (REGIONS > 0), model))
    assert np.linalg.norm(project(probes, model), axis=1) == pytest.approx(1, abs=1e-5)


def test_one_video_per_subject_is_rejected():
    with pytest.raises(InputError, match="No training subject has two"):
        fit_model(*make_dataset(30, videos_per_subject=1))


def test_cohort_sample_covers_as_many_subjects_as_possible():
    subjects = np.array([0] * 50 + [1, 2, 2, 3])
    assert subjects[sample_across_subjects(subjects, 2)].tolist() == [1, 3]
    assert subjects[sample_across_subjects(subjects, 6)].tolist() == [0, 1, 2, 3, 0, 2]
