"""Joint sparse coding in a kernel feature space: the samples of a group use the same atoms."""

import numpy as np

# The penalty parameter and over-relaxation affect only the convergence rate of ADMM. They are
# tuned for a kernel matrix with a unit diagonal.
ADMM_RHO = 1.0
ADMM_RELAXATION = 1.7
MAX_ADMM_ITERATIONS = 2000


def compute_gaussian_kernel(
    first_rows: np.ndarray, second_rows: np.ndarray, width: float
) -> np.ndarray:
    """Return exp(-|x - y|^2 / (2 `width`^2)) for each pair of unit rows, of shape (..., n, m).

    `first_rows` is (..., n, dimension) and `second_rows` is (m, dimension). A zero row is treated
    as orthogonal to every row.
    """
    return np.exp((first_rows @ second_rows.T - 1) / width**2)


def solve_joint_sparse_codes(
    gram: np.ndarray,
    cross_gram: np.ndarray,
    group_labels: np.ndarray,
    penalty: float,
    tolerance: float,
) -> np.ndarray:
    """Return the codes, (atom_count, sample_count), of samples grouped by `group_labels`.

    `gram` is the kernel between atoms, and `cross_gram` that between atoms and samples. For each
    group of n samples, ADMM minimises

        tr(X' gram X) / 2 - tr(cross_gram' X) + penalty sqrt(n) sum_rows |X_row|.

    It stops when the primal and dual residuals are at most `tolerance` times the norm of the codes
    or of the dual variable, whichever is larger.
    """
    membership = (group_labels[:, None] == np.unique(group_labels)).astype(cross_gram.dtype)
    thresholds = penalty * np.sqrt(membership.sum(axis=0)) / ADMM_RHO
    inverse = np.linalg.inv(gram + ADMM_RHO * np.eye(len(gram), dtype=gram.dtype))
    codes, dual = np.zeros_like(cross_gram), np.zeros_like(cross_gram)
    for _ in range(MAX_ADMM_ITERATIONS):
        dense_codes = inverse @ (cross_gram + ADMM_RHO * (codes - dual))
        target = codes + ADMM_RELAXATION * (dense_codes - codes) + dual
        group_norms = np.sqrt(np.square(target) @ membership)
        previous_codes = codes
        # Group soft thresholding.
        codes = target * ((1 - thresholds / group_norms.clip(thresholds)) @ membership.T)
        dual = target - codes
        residual = max(np.linalg.norm(dense_codes - codes), np.linalg.norm(codes - previous_codes))
        if residual <= tolerance * max(np.linalg.norm(codes), np.linalg.norm(dual)):
            break
    return codes


def compute_class_residuals(
    gram: np.ndarray, cross_gram: np.ndarray, codes: np.ndarray, class_labels: np.ndarray
) -> np.ndarray:
    """Return each sample's squared residual on each class's atoms, (class_count, sample_count).

    `class_labels` has each atom's class. `gram`, `cross_gram` and `codes` are those of
    `solve_joint_sparse_codes`.
    """
    within_class_gram = gram * (class_labels[:, None] == class_labels)
    terms = codes * (within_class_gram @ codes - 2 * cross_gram)
    return 1 + (np.unique(class_labels)[:, None] == class_labels) @ terms
