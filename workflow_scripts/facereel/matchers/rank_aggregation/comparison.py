"""Similarity scores between video signatures (Bhatt et al., section 2.4)."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from facereel.matchers.rank_aggregation.dictionary import StillDictionary
from facereel.matchers.rank_aggregation.distances import DistanceMetric, build_distance_gallery
from facereel.matchers.rank_aggregation.ksim import compute_ksim, compute_union_ksim
from facereel.matchers.rank_aggregation.similarity import SimilarityKind, convert_to_similarity
from facereel.storage.records import Arrays


def compute_list_overlap(first_list: np.ndarray, second_list: np.ndarray) -> float:
    """Return the fraction of the shorter of `first_list` and `second_list` that both contain."""
    return len(np.intersect1d(first_list, second_list)) / min(len(first_list), len(second_list))


def compute_symmetric_ndcg(first_list: np.ndarray, second_list: np.ndarray) -> float:
    """Return the mean nDCG of `first_list` and `second_list`, each with the other as reference.

    Gains fall linearly from the length of the reference list, for its first item, to 1.
    """
    _, first_ranks, second_ranks = np.intersect1d(first_list, second_list, return_indices=True)

    def compute_ndcg(ranks: np.ndarray, reference_ranks: np.ndarray, length: int) -> float:
        ideal_dcg = np.arange(length, 0, -1) @ (1 / np.log2(np.arange(length) + 2))
        return float((length - reference_ranks) @ (1 / np.log2(ranks + 2)) / ideal_dcg)

    forward = compute_ndcg(first_ranks, second_ranks, len(second_list))
    backward = compute_ndcg(second_ranks, first_ranks, len(first_list))
    return (forward + backward) / 2


# Ablations that ignore Sim, the similarity between stills.
BASELINE_COMPARISONS = {"overlap": compute_list_overlap, "ndcg": compute_symmetric_ndcg}


def score(
    probe: Arrays,
    gallery: Sequence[Arrays],
    stills: StillDictionary,
    *,
    distance: DistanceMetric,
    comparison: Literal["ksim", "union_ksim", "overlap", "ndcg"],
    similarity: SimilarityKind,
    similarity_scale: PositiveFloat,
) -> np.ndarray:
    """Return the similarity, in [0, 1], of the signature of `probe` to each one in `gallery`.

    If `comparison` is "ksim", it is one minus equation 3. Sim is the `similarity` function of the
    `distance` between two `stills`, with a scale of `similarity_scale` times their median distance.
    """
    probe_list = probe["signature"]
    gallery_lists = [video["signature"] for video in gallery]
    if comparison in BASELINE_COMPARISONS:
        compare_lists = BASELINE_COMPARISONS[comparison]
        return np.array([compare_lists(probe_list, gallery_list) for gallery_list in gallery_lists])

    scale = similarity_scale * stills.get_median_distance(distance)
    to_similarity = partial(convert_to_similarity, kind=similarity, scale=scale)
    # Signatures overlap, so each distinct still is compared with the probe's stills only once.
    still_indices = np.unique(np.concatenate(gallery_lists))
    probe_stills = build_distance_gallery(stills.features[probe_list], distance)
    distances = probe_stills.compute_distances(stills.features[still_indices])
    distances[still_indices[:, None] == probe_list] = 0
    similarities = to_similarity(distances)
    cross_similarities = (
        similarities[np.searchsorted(still_indices, gallery_list)].T
        for gallery_list in gallery_lists
    )
    if comparison == "ksim":
        return 1 - np.array(list(map(compute_ksim, cross_similarities)))

    probe_similarity = to_similarity(stills.among(probe_list, distance))
    list_distances = [
        compute_union_ksim(
            probe_list[:, None] == gallery_list,
            cross_similarity,
            probe_similarity,
            to_similarity(stills.among(gallery_list, distance)),
        )
        for gallery_list, cross_similarity in zip(gallery_lists, cross_similarities, strict=True)
    ]
    return 1 - np.array(list_distances)
