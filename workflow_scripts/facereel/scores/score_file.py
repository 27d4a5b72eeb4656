"""Read another system's score file: video_a, video_b, score or distance, and optionally same."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facereel.datasets.chunked_tables import read_column_chunks
from facereel.datasets.delimited import THOUSANDS_SEPARATOR_PATTERN, parse_boolean
from facereel.datasets.name_matching import VideoIdResolver
from facereel.datasets.pair_lists import PAIR_VIDEO_COLUMNS
from facereel.errors import InputError
from facereel.method.fitted import FAILED_COMPARISON_SCORE
from facereel.protocols.model import build_index_by_id
from facereel.scores.store import FAILED_SCORE

SIGN_BY_SCORE_COLUMN = {"score": 1, "distance": -1}
# As NumPy, R, spreadsheets and databases write a missing value.
MISSING_VALUE_TOKENS = {"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "none", "null"}
# The codes of the cells of the column `same` that are neither 0 nor 1.
MISSING_LABEL = 2
INVALID_LABEL = 3


class ScoreRows(NamedTuple):
    """The rows of a score file, as arrays of shape (row_count,)."""

    probe_indices: np.ndarray
    reference_indices: np.ndarray
    scores: np.ndarray
    """Higher is more similar, so distances are negated. A failure is `FAILED_SCORE`."""
    labels: np.ndarray
    """0 for an impostor pair, 1 for a genuine pair, `MISSING_LABEL` or `INVALID_LABEL`."""
    line_numbers: np.ndarray


class _ScoreParser:
    """Parses the cells of one column, with commas as decimal separators.

    That is valid only if no cell has a point, and some comma cannot be a thousands separator.
    """

    def __init__(self, column_name: str) -> None:
        self._column_name = column_name
        self._has_decimal_point = False
        self._has_decimal_comma = False
        self._first_comma_cell: tuple[str, str] | None = None

    def _build_error(self, cell: str, location: str) -> InputError:
        return InputError(
            f"{location}: the {self._column_name} '{cell}' is ambiguous or is not a finite number. "
            "Write it like 1234.5, or leave it empty if the comparison failed."
        )

    def parse_cell(self, cell: str, location: str) -> float:
        if cell.casefold() in MISSING_VALUE_TOKENS:
            return FAILED_SCORE
        text = cell.replace("\N{MINUS SIGN}", "-")
        self._has_decimal_point |= "." in text
        if "," in text:
            self._first_comma_cell = self._first_comma_cell or (cell, location)
            self._has_decimal_comma |= not THOUSANDS_SEPARATOR_PATTERN.fullmatch(text)
        try:
            score = SIGN_BY_SCORE_COLUMN[self._column_name] * float(text.replace(",", "."))
        except ValueError:
            score = math.nan
        if math.isnan(score) or score == math.inf:
            raise self._build_error(cell, location)
        return score if score > FAILED_COMPARISON_SCORE else FAILED_SCORE

    def check_commas(self) -> None:
        """Raise InputError if the commas parsed so far may have been thousands separators."""
        if self._first_comma_cell and (self._has_decimal_point or not self._has_decimal_comma):
            raise self._build_error(*self._first_comma_cell)


def _parse_label(cell: str, _location: str) -> int:
    if not cell:
        return MISSING_LABEL
    is_genuine = parse_boolean(cell)
    return INVALID_LABEL if is_genuine is None else is_genuine


def read_score_rows(path: Path, subject_by_video: Mapping[str, str]) -> ScoreRows:
    """Return the rows of the file `path`, with videos as indices into `subject_by_video`."""
    resolver = VideoIdResolver(subject_by_video)
    index_by_id = build_index_by_id(subject_by_video)

    def resolve_index(cell: str, location: str) -> int:
        return index_by_id[resolver.resolve_video_id(cell, location)]

    parsed_chunks = []
    parser = None
    for chunk in read_column_chunks(path, required_columns=PAIR_VIDEO_COLUMNS):
        column_names = SIGN_BY_SCORE_COLUMN.keys() & chunk.keys()
        if len(column_names) != 1:
            raise InputError(
                f"{path} needs one column named score (higher is more similar) or one named "
                "distance (lower is more similar), and not both. Change its header."
            )
        (column_name,) = column_names
        parser = parser or _ScoreParser(column_name)
        line_numbers = chunk[column_name].line_numbers.astype(np.int32)
        if "same" in chunk:
            labels = chunk["same"].convert_cells(_parse_label, np.int8)
        else:
            labels = np.full(len(line_numbers), MISSING_LABEL, np.int8)
        probe_indices, reference_indices = (
            chunk[name].convert_cells(resolve_index, np.int32) for name in PAIR_VIDEO_COLUMNS
        )
        scores = chunk[column_name].convert_cells(parser.parse_cell, float)
        parsed_chunks.append(
            ScoreRows(probe_indices, reference_indices, scores, labels, line_numbers)
        )
    if parser is None:
        raise InputError(f"{path} has no rows below its header. Add one for each pair.")
    parser.check_commas()
    return ScoreRows(*map(np.concatenate, zip(*parsed_chunks, strict=True)))
