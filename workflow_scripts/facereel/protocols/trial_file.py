"""Read a trials file: columns video_a and video_b, and optionally split and same."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from facereel.datasets.chunked_tables import TableColumn, count_lines, read_column_chunks
from facereel.datasets.delimited import normalize_label
from facereel.datasets.header_validation import (
    LABEL_SYNONYMS,
    SPLIT_SYNONYMS,
    describe_unused_columns,
    reject_misnamed_columns,
)
from facereel.datasets.limits import MAX_TRIALS_PER_SPLIT, check_trial_counts
from facereel.datasets.model import Note
from facereel.datasets.name_matching import VideoIdResolver
from facereel.datasets.pair_lists import (
    PAIR_VIDEO_COLUMNS,
    check_labels,
    parse_labels,
    read_pair_columns,
)
from facereel.errors import InputError
from facereel.protocols.model import Trials

# The lines that a file may have beyond the trial limit, for a header, titles and empty rows.
MAX_NON_TRIAL_LINES = 1000
KEYS_PER_CHUNK = 2**20
# Of the arrays that `_parse_chunk` returns.
PARSED_FIELD_DTYPES = np.int32, np.int32, np.bool_, np.int32, np.bool_
TRIAL_COLUMN_SYNONYMS = {"split": SPLIT_SYNONYMS, "same": LABEL_SYNONYMS}


def _parse_chunk(
    chunk: Mapping[str, TableColumn],
    index_by_id: Mapping[str, int],
    resolver: VideoIdResolver,
    subject_indices: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Return the fields of `Trials` for the rows of `chunk`, then each row's line number and
    whether its two sides have the same subject."""

    def resolve_index(cell: str, location: str) -> int:
        return index_by_id[resolver.resolve_video_id(cell, location)]

    probe_column, reference_column = (chunk[name] for name in PAIR_VIDEO_COLUMNS)
    probe_indices = probe_column.convert_cells(resolve_index, np.int32)
    reference_indices = reference_column.convert_cells(resolve_index, np.int32)
    is_self_pair = probe_indices == reference_indices
    if is_self_pair.any():
        location = probe_column.format_location(np.argmax(is_self_pair))
        raise InputError(
            f"{location}: both sides are the same video or template. Correct or delete the row."
        )
    is_same_subject = subject_indices[probe_indices] == subject_indices[reference_indices]
    is_genuine = parse_labels(chunk["same"]) if "same" in chunk else is_same_subject
    return probe_indices, reference_indices, is_genuine, probe_column.line_numbers, is_same_subject


def _compute_pair_keys(trials: Trials, id_count: int) -> np.ndarray:
    """Return one integer for each of the `trials`, which is the same for both orders of a pair."""
    key_dtype = np.min_scalar_type(-(id_count**2))
    keys = np.minimum(trials.probe_indices, trials.reference_indices).astype(key_dtype)
    keys *= id_count
    keys += np.maximum(trials.probe_indices, trials.reference_indices)
    return keys


def _find_repeated_rows(keys: np.ndarray) -> np.ndarray:
    """Return the indices of all `keys` that occur more than once, in less memory than argsort."""
    sorted_keys = np.sort(keys)
    repeated_keys = sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]]
    del sorted_keys
    if not len(repeated_keys):
        return np.empty(0, np.intp)
    masks = [
        repeated_keys.take(np.searchsorted(repeated_keys, chunk), mode="clip") == chunk
        for chunk in np.array_split(keys, len(keys) // KEYS_PER_CHUNK + 1)
    ]
    return np.flatnonzero(np.concatenate(masks))


def _drop_repeated_trials(
    path: Path, trials: Trials, line_numbers: np.ndarray, id_count: int
) -> Trials:
    """Keep each pair's first row. Its score is the mean of both directions, so order is ignored."""
    keys = _compute_pair_keys(trials, id_count)
    candidate_rows = _find_repeated_rows(keys)
    if not len(candidate_rows):
        return trials
    sorted_rows = candidate_rows[np.argsort(keys[candidate_rows], kind="stable")]
    keys = keys[sorted_rows]
    is_repeat = keys[1:] == keys[:-1]
    repeated_rows = sorted_rows[1:][is_repeat]
    previous_rows = sorted_rows[:-1][is_repeat]
    is_conflict = trials.is_genuine[repeated_rows] != trials.is_genuine[previous_rows]
    if is_conflict.any():
        raise InputError(
            f"{path}, line {line_numbers[repeated_rows[is_conflict][0]]}: this repeats the pair on "
            f"line {line_numbers[previous_rows[is_conflict][0]]} with another label. Delete one of "
            "the rows."
        )
    return Trials(*(np.delete(field, repeated_rows) for field in trials))


def _find_split_index(split_names: list[str], cell: str, location: str) -> int:
    if normalize_label(cell) not in split_names:
        raise InputError(
            f"{location}: there is no split '{cell}'. Choose from: {', '.join(split_names)}."
        )
    return split_names.index(normalize_label(cell))


def _group_rows_by_split(
    path: Path, chunk: dict[str, TableColumn], split_names: list[str]
) -> dict[str, dict[str, TableColumn]]:
    if "split" not in chunk:
        if len(split_names) > 1:
            raise InputError(f"{path} has no column named split, but there are several. Add it.")
        return {split_names[0]: chunk}
    split_indices = chunk["split"].convert_cells(partial(_find_split_index, split_names), np.int32)
    return {
        split_names[index]: {
            name: column.select_rows(split_indices == index) for name, column in chunk.items()
        }
        for index in np.unique(split_indices)
    }


def read_trials(
    path: Path, index_by_id_by_split: Mapping[str, Mapping[str, int]], subject_indices: np.ndarray
) -> tuple[dict[str, Trials], list[Note]]:
    """Return the trials of `path` by split, and notes on its unused columns, labels and repeats.

    `index_by_id_by_split` maps each split's video and template names to indices into
    `subject_indices`, which gives the labels if the file has no column `same`.
    """
    line_count = count_lines(path)
    if line_count > MAX_TRIALS_PER_SPLIT + MAX_NON_TRIAL_LINES:
        check_trial_counts(path, [line_count])
    split_names = list(index_by_id_by_split)
    resolvers = {
        split_name: VideoIdResolver(dict.fromkeys(index_by_id, ""), f"split {split_name}")
        for split_name, index_by_id in index_by_id_by_split.items()
    }
    # A buffer grows in place. A list of chunks would fragment the heap, and be copied at the end.
    buffers = {name: [bytearray() for _ in PARSED_FIELD_DTYPES] for name in split_names}
    used_columns = [*PAIR_VIDEO_COLUMNS, *TRIAL_COLUMN_SYNONYMS]
    notes: list[Note] = []
    for chunk in read_pair_columns(path) or read_column_chunks(
        path, required_columns=PAIR_VIDEO_COLUMNS
    ):
        if "fold" in chunk and "split" not in chunk and len(split_names) == 1:
            raise InputError(
                f"{path} has a column fold, which a protocol's `trials` would pool. Name the file "
                "in the dataset's `pairs`, which reads folds, or delete the column."
            )
        reject_misnamed_columns(path, chunk, TRIAL_COLUMN_SYNONYMS)
        notes = describe_unused_columns("trials file", chunk, used_columns)
        for split_name, rows in _group_rows_by_split(path, chunk, split_names).items():
            fields = _parse_chunk(
                rows, index_by_id_by_split[split_name], resolvers[split_name], subject_indices
            )
            for buffer, field, dtype in zip(
                buffers[split_name], fields, PARSED_FIELD_DTYPES, strict=True
            ):
                buffer.extend(field.astype(dtype, copy=False).tobytes())
    trials_by_split = {}
    repeat_count = 0
    for split_name in split_names:
        arrays: Iterator[np.ndarray] = map(
            np.frombuffer, buffers.pop(split_name), PARSED_FIELD_DTYPES, strict=True
        )
        probe_indices, reference_indices, is_genuine, line_numbers, is_same_subject = arrays
        if is_genuine.all() or not is_genuine.any():
            raise InputError(
                f"{path} needs both genuine and impostor trials in split {split_name}. Add the "
                "missing kind."
            )
        first_conflict = f"line {line_numbers[np.argmax(is_genuine != is_same_subject)]}"
        notes += check_labels(path, is_genuine, is_same_subject, first_conflict)
        trials = Trials(probe_indices, reference_indices, is_genuine)
        trials = _drop_repeated_trials(path, trials, line_numbers, len(subject_indices))
        trials_by_split[split_name] = trials
        repeat_count += len(line_numbers) - len(trials.is_genuine)
    if repeat_count:
        notes.append(Note(f"Rows that repeat an earlier trial, counted once: {repeat_count:,}"))
    return trials_by_split, notes
