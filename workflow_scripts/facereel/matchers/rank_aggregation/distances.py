"""Distance metrics for ranking stills. Chi-square needs Numba, so it is imported lazily."""

from typing import Literal

import numpy as np

from facereel.matchers.rank_aggregation.nearest_neighbours import Gallery
from facereel.numerics.normalization import normalize_l2

DistanceMetric = Literal["chi_square", "cosine"]

# Galleries of up to this many rows use float64, so that rounding, which depends on the other rows
# of a matrix product, cannot change a rank.
MAX_FLOAT64_ROWS = 2048


class CosineGallery:
    """The rows of `features`, L2-normalised once for cosine distances."""

    def __init__(self, features: np.ndarray) -> None:
        dtype = np.float64 if len(features) <= MAX_FLOAT64_ROWS else np.float32
        self._rows = normalize_l2(np.asarray(features, dtype))

    def __len__(self) -> int:
        return len(self._rows)

    def compute_distances(self, queries: np.ndarray) -> np.ndarray:
        """Return one minus the cosines of `queries`, float32 of shape (query_count, row_count)."""
        cosines = normalize_l2(queries.astype(self._rows.dtype)) @ self._rows.T
        return np.maximum(1 - cosines, 0).astype(np.float32, copy=False)


def build_distance_gallery(features: np.ndarray, distance: DistanceMetric) -> Gallery:
    """Return the rows of `features`, prepared for the metric `distance`."""
    if distance == "cosine":
        return CosineGallery(features)
    from facereel.matchers.rank_aggregation.chi_square import ChiSquareGallery

    return ChiSquareGallery(features)


def should_use_lower_bound_filter(distance: DistanceMetric, query_count: int) -> bool:
    """Return whether the lower-bound filter is faster for `distance` and `query_count` queries."""
    if distance == "cosine":
        return False
    from facereel.matchers.rank_aggregation.lower_bound_filter import is_filter_faster

    return is_filter_faster(query_count)


def build_lower_bound_filter(features: np.ndarray, depth: int) -> Gallery | None:
    """Return a filter for the `depth` nearest rows of `features`, or None if it is unsupported."""
    from facereel.matchers.rank_aggregation.lower_bound_filter import (
        LowerBoundFilter,
        is_filter_supported,
    )

    return LowerBoundFilter(features, depth) if is_filter_supported(features) else None


def compute_pairwise_distances(features: np.ndarray, distance: DistanceMetric) -> np.ndarray:
    """Return the `distance` matrix between the rows of `features`, with a zero diagonal."""
    if distance == "chi_square":
        from facereel.matchers.rank_aggregation.chi_square import compute_pairwise_chi_square

        return compute_pairwise_chi_square(features)
    distances = CosineGallery(features).compute_distances(features)
    np.fill_diagonal(distances, 0)
    return distances
