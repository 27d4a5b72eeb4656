import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from sklearn.linear_model import MultiTaskLasso

from facereel.features import pixels
from facereel.features.templates import Template
from facereel.matchers.ksrv import matcher as ksrv
from facereel.matchers.ksrv.joint_coding import compute_class_residuals, solve_joint_sparse_codes
from facereel.matchers.pm import matcher as pm
from facereel.matchers.pm.video_subspaces import subspace
from facereel.matchers.sanp import matcher as sanp
from facereel.matchers.wgcp import matcher as wgcp
from facereel.matchers.wgcp.grassmann import (
    compute_chordal_mean,
    compute_exp_map,
    compute_karcher_mean,
    compute_log_map,
)


def build_template(features, step, **settings):
    arrays = {"features": features, "partitions": np.arange(len(features)) % 2}
    arrays |= step(Template(arrays), **settings)
    if "subspace" in arrays:
        arrays |= wgcp.fingerprint(Template(arrays))
    return Template(arrays)


@pytest.mark.parametrize("frame_count", [1, 2, 4])
def test_subspace_scores_match_scipy_principal_angles(frame_count):
    rng = np.random.default_rng(0)
    a, b = (
        build_template(rng.normal(size=(n, 12)), subspace, dimensions=4) for n in (frame_count, 9)
    )
    angles = subspace_angles(a["subspace"][:frame_count].T, b["subspace"][:frame_count].T)
    assert pm.score(a, [b]) == pytest.approx(-np.mean(np.sin(angles) ** 2), abs=1e-5)
    assert wgcp.score(b, [a]) == pytest.approx(-np.mean(angles**2), abs=1e-4)


def test_augmentations_complete_the_subspace_of_a_single_frame():
    rows = np.random.default_rng(0).integers(256, size=(1, 64), dtype=np.uint8)
    settings = {"size": 8, "shifts": [1, 2], "angles": [5], "normalise": "unit"}
    video = Template({"features": rows}, lambda *arguments: pixels.expand(*arguments, **settings))
    basis = subspace(video, dimensions=10)["subspace"]
    assert basis @ basis.T == pytest.approx(np.eye(10), abs=1e-5)
    assert abs(basis[0]) == pytest.approx(rows[0] / np.linalg.norm(rows), abs=1e-5)


def test_log_map_inverts_exp_map_and_karcher_mean_recovers_the_pole():
    rng = np.random.default_rng(0)
    pole = np.linalg.qr(rng.normal(size=(12, 3)))[0].T
    tangents = 0.2 * rng.normal(size=(6, 3, 12)) @ (np.eye(12) - pole.T @ pole)
    tangents -= tangents.mean(axis=0)
    points = np.array([compute_exp_map(pole, tangent) for tangent in tangents])
    assert compute_log_map(pole, points[:, ::-1]) == pytest.approx(tangents)
    mean, _ = compute_karcher_mean(points, compute_chordal_mean(points), 1e-6)
    assert subspace_angles(mean.T, pole.T).max() < 1e-4


def test_sanp_matches_a_general_purpose_solver():
    rng = np.random.default_rng(0)
    frame_sets = [rng.normal(size=(frame_count, 15)) + 1 for frame_count in (4, 6)]
    videos = [build_template(x, sanp.affine_hull, frames=9, variance=0.8) for x in frame_sets]
    hulls = [video["hull"][: video["hull_rank"]] for video in videos]
    total_rank = sum(map(len, hulls))
    penalties = np.concatenate(
        [[0.06 * abs(x @ x.mean(axis=0)).max()] * len(x) for x in frame_sets]
    )

    # `w` holds the hull coordinates, then the positive and the negative parts of the 10 codes.
    def compute_quadratic_cost(w):
        coordinates = np.split(w[:total_rank], [len(hulls[0])])
        codes = np.split(w[total_rank:-10] - w[-10:], [4])
        points = [frame_sets[i].mean(axis=0) + coordinates[i] @ hulls[i] for i in (0, 1)]
        coding_error = sum(np.sum((points[i] - codes[i] @ frame_sets[i]) ** 2) for i in (0, 1))
        return np.sum((points[0] - points[1]) ** 2) + 0.3 * coding_error

    solution = minimize(
        lambda w: compute_quadratic_cost(w) + np.tile(penalties, 2) @ w[total_rank:],
        np.zeros(total_rank + 20),
        bounds=[(None, None)] * total_rank + [(0, None)] * 20,
        tol=1e-13,
    )
    expected = -total_rank * compute_quadratic_cost(solution.x)
    for probe, reference in (videos, videos[::-1]):
        actual = sanp.score(probe, [reference], coupling=0.3, sparsity=0.1, tolerance=1e-7)
        assert actual == pytest.approx(expected, rel=1e-4)


def test_joint_codes_match_multi_task_lasso():
    rows = np.random.default_rng(0).normal(size=(17, 20))
    atoms, samples = np.split(rows / np.linalg.norm(rows, axis=1, keepdims=True), [12])
    groups = np.array([0, 1, 0, 1, 1])
    classes = np.arange(12) % 3
    gram, cross_gram = atoms @ atoms.T, atoms @ samples.T
    codes = solve_joint_sparse_codes(gram, cross_gram, groups, 0.15, 1e-9)
    for mask in (groups == 0, groups == 1):
        lasso = MultiTaskLasso(0.15 * mask.sum() ** 0.5 / 20, fit_intercept=False, tol=1e-12)
        expected = lasso.fit(atoms.T, samples[mask].T).coef_.T
        assert codes[:, mask] == pytest.approx(expected, abs=1e-6)
    residuals = samples - codes[classes == 1].T @ atoms[classes == 1]
    class_residuals = compute_class_residuals(gram, cross_gram, codes, classes)
    assert class_residuals[1] == pytest.approx((residuals**2).sum(axis=1))


@pytest.mark.parametrize("shortlist", [None, 3])
def test_matchers_rank_the_mate_first_despite_degenerate_videos(shortlist):
    rng = np.random.default_rng(0)
    faces = rng.normal(size=(3, 4, 30))
    subjects = np.array([0, 0, 1, 2, 2, 3, 4])
    videos = [faces[subject] + 0.1 * rng.normal(size=(4, 30)) for subject in (1, *subjects[:5])]
    videos += [np.zeros((2, 30)), np.ones((1, 30), np.uint8)]
    mate_index = 2

    def build_templates(step, **settings):
        return [build_template(frames, step, **settings) for frames in videos]

    probe, *gallery = build_templates(subspace, dimensions=4)
    assert wgcp.rank(probe, gallery, subjects, None, tolerance=0.01).argmax() == mate_index

    probe, *gallery = build_templates(ksrv.sub_dictionaries, atoms=2, width=0.7)
    scores = ksrv.score(probe, gallery, width=0.7)
    settings = {"width": 0.7, "penalty": 0.01, "tolerance": 1e-3, "shortlist": shortlist}
    ranking_scores = ksrv.rank(probe, gallery, subjects, scores, **settings)
    assert scores.argmax() == ranking_scores.argmax() == mate_index

    probe, *gallery = build_templates(sanp.affine_hull, frames=9, variance=1)
    scores = sanp.score(probe, gallery, coupling=0.01, sparsity=0.1, tolerance=1e-3)
    assert scores.argmax() == mate_index
