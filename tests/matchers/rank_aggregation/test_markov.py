import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space

from facereel.matchers.rank_aggregation.dictionary import StillDictionary
from facereel.matchers.rank_aggregation.frame_ranking import ranked_lists
from facereel.matchers.rank_aggregation.markov import (
    PairwiseVoteCounter,
    build_transition_matrix,
    compute_stationary_distribution,
    markov_chain,
    select_states,
)

PAPER_SETTINGS = {
    "distance": "chi_square",
    "gamma": 1.0,
    "epsilon": 0.1,
    "epsilon_rule": "fallback",
    "max_states": 1000,
}
seeds = st.integers(0, 2**32 - 1)
probabilities = st.floats(0, 1)


def compute_majority(distances):
    votes = PairwiseVoteCounter(distances.shape[1])
    votes.add_frames(distances[:1])
    votes.add_frames(distances[1:])
    return votes.compute_majority_matrix()


def build_reference_matrix(lists, sim, gamma, epsilon):
    """Transcribe section 2.3.1 of Bhatt et al., branch by branch, for full ranked `lists`."""
    n = len(sim)
    matrix = np.zeros((n, n))
    for i in range(n):
        for j in range(n):
            if sum(ranking.index(j) < ranking.index(i) for ranking in lists) > len(lists) / 2:
                matrix[i, j] += 1 / n
                continue
            for k in range(n):
                matrix[i, k] += gamma * sim[i, k] / sim[i].sum() / n
                matrix[i, k] += (1 - gamma) * epsilon / n / n
            matrix[i, i] += (1 - gamma) * (1 - epsilon) / n
    return matrix


def make_random_inputs(seed):
    rng = np.random.default_rng(seed)
    frame_count = rng.choice([1, 2, 5, 70])
    state_count = rng.integers(1, 12)
    distances = rng.integers(0, 6, (frame_count, state_count)).astype(np.float32)
    return distances, rng.uniform(0.01, 1, (state_count, state_count))


@given(seeds, probabilities, probabilities)
def test_transition_matrix_matches_section_2_3_1(seed, gamma, epsilon):
    distances, sim = make_random_inputs(seed)
    lists = np.argsort(distances, axis=1, kind="stable").tolist()
    matrix = build_transition_matrix(compute_majority(distances), sim, gamma, epsilon, "fallback")
    np.testing.assert_allclose(
        matrix, build_reference_matrix(lists, sim, gamma, epsilon), atol=1e-12
    )


@given(seeds, st.floats(0.05, 1), st.sampled_from(["fallback", "mixture"]))
def test_power_method_finds_the_null_vector(seed, gamma, rule):
    distances, sim = make_random_inputs(seed)
    matrix = build_transition_matrix(compute_majority(distances), sim, gamma, 0.1, rule)
    np.testing.assert_allclose(matrix.sum(axis=1), 1)
    null_vector = null_space(matrix.T - np.eye(len(matrix)), rcond=1e-9)
    null_vector = null_vector[:, 0] if null_vector.size else np.ones(1)
    np.testing.assert_allclose(
        compute_stationary_distribution(matrix), null_vector / null_vector.sum(), atol=1e-8
    )


@given(seeds)
def test_borda_scores_sum_the_reversed_ranks_of_each_frame(seed):
    distances, _ = make_random_inputs(seed)
    state_count = distances.shape[1]
    frame_scores = state_count - distances.argsort(kind="stable").argsort()
    votes = PairwiseVoteCounter(state_count).add_frames(distances)
    assert votes.compute_borda_scores().tolist() == frame_scores.sum(axis=0).tolist()


def test_two_state_chain_matches_a_worked_example():
    # State 0 always wins. From 0, both draws are rejected, and Sim gives 1 with probability 1/4.
    # From 1, half the draws are accepted, and for the rest Sim gives 0 with probability 1/4.
    majority_matrix = compute_majority(np.array([[1, 2]], np.float32))
    matrix = build_transition_matrix(
        majority_matrix, np.array([[3.0, 1], [1, 3]]), 1, 0.1, "fallback"
    )
    np.testing.assert_allclose(matrix, [[3 / 4, 1 / 4], [5 / 8, 3 / 8]])
    np.testing.assert_allclose(compute_stationary_distribution(matrix), [5 / 7, 2 / 7])


def test_tied_vote_is_not_a_majority():
    assert not compute_majority(np.array([[1, 2], [2, 1]], np.float32)).any()


def test_epsilon_has_an_effect_at_gamma_one_only_under_the_mixture_rule():
    distances, sim = make_random_inputs(3)
    matrices = {
        (rule, epsilon): build_transition_matrix(compute_majority(distances), sim, 1, epsilon, rule)
        for rule in ("fallback", "mixture")
        for epsilon in (0, 0.5)
    }
    np.testing.assert_array_equal(matrices["fallback", 0], matrices["fallback", 0.5])
    np.testing.assert_allclose(
        matrices["mixture", 0.5], (matrices["fallback", 0] + 1 / len(sim)) / 2
    )


def test_identity_similarity_gives_mc4_with_an_absorbing_winner():
    majority_matrix = compute_majority(np.array([[3, 1, 2], [3, 1, 2], [1, 2, 3]], np.float32))
    matrix = build_transition_matrix(majority_matrix, np.eye(3), 1, 0.1, "fallback")
    np.testing.assert_allclose(
        matrix, build_transition_matrix(majority_matrix, np.ones((3, 3)), 0, 0, "fallback")
    )
    np.testing.assert_allclose(compute_stationary_distribution(matrix), [0, 1, 0], atol=1e-8)


def test_states_are_the_union_capped_by_borda_count():
    lists = np.array([[7, 2, 9], [2, 4, 7]])
    assert select_states(lists, 10).tolist() == [2, 4, 7, 9]
    assert select_states(lists, 2).tolist() == [2, 7]


@pytest.mark.parametrize("aggregation", ["mcs4", "mc4", "borda"])
@pytest.mark.parametrize("similarity", ["exponential", "inverse", "identity"])
def test_still_nearest_to_every_frame_ranks_first(similarity, aggregation):
    rng = np.random.default_rng(0)
    stills = StillDictionary({"features": rng.integers(1, 60, (80, 32))})
    video = {"features": stills.features[17] + rng.integers(0, 3, (5, 32))}
    video |= ranked_lists(video, stills, distance="chi_square", list_depth=20)
    chain = markov_chain(
        video,
        stills,
        aggregation=aggregation,
        similarity=similarity,
        similarity_scale=0.25,
        **PAPER_SETTINGS,
    )
    assert chain["aggregate"][0] == 17
    assert set(chain["aggregate"]) == set(video["ranked_lists"].ravel())
    assert chain["stationary"].sum() == pytest.approx(1)
