import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.features.templates import Template
from facereel.matchers.video_dictionary.dictionary_learning import video_dictionary
from facereel.matchers.video_dictionary.residuals import (
    compute_frame_residuals,
    compute_mean_residual,
)
from facereel.matchers.video_dictionary.subspaces import compute_leading_directions


def make_augmented_template(rows):
    """Return a template in which each frame has one augmentation: its reversed feature vector."""

    def expand(stored_rows, augmented):
        features = np.stack([stored_rows, stored_rows[:, ::-1]], axis=1)
        return features if augmented else features[:, :1]

    return Template({"features": rows}, expand)


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 3, 130]), st.sampled_from([1, 17]))
def test_residuals_match_equation_3_with_the_pseudo_inverse(seed, frame_count, gallery_count):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(frame_count, 12))
    # A repeated atom makes D'D singular, so the paper's explicit inverse would not exist.
    dictionaries = [
        rng.normal(size=(atom_count, 12))[[0, *range(atom_count)]]
        for atom_count in rng.integers(1, 8, gallery_count)
    ]
    projectors = [atoms.T @ np.linalg.pinv(atoms.T) for atoms in dictionaries]

    def compute_min_residual(row, projector):
        return min(np.linalg.norm(query - projector @ query) for query in (row, row[::-1]))

    expected = [[compute_min_residual(row, projector) for projector in projectors] for row in rows]
    gallery = [{"basis": compute_leading_directions(atoms)} for atoms in dictionaries]
    actual = compute_frame_residuals(make_augmented_template(rows), gallery)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_residuals_match_a_worked_example():
    gallery = [{"basis": np.float32([[1, 0, 0]])}, {"basis": np.empty((0, 3), np.float32)}]
    probe = Template({"features": np.array([[12, 3, 4]])})
    assert compute_frame_residuals(probe, gallery).tolist() == [[5, 13]]


def test_mean_residual_projects_only_onto_the_gallery_half_space():
    video = {"basis": np.eye(3)[:2], "features": np.array([[2.0, 1, 0], [2, -1, 0]])}
    probes = ({"features": np.array([[x, 4, 12]])} for x in (3, -3))
    expected = [12 / 13, np.hypot(3, 12) / 13]
    assert [compute_mean_residual(probe, video) for probe in probes] == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(5, 40), (40, 5)])
def test_leading_directions_match_svd(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    cosines = compute_leading_directions(rows, 3) @ np.linalg.svd(rows)[2][:3].T
    np.testing.assert_allclose(np.abs(cosines), np.eye(3), atol=1e-5)


@pytest.mark.parametrize("learner", ["ksvd", "svd"])
def test_video_dictionary_concatenates_one_dictionary_per_partition(learner):
    rng = np.random.default_rng(0)
    planes = rng.normal(size=(2, 2, 30))
    rows = np.concatenate([rng.normal(size=(20, 2)) @ plane for plane in planes])
    video = Template({"features": rows, "partitions": np.repeat([0, 1], 20)})
    learned = video_dictionary(
        video, rng, learner=learner, atoms=2, sparsity=2, iterations=3, max_samples=10
    )
    atoms = learned["atom_coordinates"] @ learned["basis"]
    assert learned["atom_partitions"].tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(
        atoms[:2] @ np.linalg.pinv(planes[0]) @ planes[0], atoms[:2], atol=1e-4
    )
    assert compute_frame_residuals(video, [learned]).max() < 0.02
