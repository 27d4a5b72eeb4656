"""Match the rows of another system's score file with the trials of a protocol group."""

from pathlib import Path

import numpy as np

from facereel.errors import InputError
from facereel.method.fitted import ALL_TRAINING_GROUPS
from facereel.protocols.model import ProtocolGroup
from facereel.scores.blocks import ScoreBlockIndex
from facereel.scores.score_file import MISSING_LABEL, ScoreRows, read_score_rows
from facereel.scores.store import UNUSED_ROWS_RECORD_ID, ScoreRecords, iter_derived_score_records


class MissingScoresError(InputError):
    """The file is well-formed, but does not cover the protocol's trials."""


def _find_keys(sorted_keys: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an index into `sorted_keys` for each of `keys`, and whether the key is there."""
    indices = sorted_keys.searchsorted(keys).clip(max=len(sorted_keys) - 1)
    return indices, sorted_keys[indices] == keys


class ImportedScores:
    """A row gives the score of both orders of its pair. They may differ only if both are trials."""

    def __init__(
        self, path: Path, protocol_group: ProtocolGroup, *, are_duplicates_known: bool = True
    ) -> None:
        """Read `path`, and raise InputError unless it gives each trial of `protocol_group` a score.

        Without `are_duplicates_known`, a video that the file never names needs no scores, because
        it may yet be excluded as a near-duplicate.
        """
        self._path = path
        self._group = protocol_group
        rows = read_score_rows(path, protocol_group.subject_by_video)
        self._trial_keys, label_bitmasks = self._compute_trial_keys()
        trial_indices, is_forward = self._find_trials(rows.probe_indices, rows.reference_indices)
        reverse_indices, is_reverse = self._find_trials(rows.reference_indices, rows.probe_indices)
        is_used = is_forward | is_reverse
        self.unused_row_count = int(np.sum(~is_used))
        trial_indices = np.where(is_forward, trial_indices, reverse_indices)[is_used]
        rows = ScoreRows(*(column[is_used] for column in rows))

        is_label_unknown = (label_bitmasks[trial_indices] >> rows.labels) & 1 == 0
        is_mislabelled = (rows.labels != MISSING_LABEL) & is_label_unknown
        if is_mislabelled.any():
            raise self._build_row_error(
                rows,
                is_mislabelled.argmax(),
                "have another label in the protocol than `same` gives (1 or 0). Check that the "
                "scores are for these pairs, or delete the column",
            )

        self._scores = np.full(len(self._trial_keys), np.nan)
        # In reverse order, so that each trial keeps the score of its first row.
        self._scores[trial_indices[::-1]] = rows.scores[::-1]
        is_conflict = self._scores[trial_indices] != rows.scores
        if is_conflict.any():
            conflict_row = is_conflict.argmax()
            first_row = np.argmax(trial_indices == trial_indices[conflict_row])
            problem = f"have another score on line {rows.line_numbers[first_row]}. Keep one"
            raise self._build_row_error(rows, conflict_row, problem)

        is_required = np.full(len(protocol_group.ids), are_duplicates_known or not is_used.any())
        is_required[rows.probe_indices] = True
        is_required[rows.reference_indices] = True
        self._fill_from_reverse_order(is_required)

    def _compute_keys(self, probe_indices: np.ndarray, reference_indices: np.ndarray) -> np.ndarray:
        """Return one integer for each ordered pair."""
        return probe_indices.astype(np.int64) * len(self._group.ids) + reference_indices

    def _find_trials(
        self, probe_indices: np.ndarray, reference_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return an index into the trial keys for each ordered pair, and whether it is a trial."""
        return _find_keys(self._trial_keys, self._compute_keys(probe_indices, reference_indices))

    def _compute_trial_keys(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted, distinct keys of all trials, and a bitmask of each one's labels.

        Bit 0 is set if the pair is an impostor trial in any split, and bit 1 if a genuine one.
        """
        # Each has the label in its lowest bit.
        labelled_keys = np.empty(0, np.int64)
        for protocol_name, split in self._group.iter_splits():
            *pair_indices, is_genuine = self._group.get_trials(protocol_name, split)
            labelled_keys = np.concatenate(
                [labelled_keys, 2 * self._compute_keys(*pair_indices) + is_genuine]
            )
            labelled_keys.sort()
            labelled_keys = labelled_keys[np.diff(labelled_keys, prepend=-1) > 0]
        key_starts = np.flatnonzero(np.diff(labelled_keys >> 1, prepend=-1))
        label_bits = 1 << (labelled_keys & 1).astype(np.int8)
        return labelled_keys[key_starts] >> 1, np.bitwise_or.reduceat(label_bits, key_starts)

    def _build_row_error(self, rows: ScoreRows, row: np.intp, problem: str) -> InputError:
        video_a, video_b = self._group.ids[[rows.probe_indices[row], rows.reference_indices[row]]]
        return InputError(
            f"{self._path}, line {rows.line_numbers[row]}: {video_a} and {video_b} {problem}."
        )

    def _fill_from_reverse_order(self, is_required: np.ndarray) -> None:
        """Give each trial without a score that of its reverse.

        Raise MissingScoresError if one is left whose ids are both marked in `is_required`.
        """
        unscored = np.flatnonzero(np.isnan(self._scores))
        probe_indices, reference_indices = np.divmod(self._trial_keys[unscored], len(is_required))
        reverse_indices, has_reverse = self._find_trials(reference_indices, probe_indices)
        self._scores[unscored[has_reverse]] = self._scores[reverse_indices[has_reverse]]
        is_missing = np.isnan(self._scores[unscored])
        is_missing &= is_required[probe_indices] & is_required[reference_indices]
        # A pair that is a trial in both orders is counted once.
        is_second_order = has_reverse & (probe_indices > reference_indices)
        if missing_count := np.sum(is_missing & ~is_second_order):
            example_indices = [probe_indices[is_missing][0], reference_indices[is_missing][0]]
            example = " and ".join(sorted(self._group.ids[example_indices]))
            raise MissingScoresError(
                f"{self._path} lacks {missing_count:,} of the protocol's pairs, such as {example}. "
                "Add them, with an empty score if the comparison failed. A file that is for a "
                "custom protocol goes under that protocol's `scores`."
            )

    def get_pair_scores(
        self, probe_indices: np.ndarray, reference_indices: np.ndarray
    ) -> np.ndarray:
        """Return the score of each pair of `probe_indices` and `reference_indices`, all trials."""
        keys = self._compute_keys(probe_indices, reference_indices)
        return self._scores[self._trial_keys.searchsorted(keys)]

    def iter_records(self) -> ScoreRecords:
        """Yield the cache records: the number of unused rows, then the scores."""
        yield UNUSED_ROWS_RECORD_ID, {"count": np.array(self.unused_row_count)}
        block_index = ScoreBlockIndex(self._group, ALL_TRAINING_GROUPS, "given")
        yield from iter_derived_score_records(
            ALL_TRAINING_GROUPS, block_index, self.get_pair_scores
        )
