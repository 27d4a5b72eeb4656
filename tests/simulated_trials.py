"""Trials with subject effects, from normal distributions whose true rates are known."""

import numpy as np
from scipy.special import ndtr, ndtri

from facereel.metrics.identification import IdentificationResult
from facereel.metrics.roc import ScoredPairs


def sample_scores(rng, subject_count, correlation, *subject_arrays):
    """Return N(0, 1) scores. The `subject_arrays` explain `correlation` of the variance."""
    effects = rng.normal(size=subject_count)
    shared = sum(effects[subjects] for subjects in subject_arrays) / np.sqrt(len(subject_arrays))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=len(shared))


def sample_pair_list(rng, subject_count, genuine_per_subject, impostors_per_subject):
    """Return pairs whose scores are all 0."""
    genuine_subjects = np.repeat(np.arange(subject_count), genuine_per_subject)
    impostor_probes = np.repeat(np.arange(subject_count), impostors_per_subject)
    offsets = rng.integers(1, subject_count, len(impostor_probes))
    probes = np.concatenate([genuine_subjects, impostor_probes])
    references = np.concatenate([genuine_subjects, (impostor_probes + offsets) % subject_count])
    return ScoredPairs(probes, references, probes == references, np.zeros(len(probes)))


def score_pairs(rng, pairs, separation, correlation=0.5):
    """Return `pairs` with genuine scores from N(`separation`, 1) and impostors from N(0, 1)."""
    probes, references, is_genuine, _ = pairs
    subject_count = probes.max() + 1
    genuine_scores = separation + sample_scores(rng, subject_count, correlation, probes)
    impostor_scores = sample_scores(rng, subject_count, correlation / 2, probes, references)
    return pairs._replace(scores=np.where(is_genuine, genuine_scores, impostor_scores))


def compute_true_rates(separation):
    """Return the population's metrics in percent, for the scores of `score_pairs`."""
    accuracy = 100 * ndtr(separation / 2)
    rates = {"accuracy": accuracy, "eer": 100 - accuracy, "auc": 100 * ndtr(separation / 2**0.5)}
    for far_percentage in (1, 10):
        tar = 100 * ndtr(separation + ndtri(far_percentage / 100))
        rates |= {f"tar_at_far_{far_percentage}": tar, f"tpir_at_fpir_{far_percentage}": tar}
    return rates


def build_identification_result(subjects, is_correct, is_mated=True, scores=0.0):
    """Return a result in which no comparison failed. Scalars apply to all `subjects`."""
    probe_count = len(subjects)
    return IdentificationResult(
        probe_subjects=subjects,
        is_mated=np.full(probe_count, is_mated),
        top_match_indices=np.zeros(probe_count, int),
        top_match_scores=np.full(probe_count, scores),
        mate_ranks=np.full(probe_count, np.where(is_correct, 1, 2)),
        failed_pair_counts=np.zeros(probe_count, int),
        is_incomplete=np.zeros(probe_count, bool),
    )


def sample_closed_set(rng, subject_count, probes_per_subject, rank1, correlation=0.5):
    """Return a result whose true rank-1 rate is `rank1`, in percent."""
    subjects = np.repeat(np.arange(subject_count), probes_per_subject)
    difficulty = sample_scores(rng, subject_count, correlation, subjects)
    return build_identification_result(subjects, difficulty < ndtri(rank1 / 100))


def sample_open_set(rng, mated_count, non_mated_count, probes_per_subject, separation):
    """Return a result whose mated probes are all correct, and score `separation` higher."""
    subjects = np.repeat(np.arange(mated_count + non_mated_count), probes_per_subject)
    is_mated = subjects < mated_count
    scores = sample_scores(rng, subjects.max() + 1, 0.5, subjects) + separation * is_mated
    return build_identification_result(subjects, True, is_mated, scores)
