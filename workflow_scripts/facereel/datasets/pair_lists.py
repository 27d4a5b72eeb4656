"""Read pair lists: tables with a header, or rows of `label path path` or `path path label`."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facereel.datasets.chunked_tables import TableColumn, read_column_chunks, read_first_lines
from facereel.datasets.delimited import (
    SEPARATORS,
    TableHeader,
    normalize_column_name,
    parse_boolean,
    split_line,
)
from facereel.datasets.model import Note
from facereel.errors import InputError

PAIR_VIDEO_COLUMNS = ("video_a", "video_b")
_PATH_PATTERN = re.compile(r".+[/\\].+|.+\.[A-Za-z]\w{1,4}")


def _classify_cell(cell: str) -> str:
    if _PATH_PATTERN.fullmatch(cell):
        return "path"
    return "other" if parse_boolean(cell) is None else "label"


def _infer_column_names(cells: list[str]) -> list[str] | None:
    """Return the column names of `cells`, if they are two paths and an optional label."""
    match list(map(_classify_cell, cells)):
        case ["label", "path", "path"]:
            return ["same", *PAIR_VIDEO_COLUMNS]
        case ["path", "path", "label"]:
            return [*PAIR_VIDEO_COLUMNS, "same"]
        case ["path", "path"]:
            return [*PAIR_VIDEO_COLUMNS]
    return None


def _infer_header(path: Path, lines: list[str]) -> TableHeader | None:
    """Infer the columns from the first row with two paths. The rows above it are titles."""
    for index, line in enumerate(lines):
        for separator in (*SEPARATORS, " "):
            if separator == " " and any(other in line for other in SEPARATORS):
                continue
            cells = split_line(path, line, separator)
            if column_names := _infer_column_names(cells):
                return TableHeader(separator, index, column_names)
            if sum(_PATH_PATTERN.fullmatch(cell) is not None for cell in cells) > 1:
                return None
    return None


def _reject_single_path_rows(path: Path, lines: list[str]) -> None:
    rows = [words for line in lines if (words := line.replace(",", " ").split())]
    if rows and all(
        len(row) == 2 and _PATH_PATTERN.fullmatch(row[0]) and row[1].isdecimal() for row in rows
    ):
        raise InputError(
            f"{path} has one file and one number on each line, so a pair takes two lines. Write "
            "each pair on one line: path, path, and 1 for the same subject or 0."
        )


def read_pair_columns(path: Path) -> Iterator[dict[str, TableColumn]] | None:
    """Return the columns of the pair list at `path` in chunks, or None for any other format."""
    lines = read_first_lines(path)
    _reject_single_path_rows(path, lines)
    rows = (split_line(path, line, separator) for line in lines for separator in SEPARATORS)
    for cells in rows:
        names = list(map(normalize_column_name, cells))
        # YouTube Faces' format may have such a header too, and is read by position.
        if set(PAIR_VIDEO_COLUMNS) <= set(names):
            is_ytf_order = len(names) >= 5 and names[2:4] == [*PAIR_VIDEO_COLUMNS]
            if is_ytf_order and names[1] != "fold":
                return None
            return read_column_chunks(path, required_columns=PAIR_VIDEO_COLUMNS)
    header = _infer_header(path, lines)
    if header is None:
        return None
    return read_column_chunks(path, required_columns=PAIR_VIDEO_COLUMNS, header=header)


def parse_labels(column: TableColumn) -> np.ndarray:
    """Return the cells of `column`, the `same` column of a table, as booleans."""

    def parse_label(cell: str, location: str) -> bool:
        if (is_genuine := parse_boolean(cell)) is None:
            raise InputError(f"{location}: `same` is '{cell}'. Write 1 or 0, or delete the column.")
        return is_genuine

    return column.convert_cells(parse_label, bool)


def check_labels(
    path: Path, labels: np.ndarray, is_same_subject: np.ndarray, first_conflict_location: str
) -> list[Note]:
    """Return a note on `labels` that differ from `is_same_subject`; raise if they look inverted.

    Both arrays have one boolean for each pair of `path`. `first_conflict_location` is that of the
    first difference, such as "line 7". Labels look inverted if most of both classes differ.
    """
    is_conflict = labels != is_same_subject
    if not is_conflict.any():
        return []
    conflict_count = np.count_nonzero(is_conflict)
    class_masks = labels, ~labels
    if all(
        2 * np.count_nonzero(is_conflict[mask]) > np.count_nonzero(mask) for mask in class_masks
    ):
        raise InputError(
            f"{path}, {first_conflict_location}: the label contradicts the subjects' names, as "
            f"do {conflict_count:,} of all {len(labels):,}. Write 1 for one subject and 0 for two."
        )
    summary = "Pairs whose label contradicts the subjects' names, and is used as given"
    return [Note(f"{summary}: {conflict_count:,}; the first is on {first_conflict_location}")]
