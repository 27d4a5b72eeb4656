import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from facereel.matchers.video_dictionary.omp import compute_omp_codes, solve_gram_omp


def make_unit_atoms(rng, atom_count, dimension):
    atoms = rng.normal(size=(atom_count, dimension))
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def test_orthogonal_atoms_select_the_largest_terms_and_the_first_of_a_tie():
    samples = np.array([[1.0, -3, 2], [1, 1, 1], [0, 0, 0]])
    assert compute_omp_codes(np.eye(3), samples, 2).tolist() == [[0, -3, 2], [1, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize("sparsity", [1, 4, 9])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_codes_match_scikit_learn(sparsity, dtype, tolerance):
    rng = np.random.default_rng(0)
    atoms = make_unit_atoms(rng, 30, 20)
    samples = rng.normal(size=(70, 20))
    expected = orthogonal_mp(atoms.T, samples.T, n_nonzero_coefs=sparsity).T
    codes = compute_omp_codes(atoms.astype(dtype), samples.astype(dtype), sparsity)
    np.testing.assert_allclose(codes, expected, atol=tolerance)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_exactly_fitted_sample_selects_no_further_atoms(scale):
    atoms = make_unit_atoms(np.random.default_rng(1), 8, 400).astype(np.float32)
    codes = compute_omp_codes(atoms, scale * atoms, 4)
    assert np.count_nonzero(codes) == 8
    np.testing.assert_allclose(codes, scale * np.eye(8), rtol=1e-5)


def test_dependent_atoms_give_the_projection_on_their_span():
    rng = np.random.default_rng(2)
    plane = np.linalg.qr(rng.normal(size=(30, 2)))[0].T
    atoms = np.tile(make_unit_atoms(rng, 4, 2) @ plane, (2, 1)).astype(np.float32)
    samples = rng.normal(size=(50, 30)).astype(np.float32)
    codes = compute_omp_codes(atoms, samples, 20)
    assert np.count_nonzero(codes, axis=1).max() == 2
    np.testing.assert_allclose(codes @ atoms, samples @ plane.T @ plane, atol=1e-4)


def test_errors_are_squared_residual_norms():
    rng = np.random.default_rng(3)
    atoms = make_unit_atoms(rng, 9, 12)
    samples = rng.normal(size=(20, 12))
    codes, errors = solve_gram_omp(atoms @ atoms.T, atoms @ samples.T, (samples**2).sum(axis=1), 3)
    np.testing.assert_allclose(errors, ((samples - codes @ atoms) ** 2).sum(axis=1))
