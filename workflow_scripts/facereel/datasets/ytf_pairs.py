"""YouTube Faces' fold protocol, from splits.txt, splits_corrected.txt or meta_and_splits.mat."""

import operator
import re
from dataclasses import replace
from pathlib import Path

from facereel.datasets.delimited import TableRow, parse_boolean, parse_unsigned_int, read_table_rows
from facereel.datasets.mat_files import read_mat_file
from facereel.datasets.model import Dataset, Note, Pair
from facereel.datasets.pairs import (
    PairsByLocation,
    add_pair_list,
    add_validated_pairs,
    compute_pairs_digest,
)
from facereel.errors import InputError

# `compute_pairs_digest` of the published splits.txt.
YTF_OFFICIAL_PAIRS_DIGEST = "74d024142730a4eca8d8f3a2d1cf0628b6e765233abae544d66cd4516980ac1d"
YTF_MAT_FILE_HINT = "Restore it from meta_data, or name splits.txt in the dataset's `pairs`."
# In the sixth column, these are rejected as labels rather than ignored as comments.
UNSUPPORTED_LABELS = {"yes", "no", "y", "n", "same", "different", "-1"}
YTF_ROW_FORMAT_HINT = (
    "The columns must be, in this order: fold, pair number, video, video, same (1 or 0) and "
    "optionally a corrected label, like '1, 1, Sadie_Frost/1, Sadie_Frost/5, 1'."
)


def add_pairs_from_file(dataset: Dataset, path: Path) -> Dataset:
    """Return `dataset`, of any layout, with the validated pairs of the file at `path`.

    The file is in one of YouTube Faces' formats, or is a pair list.
    """
    if not path.exists():
        raise InputError(f"The pairs file {path} does not exist. Correct the dataset's `pairs`.")
    corrected_pairs = None
    notes: list[Note] = []
    if path.suffix == ".mat":
        original_pairs = _read_mat_pairs(path)
    elif paired_dataset := add_pair_list(dataset, path):
        return paired_dataset
    else:
        original_pairs, corrected_pairs, notes = _read_splits(path)
    dataset = add_validated_pairs(
        dataset,
        path,
        corrected_pairs or original_pairs,
        is_official=compute_pairs_digest(original_pairs.values()) == YTF_OFFICIAL_PAIRS_DIGEST,
        row_format_hint=YTF_ROW_FORMAT_HINT,
        is_corrected=bool(corrected_pairs),
    )
    if corrected_pairs:
        is_changed = map(
            operator.ne, corrected_pairs.values(), original_pairs.values(), strict=True
        )
        notes = [Note(f"Corrected labels were used ({sum(is_changed):,} changed)"), *notes]
    return replace(dataset, notes=(*notes, *dataset.notes))


def _read_splits(path: Path) -> tuple[PairsByLocation, PairsByLocation | None, list[Note]]:
    """Return the pairs labelled by column 5, those labelled by any column 6, and notes."""
    rows = read_table_rows(
        path, min_column_count=5, is_data_row=_resembles_pair, allow_space_separator=True
    )
    corrected_row = next(filter(_has_correction, rows), None)
    for row in rows:
        location = f"{path}, line {row.line_number}"
        if len(row.cells) < 5:
            raise InputError(
                f"{location}: expected 5 or 6 cells, not {len(row.cells)}. {YTF_ROW_FORMAT_HINT}"
            )
        if sum(bool(re.fullmatch(r"\S+[/\\]\S+", cell)) for cell in row.cells[5:]) > 1:
            raise InputError(
                f"{location}: a second pair seems to follow. Put one pair on each row."
            )
        if corrected_row and not _has_correction(row):
            raise InputError(
                f"{location}: the sixth cell is '{''.join(row.cells[5:6])}', but line "
                f"{corrected_row.line_number} has a corrected label there. Give one in every row, "
                "or move the comments to a seventh column."
            )

    def parse_pairs(column_count: int) -> PairsByLocation:
        """The last of the first `column_count` columns is the label."""
        truncated_rows = (TableRow(row.line_number, row.cells[:column_count]) for row in rows)
        return {f"line {row.line_number}": _parse_pair(path, row) for row in truncated_rows}

    original_pairs = parse_pairs(5)
    corrected_pairs = parse_pairs(6) if corrected_row else None
    column_count = 6 if corrected_row else 5
    notes = []
    if any(len(row.cells) > column_count for row in rows):
        summary = (
            f"In the pairs file, cells after the first {column_count} were ignored as comments"
        )
        notes.append(Note(summary))
    return original_pairs, corrected_pairs, notes


def _has_correction(row: TableRow) -> bool:
    """Return whether the sixth cell of `row` is a label, even an unsupported one."""
    cell = "".join(row.cells[5:6]).casefold()
    return parse_boolean(cell) is not None or cell in UNSUPPORTED_LABELS


def _resembles_pair(cells: list[str]) -> bool:
    """Any one criterion suffices, so that a malformed first row is not skipped as a title."""
    is_value = [
        parse_unsigned_int(cell) is not None or parse_boolean(cell) is not None for cell in cells
    ]
    text = " ".join(cells).replace("\\", "/")
    return (
        is_value[0]
        or (any(is_value) and len(cells) > 2)
        or re.search(r"[^\W\d]/\d", text) is not None
        or sum("/" in word for word in re.split(r"[\s,;]", text)) > 1
    )


def _parse_pair(path: Path, row: TableRow) -> Pair:
    location = f"{path}, line {row.line_number}"
    fold = parse_unsigned_int(row.cells[0])
    if not fold:
        raise InputError(
            f"{location}: the fold must be a whole number from 1, not '{row.cells[0]}'. "
            f"{YTF_ROW_FORMAT_HINT}"
        )
    for label in row.cells[4:]:
        if parse_boolean(label) is None:
            raise InputError(
                f"{location}: the label must be 1 or 0, not '{label}'. {YTF_ROW_FORMAT_HINT}"
            )
    video_a, video_b = (cell.replace("\\", "/") for cell in row.cells[2:4])
    return Pair(fold, video_a, video_b, bool(parse_boolean(row.cells[-1])))


def _read_mat_pairs(path: Path) -> PairsByLocation:
    variables = read_mat_file(path, YTF_MAT_FILE_HINT)
    pairs_by_location = {}
    try:
        id_by_index = {
            index: str(name.item()).replace("\\", "/")
            for index, name in enumerate(variables["video_names"].ravel(), start=1)
        }
        splits = variables["Splits"]
        # MATLAB drops the last axis when there is one fold.
        folds = splits.reshape(len(splits), 3, -1).transpose(2, 0, 1).tolist()
        for fold, triples in enumerate(folds, start=1):
            for pair_number, (index_a, index_b, label) in enumerate(triples, start=1):
                is_genuine = {0: False, 1: True}[label]
                pair = Pair(fold, id_by_index[index_a], id_by_index[index_b], is_genuine)
                pairs_by_location[f"fold {fold}, pair {pair_number}"] = pair
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{path} does not hold YouTube Faces' `video_names` and `Splits` ({error!r}). "
            + YTF_MAT_FILE_HINT
        ) from None
    return pairs_by_location
