"""K-SVD dictionary learning (Aharon, Elad and Bruckstein 2006), for equation 1 of Chen et al.

Every atom is a linear combination of the n samples of dimension d, so there are two forms:

- direct: `rows` holds the samples, (n, d), and an atom is its d values;
- Gram (`is_gram`): `rows` holds the samples' inner products, (n, n), and an atom is its n inner
  products with the samples followed by its n weights on them.

The Gram form is faster, and is used if n <= d. A sample's energy is its squared norm.
"""

import numpy as np

from facereel.matchers.video_dictionary.omp import solve_gram_omp
from facereel.numerics.compilation import compile_kernel

# A residual below this fraction of a sample's energy is indistinguishable from float32 rounding.
MIN_RELATIVE_ENERGY = 1e-4
# A rank-1 fit stops when refitting its coefficients raises their energy by less than this fraction.
CONVERGENCE_TOLERANCE = 1e-3

_compile_fast_kernel = compile_kernel(fastmath={"reassoc", "contract"}, error_model="numpy")


def learn_ksvd_dictionary(
    samples: np.ndarray,
    rng: np.random.Generator,
    *,
    atom_count: int,
    sparsity: int,
    iteration_count: int,
) -> np.ndarray:
    """Return unit atoms, float32 (k, d), that code `samples`, (n, d), with `sparsity` terms.

    K-SVD runs for `iteration_count` iterations from atoms sampled with `rng`. k is the lesser of
    `atom_count` and the numerical rank of the samples, and so 0 if they are all zero.
    """
    return learn_ksvd_with_codes(
        samples, rng, atom_count=atom_count, sparsity=sparsity, iteration_count=iteration_count
    )[0]


def learn_ksvd_with_codes(
    samples: np.ndarray,
    rng: np.random.Generator,
    *,
    atom_count: int,
    sparsity: int,
    iteration_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the atoms of `learn_ksvd_dictionary`, and the codes, (n, k), after the last update."""
    samples = np.ascontiguousarray(samples, np.float32)
    n, d = samples.shape
    is_gram = n <= d
    rows = samples @ samples.T if is_gram else samples.view()
    rows.flags.writeable = False  # Avoids separate compilations for writable and read-only input.
    energies = rows.diagonal().copy() if is_gram else np.vecdot(samples, samples)

    atoms = _initialize_atoms(rows, is_gram, energies, rng.random(min(atom_count, n, d)))
    codes = np.zeros((n, len(atoms)), np.float32)
    for _ in range(iteration_count):
        correlations = atoms[:, :n] if is_gram else atoms @ samples.T
        atom_gram = correlations @ atoms[:, n:].T if is_gram else atoms @ atoms.T
        codes, errors = solve_gram_omp(atom_gram, correlations, energies, sparsity)
        _update_atoms(rows, is_gram, energies, atoms, codes, errors, CONVERGENCE_TOLERANCE)

    dictionary = atoms[:, n:] @ samples if is_gram else atoms
    norms = np.linalg.norm(dictionary, axis=1)
    return dictionary / norms[:, None], codes * norms


@_compile_fast_kernel
def _initialize_atoms(
    rows: np.ndarray, is_gram: bool, energies: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """Return up to one linearly independent sample per uniform variate of `draws`, as atoms.

    Each is drawn in proportion to its energy outside the span of the preceding atoms.
    """
    n, width = rows.shape
    atoms = np.zeros((len(draws), 2 * n if is_gram else width), np.float32)
    # The samples' coordinates on the Gram-Schmidt axis of each atom.
    coordinates = np.zeros((len(draws), n), np.float32)
    residual_energies = energies.copy()
    for j in range(len(draws)):
        total_energy = 0.0
        for i in range(n):
            if residual_energies[i] > MIN_RELATIVE_ENERGY * energies[i]:
                total_energy += residual_energies[i]
        selected = -1
        cumulative_energy = 0.0
        for i in range(n):
            is_independent = residual_energies[i] > MIN_RELATIVE_ENERGY * energies[i]
            if is_independent and cumulative_energy <= draws[j] * total_energy:
                selected = i
                cumulative_energy += residual_energies[i]
        if selected < 0:
            return atoms[:j]
        _set_atom_to_sample(rows, is_gram, energies, selected, atoms[j])
        correlations = _correlate_samples(rows, is_gram, np.arange(n), atoms[j])
        _add_scaled(coordinates[j], np.sqrt(energies[selected]), correlations)
        for earlier in range(j):
            _add_scaled(coordinates[j], -coordinates[earlier, selected], coordinates[earlier])
        residual_norm = np.sqrt(residual_energies[selected])
        for i in range(n):
            coordinates[j, i] /= residual_norm
            residual_energies[i] -= coordinates[j, i] ** 2
    return atoms


@_compile_fast_kernel
def _update_atoms(
    rows: np.ndarray,
    is_gram: bool,
    energies: np.ndarray,
    atoms: np.ndarray,
    codes: np.ndarray,
    errors: np.ndarray,
    tolerance: float,
) -> None:
    """Refit each of `atoms` and its `codes` in turn, in place. `errors` are those from OMP."""
    sample_indices = np.empty(len(rows), np.int64)
    for j in range(len(atoms)):
        count = 0
        for i in range(len(rows)):
            sample_indices[count] = i
            count += codes[i, j] != 0
        if count:
            _fit_rank_one(rows, is_gram, atoms, codes, j, sample_indices[:count], tolerance)
        else:
            _replace_unused_atom(rows, is_gram, energies, errors, atoms[j])


@_compile_fast_kernel
def _fit_rank_one(
    rows: np.ndarray,
    is_gram: bool,
    atoms: np.ndarray,
    codes: np.ndarray,
    j: int,
    sample_indices: np.ndarray,
    tolerance: float,
) -> None:
    """Refit atom `j` and its coefficients by power iteration on E, which is never formed.

    E is the residual, without that atom, of the samples that use it: `sample_indices`. The
    iteration starts from the current coefficients, and each half step is a least-squares fit, so
    the error cannot increase.
    """
    atom_count, sample_count = len(atoms), len(sample_indices)
    other_codes = np.empty((atom_count, sample_count), np.float32)
    for u in range(sample_count):
        for other in range(atom_count):
            other_codes[other, u] = codes[sample_indices[u], other]
    coefficients = other_codes[j].copy()
    other_codes[j] = 0
    while True:
        atom = _combine_samples(rows, is_gram, sample_indices, coefficients, atoms.shape[1])
        for other in range(atom_count):
            _add_scaled(atom, -_dot(other_codes[other], coefficients), atoms[other])
        squared_norm = _dot_atoms(is_gram, atom, atom)
        if not squared_norm > 0:
            return
        previous_energy = squared_norm / _dot(coefficients, coefficients)
        scale = np.float32(1 / np.sqrt(squared_norm))
        for c in range(len(atom)):
            atoms[j, c] = atom[c] * scale

        coefficients = _correlate_samples(rows, is_gram, sample_indices, atoms[j])
        for other in range(atom_count):
            _add_scaled(
                coefficients, -_dot_atoms(is_gram, atoms[j], atoms[other]), other_codes[other]
            )
        for u in range(sample_count):
            codes[sample_indices[u], j] = coefficients[u]
        if not _dot(coefficients, coefficients) > previous_energy * (1 + tolerance):
            return


@_compile_fast_kernel
def _replace_unused_atom(
    rows: np.ndarray, is_gram: bool, energies: np.ndarray, errors: np.ndarray, atom: np.ndarray
) -> None:
    """Set `atom` to the sample with the largest error, unless all `errors` are negligible."""
    worst_index = -1
    for i in range(len(rows)):
        is_significant = errors[i] > MIN_RELATIVE_ENERGY * energies[i]
        if is_significant and (worst_index < 0 or errors[i] > errors[worst_index]):
            worst_index = i
    if worst_index >= 0:
        _set_atom_to_sample(rows, is_gram, energies, worst_index, atom)
        # The next unused atom must select neither this sample nor a duplicate of it.
        correlations = _correlate_samples(rows, is_gram, np.arange(len(rows)), atom)
        for i in range(len(rows)):
            errors[i] = min(errors[i], energies[i] - correlations[i] ** 2)


@_compile_fast_kernel
def _set_atom_to_sample(
    rows: np.ndarray, is_gram: bool, energies: np.ndarray, i: int, atom: np.ndarray
) -> None:
    scale = np.float32(1 / np.sqrt(energies[i]))
    atom[:] = 0
    for c in range(rows.shape[1]):
        atom[c] = scale * rows[i, c]
    if is_gram:
        atom[len(rows) + i] = scale


@_compile_fast_kernel
def _combine_samples(
    rows: np.ndarray, is_gram: bool, indices: np.ndarray, weights: np.ndarray, atom_length: int
) -> np.ndarray:
    """Return the sum of the samples at `indices` times `weights`, represented as an atom."""
    atom = np.zeros(atom_length, np.float32)
    # Four rows at a time, to load and store the sum a quarter as often.
    unrolled_count = len(indices) // 4 * 4
    for u in range(0, unrolled_count, 4):
        i0, i1, i2, i3 = indices[u], indices[u + 1], indices[u + 2], indices[u + 3]
        w0, w1, w2, w3 = weights[u], weights[u + 1], weights[u + 2], weights[u + 3]
        for c in range(rows.shape[1]):
            atom[c] += w0 * rows[i0, c] + w1 * rows[i1, c] + w2 * rows[i2, c] + w3 * rows[i3, c]
    for u in range(unrolled_count, len(indices)):
        for c in range(rows.shape[1]):
            atom[c] += weights[u] * rows[indices[u], c]
    if is_gram:
        for u in range(len(indices)):
            atom[len(rows) + indices[u]] = weights[u]
    return atom


@_compile_fast_kernel
def _correlate_samples(
    rows: np.ndarray, is_gram: bool, indices: np.ndarray, atom: np.ndarray
) -> np.ndarray:
    """Return the inner products of the samples at `indices` with `atom`."""
    products = np.empty(len(indices), np.float32)
    if is_gram:
        for u in range(len(indices)):
            products[u] = atom[indices[u]]
        return products
    # Four rows at a time, and backwards, to begin with those that are still in the CPU cache.
    for u in range(len(indices) - 4, -1, -4):
        i0, i1, i2, i3 = indices[u], indices[u + 1], indices[u + 2], indices[u + 3]
        p0 = p1 = p2 = p3 = np.float32(0)
        for c in range(len(atom)):
            p0 += rows[i0, c] * atom[c]
            p1 += rows[i1, c] * atom[c]
            p2 += rows[i2, c] * atom[c]
            p3 += rows[i3, c] * atom[c]
        products[u], products[u + 1], products[u + 2], products[u + 3] = p0, p1, p2, p3
    for u in range(len(indices) % 4):
        products[u] = _dot(rows[indices[u]], atom)
    return products


@_compile_fast_kernel
def _dot_atoms(is_gram: bool, first: np.ndarray, second: np.ndarray) -> np.float32:
    n = len(first) // 2
    return _dot(first[:n], second[n:]) if is_gram else _dot(first, second)


@_compile_fast_kernel
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for c in range(len(first)):
        total += first[c] * second[c]
    return total


@_compile_fast_kernel
def _add_scaled(total: np.ndarray, weight: np.float32, term: np.ndarray) -> None:
    for c in range(len(total)):
        total[c] += weight * term[c]
