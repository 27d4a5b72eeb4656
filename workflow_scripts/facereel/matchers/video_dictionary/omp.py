"""Orthogonal matching pursuit (OMP): sparse codes of many samples in one dictionary."""

import numpy as np

from facereel.numerics.compilation import compile_kernel


def compute_omp_codes(dictionary: np.ndarray, samples: np.ndarray, sparsity: int) -> np.ndarray:
    """Return the codes, (n, k), of `samples`, (n, d), in the unit atoms of `dictionary`, (k, d).

    Each of up to `sparsity` steps adds the atom most correlated with the residual (the first, on a
    tie) and refits. A sample stops early if it is fitted, or if that atom depends linearly on those
    already selected. The precision is the wider of the inputs', and at least float32.
    """
    dictionary = np.asarray(dictionary, np.result_type(dictionary, samples, np.float32))
    samples = np.asarray(samples, dictionary.dtype)
    codes, _ = solve_gram_omp(
        dictionary @ dictionary.T, dictionary @ samples.T, np.vecdot(samples, samples), sparsity
    )
    return codes


def solve_gram_omp(
    atom_gram: np.ndarray, correlations: np.ndarray, energies: np.ndarray, sparsity: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run OMP on inner products, and return the codes, (n, k), and squared residual norms, (n,).

    `atom_gram` is atom by atom, (k, k), `correlations` is atom by sample, (k, n), and `energies`
    has each sample's squared norm, (n,). A code has at most `sparsity` non-zeros.
    """
    tolerance = 100 * np.finfo(correlations.dtype).eps
    step_count = min(sparsity, len(atom_gram))
    return _run_omp(atom_gram, correlations.copy(), energies, step_count, tolerance)


@compile_kernel(error_model="numpy")
def _run_omp(
    atom_gram: np.ndarray,
    correlations: np.ndarray,
    energies: np.ndarray,
    step_count: int,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Run Gram-Schmidt OMP. All samples advance together, so that the inner loops vectorise.

    `correlations` is updated in place to the atoms' correlations with the residuals.
    """
    k, n = correlations.shape
    dtype = correlations.dtype
    selected_atoms = np.zeros((step_count, n), np.uint32)
    # Step t gives each sample a unit axis: its new atom, orthogonalised against the earlier axes.
    atom_coordinates = np.empty((step_count, k, n), dtype)
    selected_coordinates = np.empty((step_count, step_count, n), dtype)
    inverse_norms = np.zeros((step_count, n), dtype)
    coefficients = np.zeros((step_count, n), dtype)
    errors = energies.copy()

    for t in range(step_count):
        best_atoms = selected_atoms[t]
        max_magnitudes = np.zeros(n, dtype)
        for atom in range(k):
            for i in range(n):
                magnitude = abs(correlations[atom, i])
                # A branch-free argmax, since `atom` only increases.
                is_larger = magnitude > max_magnitudes[i]
                best_atoms[i] = max(best_atoms[i], np.uint32(atom * is_larger))
                max_magnitudes[i] = max(max_magnitudes[i], magnitude)
        for i in range(n):
            orthogonal_energy = atom_gram[best_atoms[i], best_atoms[i]]
            for s in range(t):
                coordinate = atom_coordinates[s, best_atoms[i], i]
                selected_coordinates[t, s, i] = coordinate
                orthogonal_energy -= coordinate * coordinate
            has_residual = max_magnitudes[i] ** 2 > tolerance**2 * energies[i]
            if orthogonal_energy > tolerance and has_residual:
                inverse_norms[t, i] = np.float32(1) / np.sqrt(orthogonal_energy)
                coefficients[t, i] = correlations[best_atoms[i], i] * inverse_norms[t, i]
                errors[i] -= coefficients[t, i] ** 2
        if t == step_count - 1:
            break
        for atom in range(k):
            coordinates = atom_coordinates[t, atom]
            for i in range(n):
                coordinates[i] = atom_gram[atom, best_atoms[i]]
            for s in range(t):
                for i in range(n):
                    coordinates[i] -= selected_coordinates[t, s, i] * atom_coordinates[s, atom, i]
            for i in range(n):
                coordinates[i] *= inverse_norms[t, i]
                correlations[atom, i] -= coefficients[t, i] * coordinates[i]

    # Back-substitution turns coordinates on the axes into coefficients of the atoms.
    codes = np.zeros((n, k), dtype)
    for t in range(step_count - 1, -1, -1):
        for i in range(n):
            coefficients[t, i] *= inverse_norms[t, i]
            codes[i, selected_atoms[t, i]] += coefficients[t, i]
        for s in range(t):
            for i in range(n):
                coefficients[s, i] -= selected_coordinates[t, s, i] * coefficients[t, i]
    return codes, errors
