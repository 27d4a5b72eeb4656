import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from facereel.matchers.video_dictionary import ksvd
from facereel.matchers.video_dictionary.ksvd import learn_ksvd_dictionary, learn_ksvd_with_codes
from facereel.matchers.video_dictionary.omp import compute_omp_codes

parametrize_gram_and_direct = pytest.mark.parametrize(
    ("sample_count", "dimension"), [(90, 120), (150, 40)], ids=["gram", "direct"]
)


def make_sparse_samples(sample_count, dimension, atom_count, sparsity, noise):
    rng = np.random.default_rng(0)
    true_atoms = rng.normal(size=(atom_count, dimension))
    true_atoms /= np.linalg.norm(true_atoms, axis=1, keepdims=True)
    support = rng.permuted(np.tile(np.arange(atom_count) < sparsity, (sample_count, 1)), axis=1)
    codes = rng.normal(size=support.shape) * support
    samples = codes @ true_atoms + noise * rng.normal(size=(sample_count, dimension))
    return true_atoms, samples.astype(np.float32)


def run_ksvd(samples, iteration_count, atom_count=8, sparsity=3, seed=1):
    rng = np.random.default_rng(seed)
    return learn_ksvd_with_codes(
        samples, rng, atom_count=atom_count, sparsity=sparsity, iteration_count=iteration_count
    )


def compute_squared_error(samples, atoms, codes):
    return ((samples - codes.astype(float) @ atoms) ** 2).sum()


def run_reference_iteration(samples, atoms):
    samples, atoms = samples.astype(float), atoms.astype(float)
    codes = orthogonal_mp(atoms.T, samples.T, n_nonzero_coefs=3).T
    codes[abs(codes) < 1e-5] = 0
    for j in range(len(atoms)):
        uses_atom = codes[:, j] != 0
        codes[:, j] = 0
        left, singular_values, right = np.linalg.svd(
            samples[uses_atom] - codes[uses_atom] @ atoms, False
        )
        atoms[j], codes[uses_atom, j] = right[0], singular_values[0] * left[:, 0]
    return atoms, codes


@pytest.mark.parametrize(
    ("sample_count", "dimension"), [(400, 400), (1500, 40)], ids=["gram", "direct"]
)
def test_generating_dictionary_is_recovered(sample_count, dimension):
    true_atoms, samples = make_sparse_samples(
        sample_count, dimension, atom_count=16, sparsity=3, noise=0.002
    )
    atoms = learn_ksvd_dictionary(
        samples, np.random.default_rng(0), atom_count=16, sparsity=3, iteration_count=40
    )
    assert (abs(true_atoms @ atoms.T).max(axis=1) > 0.99).all()


@parametrize_gram_and_direct
@pytest.mark.parametrize("offset", [0, 3], ids=["centred", "correlated"])
def test_atom_update_never_increases_the_error(sample_count, dimension, offset):
    samples = make_sparse_samples(sample_count, dimension, 12, 3, 0.05)[1] + offset
    for iteration_count in range(8):
        previous_atoms, _ = run_ksvd(samples, iteration_count)
        omp_codes = compute_omp_codes(previous_atoms, samples, 3)
        error_before_update = compute_squared_error(samples, previous_atoms, omp_codes)
        atoms, codes = run_ksvd(samples, iteration_count + 1)
        assert compute_squared_error(samples, atoms, codes) <= error_before_update


@parametrize_gram_and_direct
@pytest.mark.filterwarnings("ignore:Orthogonal matching pursuit ended prematurely")
@pytest.mark.parametrize(
    ("convergence_tolerance", "tolerance"), [(ksvd.CONVERGENCE_TOLERANCE, 5e-3), (1e-6, 1e-4)]
)
def test_each_iteration_matches_an_explicit_svd(
    sample_count, dimension, convergence_tolerance, tolerance, monkeypatch
):
    monkeypatch.setattr(ksvd, "CONVERGENCE_TOLERANCE", convergence_tolerance)
    _, samples = make_sparse_samples(sample_count, dimension, 12, 3, 0.05)
    for iteration_count in range(4):
        expected = run_reference_iteration(samples, run_ksvd(samples, iteration_count)[0])
        atoms, codes = run_ksvd(samples, iteration_count + 1)
        error = compute_squared_error(samples, atoms, codes)
        assert error == pytest.approx(compute_squared_error(samples, *expected), tolerance)
        assert abs(np.vecdot(atoms, expected[0])).min() > 1 - 10 * tolerance


@parametrize_gram_and_direct
@pytest.mark.parametrize("rank", [0, 1, 5])
def test_low_rank_with_zero_and_repeated_rows_is_fitted_by_fewer_atoms(
    sample_count, dimension, rank
):
    rng = np.random.default_rng(2)
    samples = rng.normal(size=(sample_count, rank)) @ rng.normal(size=(rank, dimension))
    samples = samples.astype(np.float32)
    samples[::3] = 0
    samples[1::3] = samples[1]
    samples.flags.writeable = False
    atoms, codes = run_ksvd(samples, 10, sparsity=5)
    assert (atoms.shape, atoms.dtype) == ((rank, dimension), np.float32)
    np.testing.assert_allclose(np.linalg.norm(atoms, axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(codes @ atoms, samples, atol=1e-2)


def test_single_sample_becomes_the_only_atom():
    atoms, codes = run_ksvd(np.array([[3, 0, 4]], np.float32), 10)
    np.testing.assert_allclose(atoms, [[0.6, 0, 0.8]], rtol=1e-6)
    np.testing.assert_allclose(codes, [[5]], rtol=1e-6)


def test_unused_atoms_are_replaced_by_distinct_worst_fitted_samples():
    samples = np.array([[1, 0, 0], [0, 2, 0], [0, 0, 3], [0, 0, 3]], np.float32)
    samples.flags.writeable = False
    atoms = np.tile(samples[0], (3, 1))
    codes = np.zeros((4, 3), np.float32)
    codes[0, 0] = 1
    energies = np.float32([1, 4, 9, 9])
    errors = np.float32([0, 4, 9, 9])
    ksvd._update_atoms(samples, False, energies, atoms, codes, errors, ksvd.CONVERGENCE_TOLERANCE)
    np.testing.assert_allclose(atoms, [[1, 0, 0], [0, 0, 1], [0, 1, 0]], rtol=1e-6)


@parametrize_gram_and_direct
def test_seed_determines_the_result(sample_count, dimension):
    _, samples = make_sparse_samples(sample_count, dimension, 12, 3, 0.05)
    first, repeated, reseeded = (run_ksvd(samples, 3, seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, reseeded)
