"""The pairs that a training group must score, cut into blocks of bounded size."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from facereel.protocols.model import ProtocolGroup

# Bounds the cells of one block's score matrix, so that memory is independent of the trial count.
CELLS_PER_BLOCK = 4_000_000

# Which directions of a pair are stored.
# "one": the method is symmetric, so one order of each pair is enough.
# "both": the two directions differ, and the score of an unordered trial is their mean.
# "given": each trial is stored in the order in which the protocol has it.
ScoreDirections = Literal["one", "both", "given"]


class ScoreBlock(NamedTuple):
    row_indices: np.ndarray
    """The probes, as sorted indices into `ProtocolGroup.ids`."""
    column_indices: np.ndarray
    """The gallery entries, likewise."""
    trial_mask: np.ndarray
    """Which cells are to be scored, shape (row_count, column_count)."""

    def get_pair_indices(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the probe and gallery indices of the cells to be scored, in row-major order."""
        rows, columns = np.nonzero(self.trial_mask)
        return self.row_indices[rows], self.column_indices[columns]


def apply_storage_order(
    probe_indices: np.ndarray, reference_indices: np.ndarray, storage_order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column under which each pair of `probe_indices` and `reference_indices`
    is stored. The row is the id of lower rank in `storage_order`, or the probe in a tie."""
    is_swapped = storage_order.take(probe_indices) > storage_order.take(reference_indices)
    if not is_swapped.any():
        return probe_indices, reference_indices
    row_indices = np.where(is_swapped, reference_indices, probe_indices)
    column_indices = np.where(is_swapped, probe_indices, reference_indices)
    return row_indices, column_indices


class ScoreBlockIndex:
    """The union of the trials of a training group's splits, as cells of one score matrix."""

    def __init__(
        self, protocol_group: ProtocolGroup, training_group_id: str, directions: ScoreDirections
    ) -> None:
        """Index the trials of `training_group_id` in `protocol_group`, stored in `directions`."""
        self.directions = directions
        self._recording_indices = protocol_group.recording_indices
        splits = [
            (protocol_group.protocols[protocol_name].is_unordered, split)
            for protocol_name, split in protocol_group.iter_splits(training_group_id)
        ]
        # Each has the shape (id_count, split_count).
        is_probe, is_gallery = np.zeros((2, len(protocol_group.ids), len(splits)), bool)
        for split_index, (is_unordered, split) in enumerate(splits):
            is_probe[split.probe_indices, split_index] = True
            is_gallery[split.gallery_indices, split_index] = True
            if is_unordered and directions == "both":
                is_probe[split.gallery_indices, split_index] = True
                is_gallery[split.probe_indices, split_index] = True
        self._is_row = np.asarray(is_probe.any(axis=1))
        self._is_column = np.asarray(is_gallery.any(axis=1))
        self.row_indices = np.flatnonzero(self._is_row).astype(np.int32)
        self.column_indices = np.flatnonzero(self._is_column).astype(np.int32)
        self._is_swappable = self._is_row & self._is_column & (directions == "one")
        # Ids that are only probes rank first and so stay rows. Those that are only in a gallery
        # rank last and stay columns. With all ranks equal, no pair is swapped.
        self.storage_order = np.zeros(len(protocol_group.ids), np.int32)
        if directions == "one":
            role_keys = self._is_column.astype(int) - self._is_row
            self.storage_order[:] = np.argsort(np.argsort(role_keys, kind="stable"))
        # `is_probe` and `is_gallery` of the splits without listed trials, by `is_unordered`. They
        # are float32 so that a matrix product finds the pairs that have a split in common.
        self._membership_matrices: dict[bool, tuple[np.ndarray, np.ndarray]] = {}
        for is_unordered in (False, True):
            split_indices = [
                split_index
                for split_index, (is_split_unordered, split) in enumerate(splits)
                if is_split_unordered == is_unordered and not split.listed_trials
            ]
            if split_indices:
                self._membership_matrices[is_unordered] = (
                    is_probe[:, split_indices].astype(np.float32),
                    is_gallery[:, split_indices].astype(np.float32),
                )
        listed_pairs = [split.listed_trials[:2] for _, split in splits if split.listed_trials]
        if directions == "both":
            listed_pairs += [pair_indices[::-1] for pair_indices in listed_pairs]
        self._listed_cells = [self._compute_cell_indices(*indices) for indices in listed_pairs]

    def _compute_cell_indices(
        self, probe_indices: np.ndarray, reference_indices: np.ndarray
    ) -> np.ndarray:
        """Return the sorted flat indices of the pairs in the matrix of all rows and columns."""
        column_count = len(self.column_indices)
        dtype = np.int32 if len(self.row_indices) * column_count < 2**31 else np.int64
        row_by_index = np.cumsum(self._is_row, dtype=dtype) - 1
        column_by_index = np.cumsum(self._is_column, dtype=dtype) - 1
        row_indices, column_indices = apply_storage_order(
            probe_indices, reference_indices, self.storage_order
        )
        cells: np.ndarray = (row_by_index * column_count).take(row_indices)
        cells += column_by_index.take(column_indices)
        cells.sort()
        return cells

    def _compute_trial_mask(self, start: int, stop: int) -> np.ndarray:
        """Return which cells of the rows `start:stop` are to be scored, in all columns."""
        rows = self.row_indices[start:stop]
        columns = self.column_indices
        trial_mask = np.zeros((len(rows), len(columns)), bool)
        for is_unordered, (is_probe, is_gallery) in self._membership_matrices.items():
            is_trial = is_probe[rows] @ is_gallery[columns].T > 0
            is_upper = rows[:, None] < columns
            if is_unordered and self.directions != "both":
                is_trial &= is_upper
            elif self._is_swappable.any():
                # A pair that fits in either triangle is stored in the upper one.
                is_reverse_trial = is_gallery[rows] @ is_probe[columns].T > 0
                is_swappable = self._is_swappable[rows, None] & self._is_swappable[columns]
                is_upper_trial = is_upper & (is_trial | is_reverse_trial)
                is_trial = (is_swappable & is_upper_trial) | (~is_swappable & is_trial)
            row_recordings = self._recording_indices[rows, None]
            trial_mask |= is_trial & (row_recordings != self._recording_indices[columns])
        for cells in self._listed_cells:
            cell_bounds = np.array([start, start + len(rows)], cells.dtype) * len(columns)
            low, high = cells.searchsorted(cell_bounds)
            trial_mask.ravel()[cells[low:high] - start * len(columns)] = True
        return trial_mask

    def iter_blocks(
        self, min_block_count: int = 1, shard_slice: slice = slice(None)
    ) -> Iterator[ScoreBlock]:
        """Yield the blocks that `shard_slice` selects, each without its unused columns.

        There are at least `min_block_count` in all, if there are that many rows, so that several
        jobs can divide them.
        """
        max_rows_in_memory = CELLS_PER_BLOCK // len(self.column_indices)
        rows_per_block = min(max_rows_in_memory, len(self.row_indices) // min_block_count) or 1
        for start in range(0, len(self.row_indices), rows_per_block)[shard_slice]:
            stop = start + rows_per_block
            trial_mask = self._compute_trial_mask(start, stop)
            column_indices = self.column_indices
            is_column_used = trial_mask.any(axis=0)
            if not is_column_used.all():
                column_indices = column_indices[is_column_used]
                trial_mask = trial_mask[:, is_column_used]
            yield ScoreBlock(self.row_indices[start:stop], column_indices, trial_mask)
