"""Statistics of a method's scores against a cohort of training videos, for score normalisation."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from facereel.datasets.shards import Shard
from facereel.errors import InputError
from facereel.features.templates import MemoryBudget, Template
from facereel.method.fitted import ALL_TRAINING_GROUPS
from facereel.method.inputs import MethodInputs
from facereel.method.training_inputs import TrainingInputs
from facereel.numerics.sampling import sample_even_indices
from facereel.numerics.score_statistics import compute_top_k_stats
from facereel.progress import iter_with_progress
from facereel.protocols.model import build_index_by_id, get_sorted_indices
from facereel.scores.blocks import CELLS_PER_BLOCK, ScoreBlock
from facereel.scores.scoring import BlockScorer
from facereel.scores.store import ScoreRecords
from facereel.storage.records import RecordStore

# The fewest templates that a cohort may have.
MIN_COHORT_SIZE = 3


def _build_cohort_scorer(
    method_inputs: MethodInputs, training_inputs: TrainingInputs, group_id: str, cohort_size: int
) -> BlockScorer:
    """Return a scorer in which the cohort's indices follow those of the protocol group's ids."""
    video_ids = method_inputs.protocol_group.ids.tolist()
    method = method_inputs.load_fitted_method(group_id)
    training_set = training_inputs.load(method_inputs, group_id, as_cohort=True)
    sample_indices = sample_even_indices(len(training_set), cohort_size).tolist()
    if len(sample_indices) < MIN_COHORT_SIZE:
        raise InputError(
            f"A cohort needs {MIN_COHORT_SIZE} faces in {training_set.name}. Add more."
        )
    cohort = [
        method.build_template(training_set[index], training_set.name)
        for index in iter_with_progress(sample_indices, "of the cohort")
    ]
    store = method_inputs.template_store

    def load_template(index: int, budget: MemoryBudget | None) -> Template:
        if index >= len(video_ids):
            return cohort[index - len(video_ids)]
        return store.load_template(video_ids[index], group_id, budget)

    has_template = [store.has_template(video_id, group_id) for video_id in video_ids]
    return BlockScorer(
        method,
        video_ids + [training_set.name] * len(cohort),
        np.array(has_template + [True] * len(cohort)),
        load_template,
        method_inputs.iter_stacked_vectors(group_id),
    )


def _compute_per_video_stats(
    scorer: BlockScorer,
    video_indices: np.ndarray,
    cohort_indices: np.ndarray,
    top_k: int | None,
    is_symmetric: bool,
) -> np.ndarray:
    """Return the statistics of each video's `top_k` scores against the cohort."""
    stats = np.empty((len(video_indices), 2, 2))
    chunk_size = CELLS_PER_BLOCK // len(cohort_indices) or 1
    for start in range(0, len(video_indices), chunk_size):
        chunk = slice(start, start + chunk_size)
        trial_mask = np.ones((len(video_indices[chunk]), len(cohort_indices)), bool)
        block = ScoreBlock(video_indices[chunk], cohort_indices, trial_mask)
        stats[chunk] = compute_top_k_stats(scorer.compute_score_matrix(block), top_k)[:, None]
        if not is_symmetric:
            block = ScoreBlock(cohort_indices, video_indices[chunk], trial_mask.T)
            stats[chunk, 1] = compute_top_k_stats(scorer.compute_score_matrix(block).T, top_k)
    return stats


def _compute_global_stats(scorer: BlockScorer, cohort_indices: np.ndarray) -> np.ndarray:
    """Return the mean and SD, shape (1, 2), of the scores between distinct cohort templates."""
    is_off_diagonal = ~np.eye(len(cohort_indices), dtype=bool)
    block = ScoreBlock(cohort_indices, cohort_indices, is_off_diagonal)
    return compute_top_k_stats(scorer.compute_score_matrix(block)[is_off_diagonal][None], None)


def iter_cohort_stats_records(
    method_inputs: MethodInputs,
    training: TrainingInputs,
    shard: Shard,
    *,
    cohort_size: int,
    top_k: int | None,
    is_per_video: bool,
    is_symmetric: bool,
) -> ScoreRecords:
    """Yield the record of `shard` for each training group of `method_inputs`.

    Its `cohort_stats` have the shape (video_count, 2, 2): for each of its `video_indices`, as a
    probe and as a gallery entry, a mean and an SD. The cohort is at most `cohort_size` samples of
    `training`. If `is_per_video`, the statistics are of each video's `top_k` scores against it, in
    one direction only if `is_symmetric`. Otherwise all videos get those of the scores within it.
    """
    group = method_inputs.protocol_group
    index_by_id = build_index_by_id(group.subject_by_video)
    for group_id in method_inputs.training_group_ids:
        scorer = _build_cohort_scorer(method_inputs, training, group_id, cohort_size)
        cohort_indices = np.arange(len(group.ids), len(scorer.is_usable))
        video_indices = get_sorted_indices(group.get_evaluation_ids(group_id), index_by_id)
        if is_per_video:
            video_indices = video_indices[scorer.is_usable[video_indices]]
            if group_id == ALL_TRAINING_GROUPS:
                video_indices = video_indices[shard.shard_slice]
            stats = _compute_per_video_stats(
                scorer, video_indices, cohort_indices, top_k, is_symmetric
            )
        else:
            global_stats = _compute_global_stats(scorer, cohort_indices)
            stats = np.tile(global_stats, (len(video_indices), 2, 1))
        standard_deviations = stats[:, :, 1]
        if not standard_deviations.all():
            video_id = group.ids[video_indices[standard_deviations.min(axis=1).argmin()]]
            raise InputError(
                f"The cohort scores of {video_id} are all equal, so they cannot normalise its "
                "scores. Raise the method's `nearest` or `cohort`, or give it a training set with "
                "more subjects."
            )
        yield f"{group_id}/{shard}", {"video_indices": video_indices, "cohort_stats": stats}


def read_cohort_stats(
    paths: Iterable[str | Path], training_group_id: str, id_count: int
) -> np.ndarray:
    """Return the `cohort_stats` of `training_group_id` in `paths`, shape (id_count, 2, 2).

    A video with no face gets mean 0 and SD 1, which leave its failed scores unchanged.
    """
    store = RecordStore(paths)
    stats = np.tile([0.0, 1.0], (id_count, 2, 1))
    for record_id in store.ids:
        if record_id.partition("/")[0] in (training_group_id, ALL_TRAINING_GROUPS):
            record = store.get_record(record_id)
            stats[record["video_indices"]] = record["cohort_stats"]
    return stats
