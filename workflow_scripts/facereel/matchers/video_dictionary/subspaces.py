"""Orthonormal bases of sets of vectors."""

import numpy as np

# A singular value below this fraction of the largest is float32 rounding error.
RANK_TOLERANCE = 1e-5


def compute_leading_directions(rows: np.ndarray, max_count: int | None = None) -> np.ndarray:
    """Return up to `max_count` leading right singular vectors of `rows`, as float32 rows.

    They are computed from the smaller Gram matrix in float64, which is much faster than an SVD.
    """
    matrix = rows.astype(np.float64)
    is_wide = len(matrix) <= matrix.shape[1]
    eigenvalues, eigenvectors = np.linalg.eigh(matrix @ matrix.T if is_wide else matrix.T @ matrix)
    is_significant = eigenvalues > RANK_TOLERANCE**2 * eigenvalues.max(initial=0)
    leading_indices = np.flatnonzero(is_significant)[::-1][:max_count]
    directions = eigenvectors[:, leading_indices].T
    if is_wide:
        directions = directions @ matrix / np.sqrt(eigenvalues[leading_indices, None])
    return np.ascontiguousarray(directions, np.float32)
