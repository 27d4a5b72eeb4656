"""Run a fitted method on blocks of pairs, as a matrix product where its matcher allows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from facereel.datasets.shards import Shard
from facereel.features.templates import MemoryBudget, Template
from facereel.method.fitted import ALL_TRAINING_GROUPS, FittedMethod
from facereel.method.inputs import MethodInputs
from facereel.progress import iter_with_progress
from facereel.protocols.model import ProtocolGroup, Split
from facereel.scores.blocks import ScoreBlock, ScoreBlockIndex
from facereel.scores.dot_products import DotProductScorer, VectorPair
from facereel.scores.store import (
    FAILED_SCORE,
    ScoreRecords,
    get_ranking_array_name,
    iter_score_records,
)
from facereel.storage.records import Arrays

# The fewest blocks for each shard of a matcher without `vectors`, so that shards are balanced.
MIN_BLOCKS_PER_JOB = 8


class BlockScorer:
    """Compares the templates of a fitted method, which it addresses by index."""

    def __init__(
        self,
        method: FittedMethod,
        video_ids: Sequence[str],
        is_usable: np.ndarray,
        load_template: Callable[[int, MemoryBudget | None], Template],
        stacked_vectors: Iterable[tuple[list[int], VectorPair]] = (),
    ) -> None:
        """Score with `method` those of `video_ids` that have a template, as `is_usable` marks.

        `load_template` takes an index, and the budget within which the template may cache its
        arrays. `stacked_vectors` is as for `DotProductScorer`.
        """
        self.method = method
        self.is_usable = is_usable
        self._video_ids = video_ids
        self._load_template = load_template
        gallery_budget = MemoryBudget()
        self._get_gallery_template = cache(lambda index: load_template(index, gallery_budget))
        self._dot_product_scorer = DotProductScorer(
            video_ids,
            lambda index: method.compute_vectors(load_template(index, None), video_ids[index]),
            stacked_vectors,
        )

    def compute_frame_scores(
        self, probe_index: int, gallery_indices: np.ndarray
    ) -> tuple[Template, np.ndarray]:
        """Return the template of `probe_index`, and its scores against `gallery_indices`.

        The scores have a row for each voting frame or partition, or one row if nothing votes.
        """
        probe = self._load_template(probe_index, None)
        gallery = list(map(self._get_gallery_template, gallery_indices.tolist()))
        return probe, self.method.compute_frame_scores(probe, gallery, self._video_ids[probe_index])

    def compute_ranking_scores(
        self,
        probe_index: int,
        probe: Template,
        gallery_indices: np.ndarray,
        subject_indices: np.ndarray,
        frame_scores: np.ndarray,
    ) -> np.ndarray:
        """Return the values that rank `gallery_indices`, highest first, for `probe_index`.

        `probe` and `frame_scores` are from `compute_frame_scores`, and `subject_indices` labels
        the gallery.
        """
        gallery = list(map(self._get_gallery_template, gallery_indices.tolist()))
        return self.method.compute_ranking_scores(
            probe, gallery, subject_indices, frame_scores, self._video_ids[probe_index]
        )

    def compute_score_matrix(
        self, block: ScoreBlock, ranking_collector: _RankingCollector | None = None
    ) -> np.ndarray:
        """Return the scores of `block`. Only the cells in its `trial_mask` are meaningful.

        Each probe's frame scores are also passed to `ranking_collector`.
        """
        if "vectors" in self.method.function_specs and "rank" not in self.method.function_specs:
            return self._dot_product_scorer.compute_score_matrix(block, self.is_usable)
        is_column_usable = self.is_usable[block.column_indices]
        scores = np.full(block.trial_mask.shape, FAILED_SCORE)
        for row in np.flatnonzero(self.is_usable[block.row_indices]):
            column_mask = block.trial_mask[row] & is_column_usable
            if not column_mask.any():
                continue
            probe_index = block.row_indices[row]
            gallery_indices = block.column_indices[column_mask]
            probe, frame_scores = self.compute_frame_scores(probe_index, gallery_indices)
            scores[row, column_mask] = frame_scores.max(axis=0)
            if ranking_collector:
                ranking_collector.add_probe(probe_index, probe, gallery_indices, frame_scores)
        return scores


class _RankingCollector:
    """Collects the ranking scores of one block's probes against the gallery of each split.

    They differ from the scores only if frames vote or the matcher defines `rank`.
    """

    def __init__(
        self,
        scorer: BlockScorer,
        subject_indices: np.ndarray,
        split_by_array_name: Mapping[str, Split],
        row_indices: np.ndarray,
    ) -> None:
        self._scorer = scorer
        self._subject_indices = subject_indices
        self._has_rank_hook = "rank" in scorer.method.function_specs
        self._differs_from_scores = self._has_rank_hook
        # Both are by array name, for the splits that have probes in this block.
        self._probes_and_galleries: dict[str, tuple[list[int], np.ndarray]] = {}
        self._ranking_matrices: dict[str, np.ndarray] = {}
        for name, split in split_by_array_name.items():
            probe_indices = np.intersect1d(split.probe_indices, row_indices).tolist()
            if probe_indices:
                self._probes_and_galleries[name] = probe_indices, split.gallery_indices
                shape = len(probe_indices), len(split.gallery_indices)
                self._ranking_matrices[name] = np.full(shape, FAILED_SCORE)

    def add_probe(
        self,
        probe_index: int,
        probe: Template,
        scored_indices: np.ndarray,
        frame_scores: np.ndarray,
    ) -> None:
        """Rank each split's gallery from `frame_scores`, whose columns are `scored_indices`."""
        needs_ranking = len(frame_scores) != 1 or self._has_rank_hook
        self._differs_from_scores |= len(frame_scores) > 1
        # Splits in which the probe has the same gallery share one ranking.
        ranking_by_gallery: dict[bytes, np.ndarray] = {}
        for name, (probe_indices, gallery_indices) in self._probes_and_galleries.items():
            if probe_index not in probe_indices:
                continue
            is_in_gallery = np.isin(scored_indices, gallery_indices)
            if not is_in_gallery.any():
                continue
            entry_indices = scored_indices[is_in_gallery]
            key = is_in_gallery.tobytes()
            if key not in ranking_by_gallery:
                if needs_ranking:
                    ranking_by_gallery[key] = self._scorer.compute_ranking_scores(
                        probe_index,
                        probe,
                        entry_indices,
                        self._subject_indices[entry_indices],
                        frame_scores[:, is_in_gallery],
                    )
                else:
                    ranking_by_gallery[key] = frame_scores[0, is_in_gallery]
            row = probe_indices.index(probe_index)
            columns = gallery_indices.searchsorted(entry_indices)
            self._ranking_matrices[name][row, columns] = ranking_by_gallery[key]

    def get_arrays(self) -> Arrays:
        """Return the arrays to cache, which are none if the scores give the same ranking."""
        return self._ranking_matrices if self._differs_from_scores else {}


def build_block_scorer(method_inputs: MethodInputs, training_group_id: str) -> BlockScorer:
    """Return the scorer of the method in `method_inputs`, as fitted for `training_group_id`."""
    video_ids = method_inputs.protocol_group.ids.tolist()
    store = method_inputs.template_store
    return BlockScorer(
        method_inputs.load_fitted_method(training_group_id),
        video_ids,
        np.array([store.has_template(video_id, training_group_id) for video_id in video_ids]),
        lambda index, budget: store.load_template(video_ids[index], training_group_id, budget),
        method_inputs.iter_stacked_vectors(training_group_id),
    )


def iter_scored_blocks(
    protocol_group: ProtocolGroup,
    training_group_id: str,
    block_index: ScoreBlockIndex,
    scorer: BlockScorer,
    shard: Shard,
) -> Iterator[tuple[ScoreBlock, Arrays]]:
    """Yield each block of `block_index` that is in `shard`, with the arrays that `scorer` gives.

    These are its `scores`, and any ranking scores for the identification splits that
    `training_group_id` has in `protocol_group`.
    """
    split_by_array_name = {
        get_ranking_array_name(name, split): split
        for name, split in protocol_group.iter_splits(training_group_id)
        if block_index.directions == "both" and not protocol_group.protocols[name].is_unordered
    }
    has_vectors = "vectors" in scorer.method.function_specs
    min_block_count = 1 if has_vectors else MIN_BLOCKS_PER_JOB * shard.shard_count
    blocks = block_index.iter_blocks(min_block_count, shard.shard_slice)
    for block in iter_with_progress(blocks, "blocks"):
        collector = _RankingCollector(
            scorer, protocol_group.subject_indices, split_by_array_name, block.row_indices
        )
        scores = scorer.compute_score_matrix(block, collector)
        scores = scores.take(np.flatnonzero(block.trial_mask))
        yield block, {"scores": scores, **collector.get_arrays()}


def score_training_groups(
    method_inputs: MethodInputs, shard: Shard, is_symmetric: bool, subject_score_reduction: str
) -> ScoreRecords:
    """Yield the score records of each training group of `method_inputs`.

    A job scores whole training groups, unless one model serves all splits: then `shard` selects
    its blocks. If `is_symmetric`, one direction of each pair is scored. `subject_score_reduction`
    is as for `iter_score_records`.
    """
    group = method_inputs.protocol_group
    for group_id in method_inputs.training_group_ids:
        block_index = ScoreBlockIndex(group, group_id, "one" if is_symmetric else "both")
        block_shard = shard if group_id == ALL_TRAINING_GROUPS else Shard(1, 1)
        blocks = iter_scored_blocks(
            group, group_id, block_index, build_block_scorer(method_inputs, group_id), block_shard
        )
        yield from iter_score_records(group_id, block_index, blocks, subject_score_reduction)
