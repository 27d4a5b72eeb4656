"""Kendall tau similarity distance between two ranked lists (Bhatt et al., section 2.4).

Lists are best first, and ranks start at 1. Distances are in [0, 1], and lower is more similar.
Sim is the similarity between two items.
"""

import numpy as np

from facereel.numerics.compilation import compile_kernel

# Positions within this many ranks are tied. They are weighted means, and so have rounding error.
TIE_TOLERANCE = 1e-9


@compile_kernel()
def compute_discordance(positions: np.ndarray, ranked_count: int) -> float:
    """Return K of equation 3: the fraction of ordered pairs that `positions` reverses.

    The first `ranked_count` items are in order. The rest follow them, and are unordered among
    themselves. A tie counts as half a discordant pair.
    """
    half_count, pair_count = 0, 0
    for i in range(ranked_count):
        low, high = positions[i] - TIE_TOLERANCE, positions[i] + TIE_TOLERANCE
        later_positions = positions[i + 1 :]
        for j in range(len(later_positions)):
            half_count += int(later_positions[j] < low) + int(later_positions[j] <= high)
        pair_count += len(later_positions)
    return half_count / (2 * pair_count) if pair_count else 0.5


def compute_aggregate_positions(similarity_matrix: np.ndarray) -> np.ndarray:
    """Return the aggregate similarity position (equation 2) of each item in a ranked list.

    `similarity_matrix` has a row per item, and a column per list entry. An item whose similarities
    are all zero is positioned after the end of the list.
    """
    item_count, list_length = similarity_matrix.shape
    weight_sums = similarity_matrix.sum(axis=1)
    weighted_ranks = similarity_matrix @ np.arange(1.0, list_length + 1)
    positions = np.full(item_count, list_length + 1.0)
    return np.divide(weighted_ranks, weight_sums, out=positions, where=weight_sums > 0)


def compute_ksim(cross_similarity: np.ndarray) -> float:
    """Return Ksim (equation 3).

    `cross_similarity` is Sim between the first list's items (rows) and the second's (columns).
    """
    first_length, second_length = cross_similarity.shape
    forward = compute_discordance(compute_aggregate_positions(cross_similarity), first_length)
    backward = compute_discordance(compute_aggregate_positions(cross_similarity.T), second_length)
    return (forward + backward) / 2


def _compute_union_discordance(
    is_same_item: np.ndarray,
    cross_similarity: np.ndarray,
    first_similarity: np.ndarray,
    second_similarity: np.ndarray,
) -> float:
    """Return K between the first list and the union's aggregate positions in the second."""
    first_length, second_length = is_same_item.shape
    ranks = np.arange(1.0, second_length + 1)
    is_only_in_second = ~is_same_item.any(axis=0)
    # Each item of the union has one row (rank in the second list, 1), so that a product with Sim
    # gives the numerator and the denominator of equation 2.
    first_terms = np.ones((first_length, 2))
    first_terms[:, 0] = np.where(
        is_same_item.any(axis=1), ranks[is_same_item.argmax(axis=1)], second_length + 1
    )
    second_terms = np.column_stack([ranks * is_only_in_second, is_only_in_second])
    first_sums = first_similarity @ first_terms + cross_similarity @ second_terms
    second_sums = cross_similarity.T @ first_terms + second_similarity @ second_terms
    sums = np.concatenate([first_sums, second_sums[is_only_in_second]])
    return compute_discordance(sums[:, 0] / sums[:, 1], first_length)


def compute_union_ksim(
    is_same_item: np.ndarray,
    cross_similarity: np.ndarray,
    first_similarity: np.ndarray,
    second_similarity: np.ndarray,
) -> float:
    """Return Ksim with both lists extended to their union, so that it measures overlap and order.

    An absent item has rank q + 1, equation 2 sums over the union, and K counts the pairs that the
    unextended list orders. `is_same_item` and `cross_similarity` compare the first list's items
    (rows) with the second's. `first_similarity` and `second_similarity` are Sim within each list.
    """
    forward = _compute_union_discordance(
        is_same_item, cross_similarity, first_similarity, second_similarity
    )
    backward = _compute_union_discordance(
        is_same_item.T, cross_similarity.T, second_similarity, first_similarity
    )
    return (forward + backward) / 2
