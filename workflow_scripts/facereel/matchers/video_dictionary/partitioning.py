"""Clustering of a video's frames by pose and illumination (Chen et al., section 3.1)."""

import math
from functools import cache

import numpy as np

# Frames whose distances to all others are computed at once.
_FRAMES_PER_BLOCK = 256


def partition_frames(
    features: np.ndarray, rng: np.random.Generator, *, max_partitions: int, iteration_count: int
) -> np.ndarray:
    """Return a partition label, from 0, for each row of `features`, (frame_count, dimension).

    There are min(`max_partitions`, distinct frames) partitions, and none is empty. Each frame is
    assigned to its nearest representative. The initial representatives are far apart, and each of
    `iteration_count` iterations draws a new one with `rng` from every current partition. The result
    is the first assignment with the highest ratio of between-partition to within-partition scatter.
    """
    # Deduplicate, so that rounding cannot separate identical frames. Adding 0 turns -0 into 0.
    index_by_bytes: dict[bytes, int] = {}
    point_indices = np.array(
        [index_by_bytes.setdefault((row + 0).tobytes(), len(index_by_bytes)) for row in features]
    )
    if max_partitions == 1:
        return np.zeros_like(point_indices)
    if len(index_by_bytes) <= max_partitions:
        return point_indices
    _, first_indices, frame_counts = np.unique(point_indices, return_index=True, return_counts=True)
    points = features[first_indices].astype(np.float64)
    points -= points.mean(axis=0)
    squared_norms = np.vecdot(points, points)

    # In a short video the same representatives are drawn repeatedly.
    @cache
    def assign_frames(*representative_indices: int) -> tuple[float, np.ndarray]:
        representatives = list(representative_indices)
        distances = _compute_squared_distances(points, squared_norms, representatives, slice(None))
        labels = distances.argmin(axis=0)
        labels[representatives] = range(max_partitions)
        within_scatter = float(distances.min(axis=0) @ frame_counts)
        between_scatter = max_partitions * float(points[representatives].var(axis=0).sum())
        ratio = between_scatter / within_scatter if within_scatter else math.inf
        return ratio, labels[point_indices]

    representatives = _select_initial_representatives(points, squared_norms, max_partitions)
    best_ratio, best_labels = assign_frames(*representatives)
    labels = best_labels
    for _ in range(iteration_count):
        representatives = [rng.choice(point_indices[labels == i]) for i in range(max_partitions)]
        ratio, labels = assign_frames(*representatives)
        if ratio > best_ratio:
            best_ratio, best_labels = ratio, labels
    return best_labels


def _select_initial_representatives(
    points: np.ndarray, squared_norms: np.ndarray, count: int
) -> list[int]:
    """Select the farthest pair, then each point with the largest product of distances to those."""
    selected = _find_farthest_pair(points, squared_norms)
    while len(selected) < count:
        distances = _compute_squared_distances(points, squared_norms, selected, slice(None))
        log_products = np.log(distances + np.finfo(float).tiny).sum(axis=0)
        log_products[selected] = -np.inf
        selected.append(int(log_products.argmax()))
    return selected


def _find_farthest_pair(points: np.ndarray, squared_norms: np.ndarray) -> list[int]:
    max_distance = 0.0
    pair = [0, 1]
    for start in range(0, len(points), _FRAMES_PER_BLOCK):
        block = slice(start, start + _FRAMES_PER_BLOCK)
        distances = _compute_squared_distances(points, squared_norms, block, slice(start, None))
        distances = np.triu(distances, 1)
        row, column = divmod(int(distances.argmax()), distances.shape[1])
        if distances[row, column] > max_distance:
            max_distance = distances[row, column]
            pair = [start + row, start + column]
    return pair


def _compute_squared_distances(
    points: np.ndarray, squared_norms: np.ndarray, rows: list[int] | slice, columns: slice
) -> np.ndarray:
    products = points[rows] @ points[columns].T
    return np.maximum(squared_norms[rows][:, None] + squared_norms[columns] - 2 * products, 0)
