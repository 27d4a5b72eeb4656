"""The Grassmann manifold. A point is (k, d) orthonormal rows; a tangent has the same shape."""

import numpy as np

from facereel.matchers.video_dictionary.subspaces import compute_leading_directions

# A smaller squared cosine is treated as 0: the direction is missing, or has no unique geodesic.
MIN_SQUARED_COSINE = 1e-12
# Widely scattered subspaces have a flat optimum, near which convergence is very slow.
MAX_KARCHER_ITERATIONS = 100


def compute_principal_angles(squared_cosines: np.ndarray) -> np.ndarray:
    """Return the angles, in radians, that have `squared_cosines`."""
    return np.arccos(np.sqrt(np.clip(squared_cosines, 0, 1)))


def compute_log_map(pole: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the tangents, (n, k, d), at `pole` whose geodesics reach `points`, (n, rows, d).

    A point of lower rank, padded with zero rows, maps to the nearest subspace that contains it.
    """
    products = (points @ pole.T).astype(np.float64)
    squared_cosines, axes = np.linalg.eigh(products.mT @ products)
    # angle / (sin * cos), in a form that is exact at an angle of 0.
    sinc = np.sinc(compute_principal_angles(squared_cosines) / np.pi)
    cosines = np.sqrt(squared_cosines.clip(MIN_SQUARED_COSINE))
    gains = (squared_cosines > MIN_SQUARED_COSINE) / (sinc * cosines)
    weights = (axes * gains[:, None]) @ (products @ axes).mT
    tangents = weights.astype(points.dtype) @ points
    tangents -= (weights @ products).astype(pole.dtype) @ pole
    return tangents


def compute_exp_map(pole: np.ndarray, tangent: np.ndarray) -> np.ndarray:
    """Return the end of the geodesic from `pole` along `tangent`."""
    axes, angles, directions = np.linalg.svd(tangent, full_matrices=False)
    return (axes * np.cos(angles)) @ axes.T @ pole + (axes * np.sin(angles)) @ directions


def compute_chordal_mean(points: np.ndarray) -> np.ndarray:
    """Return the subspace that minimises the summed squared sines of its angles to `points`.

    It initialises `compute_karcher_mean`.
    """
    return compute_leading_directions(points.reshape(-1, points.shape[2]), points.shape[1])


def compute_karcher_mean(
    points: np.ndarray, initial_pole: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Karcher mean of `points`, (n, k, d), and their tangents at it.

    The iteration runs from `initial_pole` until the mean tangent is at most `tolerance` radians.
    """
    pole = initial_pole
    tangents = compute_log_map(pole, points)
    for _ in range(MAX_KARCHER_ITERATIONS):
        step = tangents.mean(axis=0)
        if np.linalg.norm(step) <= tolerance:
            break
        pole = compute_exp_map(pole, step)
        tangents = compute_log_map(pole, points)
    return pole, tangents
