from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn.metrics import ndcg_score
from sklearn.metrics.pairwise import additive_chi2_kernel, cosine_distances

from facereel.matchers.rank_aggregation.comparison import (
    compute_list_overlap,
    compute_symmetric_ndcg,
    score,
)
from facereel.matchers.rank_aggregation.dictionary import StillDictionary
from facereel.matchers.rank_aggregation.distances import CosineGallery
from facereel.matchers.rank_aggregation.ksim import (
    compute_discordance,
    compute_ksim,
    compute_union_ksim,
)
from facereel.matchers.rank_aggregation.signatures import signature

ITEM_COUNT = 12
ranked_lists = st.lists(st.integers(0, ITEM_COUNT - 1), min_size=2, max_size=8, unique=True)
seeds = st.integers(0, 2**32 - 1)


def compute_reference_discordance(first, second, sim):
    """Return K(first, Rg(first, second)). Each list is a dict from item to rank."""
    g = {
        i: sum(sim[i, j] * second[j] for j in second) / sum(sim[i, j] for j in second)
        for i in first
    }
    ordered_pairs = [(i, j) for i, j in combinations(first, 2) if first[i] != first[j]]
    costs = [
        0.5 if abs(g[i] - g[j]) < 1e-9 else (g[i] < g[j]) != (first[i] < first[j])
        for i, j in ordered_pairs
    ]
    return np.mean(costs)


def compute_reference_ksim(a, b, sim, use_union):
    def get_ranks(items):
        absent_ranks = dict.fromkeys(a + b, len(items) + 1) if use_union else {}
        return absent_ranks | {item: rank for rank, item in enumerate(items, 1)}

    forward = compute_reference_discordance(get_ranks(a), get_ranks(b), sim)
    backward = compute_reference_discordance(get_ranks(b), get_ranks(a), sim)
    return (forward + backward) / 2


def compute_actual_ksim(a, b, sim, use_union):
    if not use_union:
        return compute_ksim(sim[np.ix_(a, b)])
    blocks = (sim[np.ix_(x, y)] for x, y in [(a, b), (a, a), (b, b)])
    return compute_union_ksim(np.equal.outer(a, b), *blocks)


def make_similarity_matrix(seed):
    half = np.random.default_rng(seed).uniform(0.01, 0.5, (ITEM_COUNT, ITEM_COUNT))
    return np.maximum(half + half.T, np.eye(ITEM_COUNT))


@given(ranked_lists, ranked_lists, seeds, st.booleans())
def test_ksim_is_symmetric_and_matches_equations_2_and_3(a, b, seed, use_union):
    sim = make_similarity_matrix(seed)
    actual = compute_actual_ksim(a, b, sim, use_union)
    assert actual == pytest.approx(compute_reference_ksim(a, b, sim, use_union))
    assert actual == pytest.approx(compute_actual_ksim(b, a, sim, use_union))


@given(st.permutations(range(ITEM_COUNT)), st.permutations(range(ITEM_COUNT)), st.booleans())
def test_identity_similarity_gives_kendalls_tau(a, b, use_union):
    tau = kendalltau(np.argsort(a), np.argsort(b)).statistic
    assert compute_actual_ksim(a, b, np.eye(ITEM_COUNT), use_union) == pytest.approx((1 - tau) / 2)


@given(ranked_lists, ranked_lists, st.booleans())
def test_constant_similarity_ties_every_pair(a, b, use_union):
    assert compute_actual_ksim(a, b, np.full((ITEM_COUNT, ITEM_COUNT), 0.3), use_union) == 0.5


def test_discordance_and_ksim_match_worked_examples():
    assert compute_discordance(np.array([1.0, 3, 2, 2]), 4) == pytest.approx(2.5 / 6)
    assert compute_discordance(np.array([1.0, 3, 2, 0]), 2) == pytest.approx(3 / 5)
    # The first item is nearest to the other list's last, so the only pair is reversed both ways.
    assert compute_ksim(np.array([[0.1, 0.9], [0.9, 0.1]])) == 1


def test_only_union_ksim_distinguishes_disjoint_lists_from_chance():
    a, b = [0, 1, 2], [3, 4, 5]
    assert compute_actual_ksim(a, b, np.eye(ITEM_COUNT), use_union=False) == 0.5
    assert compute_actual_ksim(a, b, np.eye(ITEM_COUNT), use_union=True) == pytest.approx(10.5 / 12)
    assert compute_actual_ksim(a, a, np.eye(ITEM_COUNT), use_union=True) == 0


@pytest.mark.parametrize("comparison", ["ksim", "union_ksim"])
def test_scores_from_features_match_reference(comparison):
    rng = np.random.default_rng(1)
    features = rng.integers(0, 50, (ITEM_COUNT, 20))
    stills = StillDictionary({"features": features})
    distances = -additive_chi2_kernel(features.astype(float))
    sim = np.exp(-distances / (0.5 * np.median(distances[np.triu_indices(ITEM_COUNT, 1)])))
    videos = [signature({"aggregate": rng.permutation(ITEM_COUNT)}, q=6) for _ in range(5)]
    signatures = [video["signature"].tolist() for video in videos]
    expected = [
        1 - compute_reference_ksim(signatures[0], other, sim, comparison == "union_ksim")
        for other in signatures
    ]
    settings = {"comparison": comparison, "similarity": "exponential", "similarity_scale": 0.5}
    np.testing.assert_allclose(
        score(videos[0], videos, stills, distance="chi_square", **settings), expected
    )


@given(st.permutations(range(ITEM_COUNT)), st.permutations(range(ITEM_COUNT)))
def test_baseline_comparisons_match_references(first, second):
    a, b = np.array(first[:5]), np.array(second[:5])
    gains = np.zeros((2, 1, ITEM_COUNT))
    gains[0, 0, a] = gains[1, 0, b] = np.arange(5, 0, -1)
    expected = (ndcg_score(*gains, k=5) + ndcg_score(*gains[::-1], k=5)) / 2
    assert compute_symmetric_ndcg(a, b) == pytest.approx(expected)
    assert compute_list_overlap(a, b) == len(set(a) & set(b)) / 5


def test_cosine_distances_match_scikit_learn():
    rows, queries = np.random.default_rng(0).normal(size=(2, 6, 4))
    rows[0] = 0
    expected = cosine_distances(queries, rows)
    np.testing.assert_allclose(CosineGallery(rows).compute_distances(queries), expected, atol=1e-6)
