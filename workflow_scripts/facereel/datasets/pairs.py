"""Add the pairs of a fold protocol to a dataset, with the checks that all formats share."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from facereel.datasets.delimited import parse_unsigned_int
from facereel.datasets.header_validation import (
    LABEL_SYNONYMS,
    SPLIT_SYNONYMS,
    describe_unused_columns,
    reject_misnamed_columns,
)
from facereel.datasets.model import Dataset, Note, Pair
from facereel.datasets.name_matching import VideoIdResolver
from facereel.datasets.pair_lists import (
    PAIR_VIDEO_COLUMNS,
    check_labels,
    parse_labels,
    read_pair_columns,
)
from facereel.errors import InputError

PairsByLocation = dict[str, Pair]
"""Pairs in file order, by their location in the file, such as `line 7`."""


def add_pair_list(dataset: Dataset, path: Path) -> Dataset | None:
    """Return `dataset` with the pairs of the pair list at `path`, or None for any other format.

    Without a column `fold` or `split`, all pairs are one fold.
    """
    if (chunks := read_pair_columns(path)) is None:
        return None
    subject_by_video = dataset.subject_by_video
    resolver = VideoIdResolver(subject_by_video)
    pairs_by_location: PairsByLocation = {}
    notes = []
    for chunk in chunks:
        fold_column = "fold" if "fold" in chunk or "split" not in chunk else "split"
        synonyms = {fold_column: f"split|{SPLIT_SYNONYMS}", "same": LABEL_SYNONYMS}
        reject_misnamed_columns(path, chunk, synonyms)
        notes = describe_unused_columns("pairs file", chunk, [*PAIR_VIDEO_COLUMNS, *synonyms])
        line_numbers = chunk[PAIR_VIDEO_COLUMNS[0]].line_numbers.tolist()
        ids_a, ids_b = (
            chunk[name].convert_cells(resolver.resolve_video_id, object).tolist()
            for name in PAIR_VIDEO_COLUMNS
        )
        folds = [1] * len(line_numbers)
        if fold_column in chunk:
            folds = chunk[fold_column].convert_cells(_parse_fold, int).tolist()
        labels = [
            subject_by_video[a] == subject_by_video[b] for a, b in zip(ids_a, ids_b, strict=True)
        ]
        if "same" in chunk:
            labels = parse_labels(chunk["same"]).tolist()
        pairs = map(Pair, folds, ids_a, ids_b, labels, strict=True)
        locations = (f"line {number}" for number in line_numbers)
        pairs_by_location.update(zip(locations, pairs, strict=True))
    row_format_hint = "A row has two videos and a label, 1 for the same subject or 0."
    dataset = replace(dataset, notes=(*notes, *dataset.notes))
    return add_validated_pairs(
        dataset, path, pairs_by_location, is_official=False, row_format_hint=row_format_hint
    )


def _parse_fold(cell: str, location: str) -> int:
    if (fold := parse_unsigned_int(cell)) is None:
        raise InputError(f"{location}: the fold must be a whole number, not '{cell}'. Correct it.")
    return fold


def add_validated_pairs(
    dataset: Dataset,
    path: Path,
    pairs_by_location: PairsByLocation,
    *,
    is_official: bool,
    row_format_hint: str,
    is_corrected: bool = False,
) -> Dataset:
    """Return `dataset` with `pairs_by_location`, read from `path`, and notes on their flaws.

    `is_official` marks the published protocol, and `row_format_hint` ends an error about the rows.
    If `is_corrected`, labels may contradict the subjects' names, and are not checked against them.
    """
    if not pairs_by_location:
        raise InputError(f"{path} holds no pairs. {row_format_hint}")
    subject_by_video = dataset.subject_by_video
    pairs = tuple(pairs_by_location.values())
    _check_videos(path, pairs_by_location, subject_by_video)
    _check_folds(path, pairs, row_format_hint)
    notes = _describe_protocol_flaws(pairs, subject_by_video)
    if not is_corrected:
        labels = np.array([pair.is_genuine for pair in pairs])
        is_same_subject = np.array(
            [subject_by_video[pair.video_a] == subject_by_video[pair.video_b] for pair in pairs]
        )
        conflict_location = list(pairs_by_location)[np.argmax(labels != is_same_subject)]
        notes += check_labels(path, labels, is_same_subject, conflict_location)
    return replace(dataset, pairs=pairs, is_official=is_official, notes=(*notes, *dataset.notes))


def _check_videos(
    path: Path, pairs_by_location: PairsByLocation, subject_by_video: dict[str, str]
) -> None:
    location_by_missing_id: dict[str, str] = {}
    for location, pair in pairs_by_location.items():
        for video_id in (pair.video_a, pair.video_b):
            if video_id not in subject_by_video:
                location_by_missing_id.setdefault(video_id, location)
    if location_by_missing_id:
        video_id, location = next(iter(location_by_missing_id.items()))
        other_count = len(location_by_missing_id) - 1
        suffix = f", nor are {other_count:,} more that the file names" if other_count else ""
        raise InputError(
            f"{path}, {location}: the video '{video_id}' is not in the dataset{suffix}. Unpack the "
            "whole dataset, or set its `pairs` to a file that names only your videos."
        )
    for location, pair in pairs_by_location.items():
        if pair.video_a == pair.video_b:
            raise InputError(
                f"{path}, {location}: '{pair.video_a}' is paired with itself. Correct or delete it."
            )


def _check_folds(path: Path, pairs: tuple[Pair, ...], row_format_hint: str) -> None:
    fold_labels = {(pair.fold, pair.is_genuine) for pair in pairs}
    for fold, is_genuine in sorted(fold_labels):
        if (fold, not is_genuine) not in fold_labels:
            raise InputError(
                f"{path}: fold {fold} has no {'impostor' if is_genuine else 'genuine'} pair, so "
                f"its error rates are undefined. Give every fold both kinds. {row_format_hint}"
            )


def _describe_protocol_flaws(
    pairs: tuple[Pair, ...], subject_by_video: dict[str, str]
) -> list[Note]:
    """Return notes on repeated pairs, and on subjects who are in more than one fold."""
    notes = []
    distinct_pairs = {frozenset((pair.video_a, pair.video_b)) for pair in pairs}
    if repeat_count := len(pairs) - len(distinct_pairs):
        notes.append(Note(f"Pairs that repeat an earlier one, and count again: {repeat_count:,}"))
    folds_by_subject = defaultdict(set)
    for pair in pairs:
        for video_id in (pair.video_a, pair.video_b):
            folds_by_subject[subject_by_video[video_id]].add(pair.fold)
    if subjects := [subject for subject, folds in folds_by_subject.items() if len(folds) > 1]:
        notes.append(Note(f"Subjects in more than one fold: {len(subjects):,}", min(subjects)))
    return notes


def compute_pairs_digest(pairs: Iterable[Pair]) -> str:
    """Return a SHA-256 of `pairs` that ignores their order, and that of the videos in each."""
    rows = sorted(
        (pair.fold, *sorted((pair.video_a, pair.video_b)), int(pair.is_genuine)) for pair in pairs
    )
    text = "\n".join(",".join(map(str, row)) for row in rows)
    return hashlib.sha256(text.encode()).hexdigest()
