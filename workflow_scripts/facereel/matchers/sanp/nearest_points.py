"""Sparse approximated nearest points of two sets, from inner products alone.

A set's rows are its hull's directions U, then its frames X, then its mean m. With p = m + v U,

    minimise |p1 - p2|^2 + coupling (|p1 - a X1|^2 + |p2 - b X2|^2) + l_a |a|_1 + l_b |b|_1.

v1 and v2 have no penalty, so they are eliminated exactly. That leaves a lasso in (a, b), which is
far better conditioned than the full problem.
"""

import numpy as np

from facereel.numerics.compilation import compile_kernel

# Stops the solver if rounding error makes the tolerance unattainable.
MAX_LASSO_ITERATIONS = 20_000

_compile_fast_kernel = compile_kernel(fastmath={"reassoc", "contract"}, error_model="numpy")


@_compile_fast_kernel
def compute_nearest_points_cost(
    first_gram: np.ndarray,
    second_gram: np.ndarray,
    cross_gram: np.ndarray,
    first_rank: int,
    second_rank: int,
    coupling: float,
    sparsity: float,
    tolerance: float,
) -> float:
    """Return the sum of the quadratic terms at the optimum.

    `first_gram`, `second_gram` and `cross_gram` are the Gram matrices within and between the sets,
    whose hulls have `first_rank` and `second_rank` directions. l_a is `sparsity` times
    max |2 `coupling` X1 m1|, and l_b likewise. `tolerance` is that of `_solve_lasso_cost`.
    """
    hull_size = first_rank + second_rank
    second_offset = hull_size + len(first_gram) - 1 - first_rank
    size = len(first_gram) + len(second_gram) - 1
    # `form` is the quadratic form in v1, v2, a, b and the constant 1, which multiplies both means.
    form, penalties = np.zeros((size, size)), np.zeros(size)
    rows = _add_set_terms(form, penalties, first_gram, first_rank, 0, hull_size, coupling)
    columns = _add_set_terms(
        form, penalties, second_gram, second_rank, first_rank, second_offset, coupling
    )
    for i in range(len(first_gram)):
        for j in range(len(second_gram)):
            if not (hull_size <= rows[i] < size - 1 or hull_size <= columns[j] < size - 1):
                form[rows[i], columns[j]] -= cross_gram[i, j]
                form[columns[j], rows[i]] -= cross_gram[i, j]
    # Gaussian elimination of v1 and v2, on the upper triangle.
    for pivot in range(hull_size):
        for i in range(pivot + 1, size):
            _add_scaled(form[i, i:], -form[pivot, i] / form[pivot, pivot], form[pivot, i:])
    reduced = np.empty((size - hull_size, size - hull_size))
    for i in range(size - hull_size):
        penalties[i] = sparsity * penalties[hull_size + i]
        for j in range(i, size - hull_size):
            reduced[i, j] = reduced[j, i] = form[hull_size + i, hull_size + j]
    return _solve_lasso_cost(reduced, penalties, tolerance)


@_compile_fast_kernel
def _add_set_terms(
    form: np.ndarray,
    penalties: np.ndarray,
    gram: np.ndarray,
    rank: int,
    hull_offset: int,
    frame_offset: int,
    coupling: float,
) -> np.ndarray:
    """Add |p|^2 + coupling |p - a X|^2 to `form`, and return each row's variable index.

    The frames' `penalties` are set to max |2 coupling X m|.
    """
    mean_row = len(gram) - 1
    variable_indices = np.empty(len(gram), np.int64)
    for i in range(mean_row):
        variable_indices[i] = hull_offset + i if i < rank else frame_offset + i - rank
    variable_indices[mean_row] = len(form) - 1
    for i in range(len(gram)):
        for j in range(len(gram)):
            if (rank <= i < mean_row) != (rank <= j < mean_row):
                weight = -coupling
            else:
                weight = coupling if rank <= i < mean_row else 1 + coupling
            form[variable_indices[i], variable_indices[j]] += weight * gram[i, j]
    max_penalty = 0.0
    for i in range(rank, mean_row):
        max_penalty = max(max_penalty, abs(2 * coupling * gram[i, mean_row]))
    for i in range(rank, mean_row):
        penalties[variable_indices[i]] = max_penalty
    return variable_indices


@_compile_fast_kernel
def _solve_lasso_cost(form: np.ndarray, penalties: np.ndarray, tolerance: float) -> float:
    """Return w' `form` w at the w that minimises it plus sum(`penalties` |w|). w ends with a 1.

    The solver is accelerated proximal gradient, restarted when the momentum opposes descent. It
    stops when no weight's proximal gradient exceeds `tolerance` times its penalty.
    """
    n = len(form) - 1
    weights = np.zeros(n)
    lookahead = np.zeros(n)
    updates = np.zeros(n)
    curvatures = np.zeros(n)
    half_gradient = np.zeros(n + 1)
    for i in range(n):
        curvatures[i] = 1e-100  # A zero frame would otherwise cause a division by zero.
        for j in range(n):
            curvatures[i] += 2 * abs(form[i, j])
    momentum_steps = 0
    for _ in range(MAX_LASSO_ITERATIONS):
        _multiply_sparse(form, lookahead, half_gradient)
        unconverged_count, gradient_dot_update = 0, 0.0
        for i in range(n):
            target = lookahead[i] * curvatures[i] - 2 * half_gradient[i]
            # Soft thresholding.
            new_weight = (target - min(max(target, -penalties[i]), penalties[i])) / curvatures[i]
            gradient = (lookahead[i] - new_weight) * curvatures[i]
            updates[i] = new_weight - weights[i]
            weights[i] = new_weight
            gradient_dot_update += gradient * updates[i]
            unconverged_count += abs(gradient) > tolerance * penalties[i]
        if not unconverged_count:
            break
        momentum_steps = 0 if gradient_dot_update > 0 else momentum_steps + 1
        for i in range(n):
            lookahead[i] = weights[i] + momentum_steps / (momentum_steps + 3) * updates[i]
    _multiply_sparse(form, weights, half_gradient)
    cost = half_gradient[n]
    for i in range(n):
        cost += weights[i] * half_gradient[i]
    return max(cost, 0.0)


@_compile_fast_kernel
def _multiply_sparse(form: np.ndarray, weights: np.ndarray, product: np.ndarray) -> None:
    """Set `product` to `form` @ (`weights`, 1), skipping the many weights that are zero."""
    for j in range(len(product)):
        product[j] = form[len(weights), j]
    for i in range(len(weights)):
        weight = weights[i]
        if weight != 0:
            for j in range(len(product)):
                product[j] += weight * form[i, j]


@_compile_fast_kernel
def _add_scaled(total: np.ndarray, weight: float, term: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] += weight * term[j]
