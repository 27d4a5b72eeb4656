"""The cache format of scores: for each training group, a header record and one for each block."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np

from facereel.method.fitted import ALL_TRAINING_GROUPS
from facereel.protocols.model import ProtocolGroup, Split
from facereel.scores.blocks import ScoreBlock, ScoreBlockIndex, apply_storage_order
from facereel.scores.subject_means import shift_to_subject_means
from facereel.storage.records import Arrays, RecordStore

# The score of a pair with a video that has no usable face.
FAILED_SCORE = -np.inf
# The record that counts the rows of an imported file that match no trial.
UNUSED_ROWS_RECORD_ID = "unused_rows"

ScoreRecords = Iterator[tuple[str, Arrays]]


def iter_score_records(
    training_group_id: str,
    block_index: ScoreBlockIndex,
    blocks: Iterable[tuple[ScoreBlock, Arrays]],
    subject_score_reduction: str = "best",
) -> ScoreRecords:
    """Yield the header of `training_group_id`, from `block_index`, and a record for each block.

    Each of `blocks` comes with an array `scores` of the cells in its `trial_mask`, in row-major
    order. It is stored as float32 if that is lossless. `subject_score_reduction` is "best" or
    "mean": how identification is to combine the gallery entries of one subject.
    """
    header = {
        "storage_order": block_index.storage_order,
        "directions": np.array(block_index.directions),
        "subject_score_reduction": np.array(subject_score_reduction),
    }
    yield training_group_id, header
    for block, arrays in blocks:
        with np.errstate(over="ignore"):
            float32_scores = arrays["scores"].astype(np.float32, copy=False)
        is_lossless = np.array_equal(float32_scores, arrays["scores"])
        record = {
            **arrays,
            "row_indices": block.row_indices,
            "column_indices": block.column_indices,
            "trial_mask": np.packbits(block.trial_mask),
            "scores": float32_scores if is_lossless else arrays["scores"],
        }
        yield f"{training_group_id}/{block.row_indices[0]}", record


def iter_derived_score_records(
    training_group_id: str,
    block_index: ScoreBlockIndex,
    score_pairs: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> ScoreRecords:
    """Yield the records of `training_group_id` for scores that are imported or fused.

    `score_pairs` takes the probe and reference indices of the pairs in a block of `block_index`.
    """
    blocks = (
        (block, {"scores": score_pairs(*block.get_pair_indices())})
        for block in block_index.iter_blocks()
    )
    return iter_score_records(training_group_id, block_index, blocks)


def get_ranking_array_name(protocol_name: str, split: Split) -> str:
    """Return the name under which a block has the ranking scores of `split` in `protocol_name`."""
    return quote(f"ranking_scores_{protocol_name}_{split.name}", safe="")


def _find_common_indices(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices into `first` and into `second` of the values that both have."""
    return np.intersect1d(first, second, assume_unique=True, return_indices=True)[1:]


def _unpack_score_matrix(block: Arrays, row_count: int, column_count: int) -> np.ndarray:
    """Return the score matrix of the record `block`, with NaN where a pair was not scored."""
    scores = block["scores"]
    if len(scores) == row_count * column_count:
        return scores.reshape(row_count, column_count)
    cells = np.full(row_count * column_count, np.nan, scores.dtype)
    cells[np.flatnonzero(np.unpackbits(block["trial_mask"]).view(bool))] = scores
    return cells.reshape(row_count, column_count)


class ScoreStore:
    """Reads one method's cached scores. Higher is more similar, and a failure is `FAILED_SCORE`."""

    def __init__(self, protocol_group: ProtocolGroup, paths: Iterable[str | Path]) -> None:
        """Open the files `paths`, which hold scores for the trials of `protocol_group`."""
        self.protocol_group = protocol_group
        self.record_store = RecordStore(paths)
        self._usable_mask_by_group: dict[str, np.ndarray] = {}
        self._failed_count_by_split: dict[tuple[str, str], int] = {}

    def _resolve_group_id(self, training_group_id: str) -> str:
        """A method that is fitted once for all splits has no records of a single group."""
        return training_group_id if training_group_id in self.record_store else ALL_TRAINING_GROUPS

    def _get_header(self, training_group_id: str) -> Arrays:
        return self.record_store.get_record(self._resolve_group_id(training_group_id))

    def _list_blocks(self, training_group_id: str) -> list[tuple[np.ndarray, Arrays]]:
        """Return the row indices and the lazily read record of each block."""
        prefix = f"{self._resolve_group_id(training_group_id)}/"
        blocks = (
            self.record_store.get_record(record_id)
            for record_id in self.record_store.ids
            if record_id.startswith(prefix)
        )
        return [(block["row_indices"], block) for block in blocks]

    def get_usable_mask(self, training_group_id: str) -> np.ndarray:
        """Return whether each of the group's ids has a valid score in `training_group_id`."""
        group_id = self._resolve_group_id(training_group_id)
        if group_id not in self._usable_mask_by_group:
            is_usable = np.zeros(len(self.protocol_group.ids), bool)
            for rows, block in self._list_blocks(group_id):
                columns = block["column_indices"]
                has_score = _unpack_score_matrix(block, len(rows), len(columns)) > FAILED_SCORE
                is_usable[rows] |= has_score.any(axis=1)
                is_usable[columns] |= has_score.any(axis=0)
            self._usable_mask_by_group[group_id] = is_usable
        return self._usable_mask_by_group[group_id]

    def read_pair_scores(
        self, training_group_id: str, probe_indices: np.ndarray, reference_indices: np.ndarray
    ) -> np.ndarray:
        """Return the score of each of `probe_indices` against its entry in `reference_indices`.

        The score is in that direction only. Each pair must be a trial of `training_group_id`.
        """
        blocks = self._list_blocks(training_group_id)
        storage_order = self._get_header(training_group_id)["storage_order"]
        pair_rows, pair_columns = apply_storage_order(
            probe_indices, reference_indices, storage_order
        )
        # For each id: the block in which it is a row, and its row and column within a block.
        id_count = len(self.protocol_group.ids)
        block_by_index = np.zeros(id_count, np.min_scalar_type(len(blocks)))
        row_by_index, column_by_index = np.zeros((2, id_count), np.int32)
        for block_number, (rows, _) in enumerate(blocks):
            block_by_index[rows] = block_number
            row_by_index[rows] = np.arange(len(rows))
        # The pairs are grouped by block, so that each block is read once.
        pair_blocks = block_by_index.take(pair_rows)
        pair_order = np.argsort(pair_blocks, kind="stable")
        boundaries = np.searchsorted(
            pair_blocks.take(pair_order), np.arange(1, len(blocks), dtype=pair_blocks.dtype)
        )
        scores = np.empty(len(pair_rows), np.float32)
        for (rows, block), pairs in zip(blocks, np.split(pair_order, boundaries), strict=True):
            if len(pairs):
                columns = block["column_indices"]
                column_by_index[columns] = np.arange(len(columns))
                block_scores = _unpack_score_matrix(block, len(rows), len(columns))
                cells = row_by_index.take(pair_rows.take(pairs)) * len(columns)
                cells += column_by_index.take(pair_columns.take(pairs))
                scores = scores.astype(np.result_type(scores, block_scores), copy=False)
                scores[pairs] = block_scores.take(cells)
        assert not np.isnan(scores).any(), "A requested pair is not a trial of the protocol group."
        return scores

    def read_score_matrix(self, split: Split) -> np.ndarray:
        """Return the scores of `split`, which lists no trials, shape (probe_count, gallery_count).

        A pair that was not scored, such as an id with itself, has `FAILED_SCORE`.
        """
        is_symmetric = self._get_header(split.training_group_id)["directions"] == "one"
        shape = len(split.probe_indices), len(split.gallery_indices)
        matrix = np.full(shape, FAILED_SCORE, np.float32)
        for rows, block in self._list_blocks(split.training_group_id):
            columns = block["column_indices"]
            block_scores = _unpack_score_matrix(block, len(rows), len(columns))
            matrix = matrix.astype(np.result_type(matrix, block_scores), copy=False)
            views = [(matrix, split.probe_indices, split.gallery_indices)]
            if is_symmetric:
                views.append((matrix.T, split.gallery_indices, split.probe_indices))
            for view, view_row_indices, view_column_indices in views:
                source_rows, target_rows = _find_common_indices(rows, view_row_indices)
                source_columns, target_columns = _find_common_indices(columns, view_column_indices)
                # `fmax` ignores NaN, so a cell that this block lacks keeps its value.
                merged_rows = view[target_rows]
                merged_rows[:, target_columns] = np.fmax(
                    merged_rows[:, target_columns], block_scores[source_rows][:, source_columns]
                )
                view[target_rows] = merged_rows
        return matrix

    def read_trial_scores(
        self, protocol_name: str, split: Split, *, cache_failed_count: bool = True
    ) -> np.ndarray:
        """Return the scores of `split` in `protocol_name`, in the order of `get_trials`.

        An unordered trial gets the mean of both directions, if they are stored. With
        `cache_failed_count`, the failures are counted while the scores are in memory, so that
        `count_failed_trials` need not read the split again.
        """
        scores_by_direction = self._read_directed_scores(protocol_name, split)
        if len(scores_by_direction) == 2:
            scores = np.add(*scores_by_direction, dtype=np.float64) / 2
        else:
            (scores,) = scores_by_direction
        if cache_failed_count:
            failed_count = int(np.count_nonzero(scores == FAILED_SCORE))
            self._failed_count_by_split[protocol_name, split.name] = failed_count
        return scores

    def _read_directed_scores(self, protocol_name: str, split: Split) -> list[np.ndarray]:
        """Return the trials' scores, and those of the reverse direction if they are averaged."""
        group_id = split.training_group_id
        has_both_directions = self._get_header(group_id)["directions"] == "both"
        if split.listed_trials:
            probe_indices, reference_indices, _ = split.listed_trials
            scores = [self.read_pair_scores(group_id, probe_indices, reference_indices)]
            if has_both_directions:
                scores.append(self.read_pair_scores(group_id, reference_indices, probe_indices))
            return scores
        matrix = self.read_score_matrix(split)
        trial_mask = self.protocol_group.get_trial_mask(protocol_name, split)
        if has_both_directions and self.protocol_group.protocols[protocol_name].is_unordered:
            return [matrix[trial_mask], matrix.T[trial_mask]]
        return [matrix[trial_mask]]

    def count_failed_trials(self, protocol_name: str) -> int:
        """Return how many trials of `protocol_name` have `FAILED_SCORE`.

        A split is read only if `read_trial_scores` has not cached its count.
        """
        splits = self.protocol_group.protocols[protocol_name].splits
        for split in splits:
            if (protocol_name, split.name) not in self._failed_count_by_split:
                self.read_trial_scores(protocol_name, split, cache_failed_count=True)
        return sum(self._failed_count_by_split[protocol_name, split.name] for split in splits)

    def read_ranking_scores(
        self, protocol_name: str, split: Split, score_matrix: np.ndarray
    ) -> np.ndarray:
        """Return the values that rank the gallery for each probe of `split` in `protocol_name`.

        They are `score_matrix`, from `read_score_matrix`, unless frames vote, the matcher defines
        `rank`, or subjects are ranked by their mean.
        """
        array_name = get_ranking_array_name(protocol_name, split)
        ranking_scores = score_matrix
        for rows, block in self._list_blocks(split.training_group_id):
            if array_name in block:
                if ranking_scores is score_matrix:
                    ranking_scores = score_matrix.astype(np.float64)
                _, probe_rows = _find_common_indices(rows, split.probe_indices)
                ranking_scores[probe_rows] = block[array_name]
        if self._get_header(split.training_group_id)["subject_score_reduction"] == "mean":
            gallery_subjects = self.protocol_group.subject_indices[split.gallery_indices]
            return shift_to_subject_means(ranking_scores, gallery_subjects)
        return ranking_scores
