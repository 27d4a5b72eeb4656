"""Cohort normalisation and score fusion: a weighted sum of normalised scores."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from facereel.protocols.model import ProtocolGroup
from facereel.scores.blocks import ScoreBlockIndex
from facereel.scores.cohort import read_cohort_stats
from facereel.scores.store import ScoreRecords, ScoreStore, iter_derived_score_records


def apply_adaptive_snorm(
    scores: np.ndarray, probe_stats: np.ndarray, gallery_stats: np.ndarray
) -> np.ndarray:
    """Return the mean of the two z-scores of each of `scores`, shape (pair_count,).

    `probe_stats` and `gallery_stats` have the shape (pair_count, 2): a cohort mean and an SD.
    """
    probe_z_scores = (scores - probe_stats[:, 0]) / probe_stats[:, 1]
    gallery_z_scores = (scores - gallery_stats[:, 0]) / gallery_stats[:, 1]
    return (probe_z_scores + gallery_z_scores) / 2


def _compute_fused_scores(
    inputs: list[tuple[float, ScoreStore, np.ndarray]],
    training_group_id: str,
    probe_indices: np.ndarray,
    reference_indices: np.ndarray,
) -> np.ndarray:
    """A pair fails if it does for any of `inputs`: a weight, scores and cohort statistics each."""
    fused_scores = np.zeros(len(probe_indices))
    for weight, score_store, cohort_stats in inputs:
        scores = score_store.read_pair_scores(training_group_id, probe_indices, reference_indices)
        fused_scores += weight * apply_adaptive_snorm(
            scores, cohort_stats[probe_indices, 0], cohort_stats[reference_indices, 1]
        )
    return fused_scores.astype(np.float32)


def iter_fused_score_records(
    group: ProtocolGroup,
    inputs: Sequence[tuple[float, ScoreStore, list[Path]]],
    training_group_ids: Iterable[str],
    is_symmetric: bool,
) -> ScoreRecords:
    """Yield the fused scores of the trials of `group`, for each of `training_group_ids`.

    Each of `inputs` is a weight, a method's scores, and the files of its cohort statistics. If
    `is_symmetric`, one direction of each pair is stored.
    """
    for group_id in training_group_ids:
        loaded_inputs = [
            (weight, score_store, read_cohort_stats(paths, group_id, len(group.ids)))
            for weight, score_store, paths in inputs
        ]
        block_index = ScoreBlockIndex(group, group_id, "one" if is_symmetric else "both")
        yield from iter_derived_score_records(
            group_id, block_index, partial(_compute_fused_scores, loaded_inputs, group_id)
        )
