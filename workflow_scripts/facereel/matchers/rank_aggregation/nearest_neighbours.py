"""Exact k-nearest-neighbour search over the rows of a gallery."""

from typing import Protocol

import numpy as np

from facereel.errors import InputError

# Enough queries to amortise a pass over the gallery. Their distances to 38,488 stills take 10 MB.
_QUERIES_PER_BATCH = 64


class Gallery(Protocol):
    """Rows prepared for comparison under one distance metric."""

    def __len__(self) -> int: ...

    def compute_distances(self, queries: np.ndarray) -> np.ndarray:
        """Return the distances of `queries`, (query_count, row_count). Lower is more similar."""


def find_nearest_neighbours(
    gallery: Gallery, queries: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the int32 indices and float32 distances of the `gallery` rows nearest to `queries`.

    Both have shape (query_count, min(`depth`, len(gallery))). Distances ascend, and ties go to the
    lower index.
    """
    if depth < 1:
        raise InputError(f"The depth of a ranked list must be at least 1, not {depth}.")
    depth = min(depth, len(gallery))
    indices = np.empty((len(queries), depth), np.int32)
    distances = np.empty((len(queries), depth), np.float32)
    if depth == 0:
        return indices, distances
    for start in range(0, len(queries), _QUERIES_PER_BATCH):
        batch = queries[start : start + _QUERIES_PER_BATCH]
        for query, row in enumerate(gallery.compute_distances(batch), start):
            indices[query] = _find_smallest_indices(row, depth)
            distances[query] = row[indices[query]]
    return indices, distances


def _find_smallest_indices(values: np.ndarray, count: int) -> np.ndarray:
    # argpartition would choose arbitrarily among values tied at the cutoff.
    candidates = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return candidates[np.argsort(values[candidates], kind="stable")[:count]]
