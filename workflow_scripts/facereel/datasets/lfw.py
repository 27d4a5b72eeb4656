"""Labeled Faces in the Wild: `<subject>/<subject>_0001.jpg`, each a video of one frame."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path

from facereel.datasets.delimited import TableRow, parse_unsigned_int, read_table_rows
from facereel.datasets.listing import (
    describe_excluded_paths,
    is_image,
    is_metadata_file,
    list_directory,
    walk_files,
)
from facereel.datasets.model import Dataset, Note, Pair, Video
from facereel.datasets.pairs import (
    PairsByLocation,
    add_pair_list,
    add_validated_pairs,
    compute_pairs_digest,
)
from facereel.datasets.root_detection import find_wrapper_directory
from facereel.errors import EmptySourceError, InputError

LFW_URL = "http://vis-www.cs.umass.edu/lfw/"
LFW_OFFICIAL_PAIR_FILE_NAME = "pairs.txt"
# Kaggle's copy has pairs.csv. It and scikit-learn's keep the file above the subjects' directory.
LFW_PAIR_FILE_NAMES = (LFW_OFFICIAL_PAIR_FILE_NAME, "pairs.csv")
# The number of parent directories of the root that are searched for a pairs file.
MAX_LEVELS_ABOVE_ROOT = 2
# `compute_pairs_digest` of the published pairs.txt.
LFW_OFFICIAL_PAIRS_DIGEST = "2e995e24782d1690dabe57eacd25c1228116c2276758cc42602ccf91d4682eb4"
LFW_ROW_FORMAT_HINT = (
    "A row is a name and two image numbers, like 'Abel_Pacheco 1 4', or else a name, a number, "
    "another name and a number. Each fold has rows of the first kind, then of the second."
)


def list_lfw(root: Path) -> Dataset:
    """List the photographs under `root`, or under the one directory that wraps them there."""
    videos, excluded_paths = _list_photographs(root) if root.is_dir() else ([], [])
    if root.is_dir() and len({video.subject for video in videos}) < 2:
        image_paths = list(filter(is_image, walk_files(root)))
        nested_paths = [path for path in image_paths if path.count("/") > 1]
        if wrapper := find_wrapper_directory(image_paths):
            videos, excluded_paths = _list_photographs(root / wrapper)
        elif not videos and nested_paths:
            candidates = sorted({str(root / path.rsplit("/", 2)[0]) for path in nested_paths})
            raise InputError(
                f"{root} holds several sets of photographs. Set the dataset's `root` to one of: "
                f"{', '.join(candidates[:5])}."
            )
    if not videos:
        error_type = EmptySourceError if root.is_dir() else InputError
        raise error_type(
            f"LFW was not found: {root} holds no <subject>/<image>. Download lfw.tgz and "
            f"{LFW_OFFICIAL_PAIR_FILE_NAME} from {LFW_URL}, and put the subjects' directories and "
            f"{LFW_OFFICIAL_PAIR_FILE_NAME} in {root}, or set the dataset's `root` to where they "
            "are."
        )
    notes = describe_excluded_paths("Files other than a subject's images", excluded_paths)
    return Dataset(tuple(sorted(videos, key=lambda video: video.id)), notes=tuple(notes))


def add_lfw_pairs(dataset: Dataset, root: Path, pairs_path: Path | None) -> Dataset:
    """Return `dataset`, listed from `root`, with the pairs of the file at `pairs_path`.

    If that is None, the nearest of LFW_PAIR_FILE_NAMES at or above the subjects' directory is used.
    A file above `root` may belong to another dataset, so it is used only if it is valid for this
    one.
    """
    if pairs_path:
        return _add_pairs_file(dataset, pairs_path)
    subject_root = Path(dataset.videos[0].path).parent.parent
    directories_in_root = [
        path for path in (subject_root, *subject_root.parents) if path.is_relative_to(root)
    ]
    directories_above_root = list(root.resolve().parents[:MAX_LEVELS_ABOVE_ROOT])
    for directory, name in product(
        directories_in_root + directories_above_root, LFW_PAIR_FILE_NAMES
    ):
        path = directory / name
        if path.exists():
            try:
                return _add_pairs_file(dataset, path)
            except InputError as error:
                if directory in directories_in_root:
                    raise
                summary = "Pairs files above the root that do not match the dataset: 1"
                note = Note(summary, str(error).rstrip("."))
                return replace(dataset, notes=(note, *dataset.notes))
    return dataset


def _add_pairs_file(dataset: Dataset, path: Path) -> Dataset:
    if paired_dataset := add_pair_list(dataset, path):
        return paired_dataset
    pairs_by_location = _read_pairs(path)
    is_official = compute_pairs_digest(pairs_by_location.values()) == LFW_OFFICIAL_PAIRS_DIGEST
    return add_validated_pairs(
        dataset,
        path,
        pairs_by_location,
        is_official=is_official,
        row_format_hint=LFW_ROW_FORMAT_HINT,
    )


def _list_photographs(root: Path) -> tuple[list[Video], list[str]]:
    """Return a video for each `<subject>/<image>` in `root`, and the paths that are excluded."""
    subjects, top_level_files = list_directory(root)
    videos = []
    excluded_paths = [name for name in top_level_files if not is_metadata_file(name)]
    for subject in subjects:
        subdirectories, file_names = list_directory(root / subject)
        excluded_paths += [f"{subject}/{name}" for name in subdirectories]
        for name in file_names:
            if is_image(name):
                path = root / subject / name
                videos.append(Video(f"{subject}/{path.stem}", subject, str(path), is_centred=True))
            elif not is_metadata_file(name):
                excluded_paths.append(f"{subject}/{name}")
    return videos, excluded_paths


def _read_pairs(path: Path) -> PairsByLocation:
    """A fold starts where a genuine pair follows an impostor pair, so no header is needed."""
    rows = read_table_rows(
        path,
        min_column_count=3,
        is_data_row=lambda cells: _is_header(cells) or _resembles_pair(cells),
        allow_space_separator=True,
    )
    header = rows.pop(0) if rows and _is_header(rows[0].cells) else None
    pairs_by_location: PairsByLocation = {}
    fold = 0
    was_genuine = False
    for row in rows:
        video_a, video_b, is_genuine = _parse_pair(path, row)
        if fold == 0 or (is_genuine and not was_genuine):
            fold += 1
        pairs_by_location[f"line {row.line_number}"] = Pair(fold, video_a, video_b, is_genuine)
        was_genuine = is_genuine
    if header:
        _check_declared_counts(path, header, pairs_by_location.values())
    return pairs_by_location


def _is_header(cells: list[str]) -> bool:
    """The header has an optional fold count, then the number of genuine pairs in a fold."""
    return len(cells) <= 2 and None not in map(parse_unsigned_int, cells)


def _check_declared_counts(path: Path, header: TableRow, pairs: Iterable[Pair]) -> None:
    declared_counts = [parse_unsigned_int(cell) or 0 for cell in header.cells]
    fold_count = declared_counts[0] if len(declared_counts) == 2 else 1
    pair_count = declared_counts[-1]
    counts = Counter((pair.fold, pair.is_genuine) for pair in pairs)
    if len(counts) != 2 * fold_count or set(counts.values()) != {pair_count}:
        raise InputError(
            f"{path}, line {header.line_number}: the header declares {fold_count:,} folds of "
            f"{pair_count:,} pairs of each kind, {2 * fold_count * pair_count:,} in all, but the "
            f"file has {counts.total():,} in {max(counts, default=(0,))[0]:,} folds. Restore the "
            "whole file, or correct or delete the header."
        )


def _resembles_pair(cells: list[str]) -> bool:
    """Even a malformed first row has a name and a number. The header has only numbers."""
    is_number = [parse_unsigned_int(cell) is not None for cell in cells]
    return any(is_number) and re.fullmatch(r"\S*[^\W\d]\S*", cells[0]) is not None


def _parse_pair(path: Path, row: TableRow) -> tuple[str, str, bool]:
    """Return the two video ids of `row`, and whether they are a genuine pair."""
    is_genuine = len(row.cells) == 3
    cells = [*row.cells[:2], row.cells[0], row.cells[2]] if is_genuine else row.cells
    subjects = cells[::2]
    image_numbers = list(map(parse_unsigned_int, cells[1::2]))
    if len(cells) != 4 or None in image_numbers or (not is_genuine and subjects[0] == subjects[1]):
        raise InputError(f"{path}, line {row.line_number}: invalid pair. {LFW_ROW_FORMAT_HINT}")
    video_a, video_b = (
        f"{subject}/{subject}_{number:04}"
        for subject, number in zip(subjects, image_numbers, strict=True)
    )
    return video_a, video_b, is_genuine
