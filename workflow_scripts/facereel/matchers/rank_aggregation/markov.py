"""MCS4: Markov chain aggregation of the frames' ranked lists (Bhatt et al., section 2.3)."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from facereel.matchers.rank_aggregation.dictionary import StillDictionary
from facereel.matchers.rank_aggregation.distances import (
    DistanceMetric,
    build_distance_gallery,
    compute_pairwise_distances,
)
from facereel.matchers.rank_aggregation.similarity import SimilarityKind, convert_to_similarity
from facereel.numerics.compilation import compile_kernel
from facereel.storage.records import Arrays

Probability = Annotated[float, Field(ge=0, le=1)]
EpsilonRule = Literal["fallback", "mixture"]

# The power method stops when the L1 norm of an update is below this.
POWER_METHOD_TOLERANCE = 1e-10
MAX_ITERATIONS = 100_000
FRAMES_PER_CACHE_BLOCK = 64
FRAMES_PER_BATCH = 1024


def select_states(ranked_lists: np.ndarray, max_states: int) -> np.ndarray:
    """Return the sorted union of `ranked_lists`, (frame_count, depth): the states of the chain.

    If it exceeds `max_states`, only the stills with the highest Borda counts are returned.
    """
    points = np.tile(np.arange(ranked_lists.shape[1], 0, -1), len(ranked_lists))
    borda_counts = np.bincount(ranked_lists.ravel(), points)
    state_count = min(max_states, np.count_nonzero(borda_counts))
    return np.sort(np.argsort(-borda_counts, kind="stable")[:state_count])


@compile_kernel()
def _count_pairwise_wins(distances: np.ndarray, wins: np.ndarray) -> None:
    """Add to wins[i, j], for i < j, the number of frames that are nearer to state j than to i."""
    frame_count, state_count = distances.shape
    for start in range(0, frame_count, FRAMES_PER_CACHE_BLOCK):
        for i in range(state_count):
            counts = wins[i, i + 1 :]
            for frame in range(start, min(start + FRAMES_PER_CACHE_BLOCK, frame_count)):
                distance, later_distances = distances[frame, i], distances[frame, i + 1 :]
                for j in range(len(later_distances)):
                    counts[j] += np.int32(later_distances[j] < distance)


class PairwiseVoteCounter:
    """Counts, for each pair of `state_count` states, the frames that rank one above the other."""

    def __init__(self, state_count: int) -> None:
        self._wins = np.zeros((state_count, state_count), np.int32)
        self._frame_count = 0
        self.total_distance = np.zeros(state_count)

    def add_frames(self, distances: np.ndarray) -> Self:
        """Count the votes in `distances`, (frame_count, state_count). Ties rank by state index."""
        _count_pairwise_wins(distances, self._wins)
        self._frame_count += len(distances)
        self.total_distance += distances.sum(axis=0, dtype=np.float64)
        return self

    def compute_majority_matrix(self) -> np.ndarray:
        """Return a matrix whose [i, j] is whether over half of the frames rank state j above i."""
        later_wins = self._wins > self._frame_count // 2
        earlier_wins = np.triu(self._wins < (self._frame_count + 1) // 2, 1)
        return later_wins | earlier_wins.T

    def compute_borda_scores(self) -> np.ndarray:
        """Return each state's Borda count: per frame, 1 plus the number of states ranked below."""
        # The counts if every frame ranked the states by index, which `_wins` then corrects.
        index_order_scores = self._frame_count * np.arange(len(self._wins), 0, -1)
        return self._wins.sum(axis=0) + index_order_scores - self._wins.sum(axis=1)


def build_transition_matrix(
    majority_matrix: np.ndarray,
    similarity_matrix: np.ndarray,
    gamma: float,
    epsilon: float,
    epsilon_rule: EpsilonRule,
) -> np.ndarray:
    """Return the row-stochastic transition matrix of section 2.3.1.

    A state is drawn uniformly, and the chain moves to it if it wins in `majority_matrix`.
    Otherwise, with probability `gamma`, it makes a similarity transition by `similarity_matrix`
    (equation 1). Otherwise, with probability `epsilon`, it makes a uniform transition. If
    `epsilon_rule` is "mixture", the uniform transition comes first, so it also occurs at gamma = 1.
    """
    state_count = len(majority_matrix)
    rejection_rate = 1 - majority_matrix.mean(axis=1, keepdims=True)
    fallback_epsilon = epsilon if epsilon_rule == "fallback" else 0
    similarity_sums = similarity_matrix.sum(axis=1, keepdims=True)
    matrix = similarity_matrix * (gamma * rejection_rate / similarity_sums)
    matrix += (majority_matrix + rejection_rate * (1 - gamma) * fallback_epsilon) / state_count
    self_loops = rejection_rate[:, 0] * (1 - gamma) * (1 - fallback_epsilon)
    matrix[np.diag_indices(state_count)] += self_loops
    if epsilon_rule == "fallback":
        return matrix
    return (1 - epsilon) * matrix + epsilon / state_count


def compute_stationary_distribution(matrix: np.ndarray) -> np.ndarray:
    """Solve pi = pi P for P = `matrix` by the power method, from a uniform start (section 2.3.2).

    The best of n states have an exit probability near 1 / n, which would take thousands of
    iterations. Rescaling each state's exit rate, and undoing that at the end, has the same fixed
    point and takes tens of iterations.
    """
    exit_rates = 1 - matrix.diagonal()
    # The rate of an absorbing state cannot be rescaled.
    if not exit_rates.min() > 1e-9:
        exit_rates = np.ones_like(exit_rates)
    # An exit rate below 1 keeps the chain aperiodic.
    rate_scales = 0.9 / exit_rates
    distribution = np.full(len(matrix), 1 / len(matrix))
    for _ in range(MAX_ITERATIONS):
        scaled = distribution * rate_scales
        update = scaled @ matrix - scaled
        distribution += update
        if np.abs(update).sum() < POWER_METHOD_TOLERANCE:
            return distribution * rate_scales / (distribution @ rate_scales)
    raise ArithmeticError("The power method did not converge; raise epsilon or similarity_scale.")


def markov_chain(
    video: Arrays,
    stills: StillDictionary,
    *,
    distance: DistanceMetric,
    aggregation: Literal["mcs4", "mc4", "borda"],
    gamma: Probability,
    epsilon: Probability,
    epsilon_rule: EpsilonRule,
    max_states: PositiveInt,
    similarity: SimilarityKind,
    similarity_scale: PositiveFloat,
) -> Arrays:
    """Aggregate the ranked lists of `video` into one list of `max_states` `stills` at most.

    This is Algorithm 1. Stills are sorted by descending stationary probability, then by mean
    `distance`, then by index. `gamma`, `epsilon` and `epsilon_rule` are those of
    `build_transition_matrix`. Sim is the `similarity` function, with a scale of `similarity_scale`
    times the median distance between stills.

    `aggregation` has two ablations: "mc4", which has uniform transitions instead of similarity
    transitions, and "borda", the Borda count.
    """
    states = select_states(video["ranked_lists"], max_states)
    state_features = stills.features[states]
    # The paper's lists rank every still, so every frame votes on every pair of states.
    gallery = build_distance_gallery(state_features, distance)
    frames = video["features"]
    votes = PairwiseVoteCounter(len(states))
    for start in range(0, len(frames), FRAMES_PER_BATCH):
        votes.add_frames(gallery.compute_distances(frames[start : start + FRAMES_PER_BATCH]))
    if aggregation == "borda":
        borda_scores = votes.compute_borda_scores()
        probabilities = borda_scores / borda_scores.sum()
    else:
        if aggregation == "mc4":
            similarity_matrix = np.eye(len(states))
            epsilon_rule = "mixture"
        else:
            scale = similarity_scale * stills.get_median_distance(distance)
            similarity_matrix = convert_to_similarity(
                compute_pairwise_distances(state_features, distance), similarity, scale
            )
        transition_matrix = build_transition_matrix(
            votes.compute_majority_matrix(), similarity_matrix, gamma, epsilon, epsilon_rule
        )
        probabilities = compute_stationary_distribution(transition_matrix)
    # Rounding makes transient states, whose probability is 0, tie exactly.
    order = np.lexsort((votes.total_distance, -probabilities.round(9)))
    return {"aggregate": states[order].astype(np.int32), "stationary": probabilities[order]}
