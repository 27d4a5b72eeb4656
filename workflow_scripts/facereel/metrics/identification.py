"""Gallery searches and their closed-set rates. A probe is mated if its subject is enrolled."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from facereel.metrics.bootstrap import divide_or_nan
from facereel.metrics.intervals import Estimate

# Bounds the number of score matrix elements in each temporary array.
MAX_CELLS_PER_CHUNK = 4_000_000


class IdentificationResult(NamedTuple):
    """The outcome of each probe's search, as arrays of shape (probe_count,)."""

    probe_subjects: np.ndarray
    is_mated: np.ndarray
    """Whether the probe has a trial with a gallery entry of its subject."""
    top_match_indices: np.ndarray
    """The gallery index of the first-ranked entry, or -1 if the probe failed."""
    top_match_scores: np.ndarray
    """The score of that entry, or -inf."""
    mate_ranks: np.ndarray
    """The rank of the probe's subject among subjects, from 1. With no score, one past the last."""
    failed_pair_counts: np.ndarray
    """The number of the probe's trials that have no score."""
    is_incomplete: np.ndarray
    """Whether the probe failed although it has scores, by lacking one against a usable entry."""

    @classmethod
    def concatenate(cls, results: Iterable[IdentificationResult]) -> IdentificationResult:
        """Return the probes of all `results`, in order."""
        return cls(*map(np.concatenate, zip(*results, strict=True)))

    @property
    def is_correct(self) -> np.ndarray:
        """Whether the probe is mated and its subject has rank 1."""
        return self.is_mated & (self.mate_ranks == 1)


def search_gallery(
    score_matrix: np.ndarray,
    ranking_scores: np.ndarray,
    probe_subjects: np.ndarray,
    gallery_subjects: np.ndarray,
    trial_mask: np.ndarray,
    is_usable: np.ndarray,
) -> IdentificationResult:
    """Rank the gallery's subjects by their best entry. In a tie, the probe's subject ranks last.

    `score_matrix` and the `ranking_scores` that order it have shape (probe_count, gallery_size),
    with -inf for a failed comparison. `probe_subjects` and `gallery_subjects` are subject indices.
    `trial_mask`, of the same shape, is False for the probe itself and for clips of its recording.
    A probe fails if it lacks the score of a trial with an entry that `is_usable`.
    """
    probe_count = len(probe_subjects)
    gallery_order = np.argsort(gallery_subjects, kind="stable")
    subjects, subject_starts = np.unique(gallery_subjects[gallery_order], return_index=True)
    mate_columns = subjects.searchsorted(probe_subjects).clip(max=len(subjects) - 1)
    is_in_gallery = subjects[mate_columns] == probe_subjects
    top_indices, mate_ranks, failed_pair_counts = np.empty((3, probe_count), int)
    is_mated, is_incomplete = np.empty((2, probe_count), bool)
    chunk_size = MAX_CELLS_PER_CHUNK // len(gallery_subjects) or 1
    for start in range(0, probe_count, chunk_size):
        rows = slice(start, start + chunk_size)
        is_missing = score_matrix[rows] == -np.inf
        has_scores = ~is_missing.all(axis=1)
        is_missing &= trial_mask[rows]
        is_mate = gallery_subjects == probe_subjects[rows, None]
        is_mated[rows] = (is_mate & trial_mask[rows]).any(axis=1)
        failed_pair_counts[rows] = np.count_nonzero(is_missing, axis=1)
        is_incomplete[rows] = has_scores & (is_missing & is_usable).any(axis=1)

        entry_scores = ranking_scores[rows]
        if is_incomplete[rows].any():
            entry_scores = np.where(is_incomplete[rows, None], -np.inf, entry_scores)
        subject_scores = np.maximum.reduceat(entry_scores[:, gallery_order], subject_starts, axis=1)
        mate_scores = subject_scores[np.arange(len(subject_scores)), mate_columns[rows]]
        mate_scores = np.where(is_in_gallery[rows], mate_scores, -np.inf)
        # A subject that is not in the gallery counts as one more candidate.
        failure_ranks = len(subjects) + 1 + ~is_in_gallery[rows]
        ranks = np.sum(subject_scores >= mate_scores[:, None], axis=1)
        mate_ranks[rows] = np.where(mate_scores > -np.inf, ranks, failure_ranks)

        max_scores = subject_scores.max(axis=1)
        is_top = entry_scores == max_scores[:, None]
        is_top_non_mate = is_top & ~is_mate
        top_columns = np.where(
            is_top_non_mate.any(axis=1), is_top_non_mate.argmax(axis=1), is_top.argmax(axis=1)
        )
        top_indices[rows] = np.where(max_scores > -np.inf, top_columns, -1)
    top_scores = score_matrix[np.arange(probe_count), top_indices]
    return IdentificationResult(
        probe_subjects=probe_subjects,
        is_mated=is_mated,
        top_match_indices=top_indices,
        top_match_scores=np.where(top_indices >= 0, top_scores, -np.inf).astype(np.float64),
        mate_ranks=mate_ranks,
        failed_pair_counts=failed_pair_counts,
        is_incomplete=is_incomplete,
    )


def compute_cmc(split_results: Sequence[IdentificationResult], ranks: np.ndarray) -> np.ndarray:
    """Return the fraction of mated probes at each of `ranks` or better: the CMC curve.

    It is the mean over `split_results`.
    """
    curves = [
        (result.mate_ranks[result.is_mated, None] <= ranks).mean(axis=0) for result in split_results
    ]
    return np.mean(curves, axis=0)


def estimate_rank1(result: IdentificationResult, resample_counts: np.ndarray) -> Estimate:
    """Return the rank-1 rate of the mated probes of `result` in percent, for `resample_counts`."""
    subject_count = resample_counts.shape[1]
    correct_counts = np.bincount(result.probe_subjects, result.is_correct, subject_count)
    mated_counts = np.bincount(result.probe_subjects, result.is_mated, subject_count)
    return Estimate(
        100 * divide_or_nan(resample_counts @ correct_counts, resample_counts @ mated_counts),
        np.flatnonzero(mated_counts),
        contributions=100 * divide_or_nan(correct_counts, mated_counts.sum(keepdims=True))[None],
    )


def count_failures(split_results: Sequence[IdentificationResult]) -> dict[str, int]:
    """Return the `failed_probes` and `failed_pairs` of all `split_results` together."""
    return {
        "failed_probes": sum(int(np.sum(result.top_match_indices < 0)) for result in split_results),
        "failed_pairs": sum(int(result.failed_pair_counts.sum()) for result in split_results),
    }
