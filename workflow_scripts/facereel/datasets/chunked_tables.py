"""Read delimited tables of millions of rows in chunks, as categorical columns.

Decoding, header detection, cell normalisation and error messages are those of `delimited`. Only the
tokeniser differs: this module uses that of pandas, for speed.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facereel.datasets.delimited import (
    TableHeader,
    check_line_breaks,
    find_header,
    make_extra_cells_error,
    make_table_read_error,
    normalize_cell,
    open_text_file,
)
from facereel.errors import InputError

ROWS_PER_CHUNK = 1_000_000
MAX_HEADER_SEARCH_LINES = 1000
READ_BUFFER_BYTES = 2**22


class TableColumn(NamedTuple):
    """Row i has the stripped text `categories[codes[i]]`, and starts on line `line_numbers[i]`."""

    path: Path
    categories: list[str]
    codes: np.ndarray
    line_numbers: np.ndarray

    def select_rows(self, row_selector: np.ndarray) -> TableColumn:
        """Return the rows that `row_selector`, a boolean mask or an index array, selects."""
        return self._replace(
            codes=self.codes[row_selector], line_numbers=self.line_numbers[row_selector]
        )

    def format_location(self, row_index: Any) -> str:
        """Return the file and line of the row at `row_index`, for an error message."""
        return f"{self.path}, line {self.line_numbers[row_index]}"

    def get_nonempty_mask(self) -> np.ndarray:
        """Return, for each row, whether its cell has any text."""
        return np.array(list(map(bool, self.categories)))[self.codes]

    def convert_cells(self, convert: Callable[[str, str], Any], dtype: Any) -> np.ndarray:
        """Return `convert(cell, location)` for each row, as an array of `dtype`.

        `convert` is called once for each distinct cell, with the location of its first occurrence.
        """
        first_line_numbers = np.full(len(self.categories), -1)
        first_line_numbers[self.codes[::-1]] = self.line_numbers[::-1]
        values = np.zeros(len(self.categories), dtype)
        path = str(self.path)
        for code, line_number in enumerate(first_line_numbers.tolist()):
            if line_number >= 0:
                values[code] = convert(self.categories[code], f"{path}, line {line_number}")
        return values[self.codes]


def count_lines(path: Path) -> int:
    """Return the number of line feeds in the file at `path`, without decoding it."""
    try:
        with path.open("rb") as file:
            blocks = iter(lambda: file.read(READ_BUFFER_BYTES), b"")
            return sum(block.count(b"\n") for block in blocks)
    except OSError as error:
        raise make_table_read_error(path, error) from None


def read_first_lines(path: Path) -> list[str]:
    """Return the lines of the table at `path` that are searched for a header."""
    with open_text_file(path) as file:
        return [line.rstrip("\n") for line in islice(file, MAX_HEADER_SEARCH_LINES)]


def read_column_chunks(
    path: Path, *, required_columns: Sequence[str], header: TableHeader | None = None
) -> Iterator[dict[str, TableColumn]]:
    """Yield the columns of the table at `path` by name, for ROWS_PER_CHUNK rows at a time.

    The header must name `required_columns`, as in `read_table_records`. Pass `header` for a table
    that has no header row. Empty rows are skipped.
    """
    first_lines = read_first_lines(path)
    header = header or find_header(path, first_lines, required_columns)
    # One column more than the widest line has, so that an extra cell is detected, not truncated.
    column_count = max(line.count(header.separator) for line in first_lines) + 2
    for columns in _iter_chunks(path, header, column_count):
        _check_cells(columns, header, len(required_columns))
        is_nonempty = np.any([column.get_nonempty_mask() for column in columns], axis=0)
        if is_nonempty.any():
            yield {
                name: column.select_rows(is_nonempty)
                for name, column in zip(header.column_names, columns, strict=False)
                if name
            }


def _iter_chunks(path: Path, header: TableHeader, column_count: int) -> Iterator[list[TableColumn]]:
    """Yield `column_count` columns for each chunk of the rows below `header`."""
    import pandas as pd

    options: Any = {
        "sep": header.separator,
        "names": range(column_count),
        "chunksize": ROWS_PER_CHUNK,
        "skip_blank_lines": False,
        "skipinitialspace": True,
        "na_filter": False,
    }
    with open_text_file(path) as file:
        for _ in range(header.line_count):
            file.readline()
        last_line_number = header.line_count
        try:
            for chunk in pd.read_csv(file, dtype=object, **options):
                if not isinstance(chunk.index, pd.RangeIndex):
                    raise pd.errors.ParserError("its first row has too many cells")
                factorized = [pd.factorize(chunk[name].to_numpy()) for name in chunk]
                line_counts = _count_lines_per_row(factorized, len(chunk))
                line_numbers = last_line_number + 1 + line_counts.cumsum() - line_counts
                last_line_number += line_counts.sum()
                yield [
                    TableColumn(path, list(map(normalize_cell, cells)), codes, line_numbers)
                    for codes, cells in factorized
                ]
        except pd.errors.ParserError as error:
            raise InputError(
                f"{path} cannot be parsed below its header on line {header.line_count} "
                f"({str(error).strip()}). Give each row as many cells as the header, and close "
                "every quote."
            ) from None


def _count_lines_per_row(
    factorized: Sequence[tuple[np.ndarray, Any]], row_count: int
) -> np.ndarray:
    """`factorized` has each column's codes and distinct cells. A quoted cell may span lines."""
    line_counts = np.ones(row_count, int)
    for codes, cells in factorized:
        if "\n" in "".join(cells):
            line_counts += np.array([cell.count("\n") for cell in cells])[codes]
    return line_counts


def _check_cells(columns: list[TableColumn], header: TableHeader, min_column_count: int) -> None:
    """Raise if a row has more cells than `header`, or a stray quote."""
    column_count = len(header.column_names)
    for column_index, column in enumerate(columns):
        if column_index >= column_count and any(column.categories):
            row_index = column.get_nonempty_mask().argmax()
            is_nonempty = [bool(other.categories[other.codes[row_index]]) for other in columns]
            cell_count = int(np.flatnonzero(is_nonempty)[-1]) + 1
            raise make_extra_cells_error(
                column.format_location(row_index), cell_count, column_count
            )
        is_multiline = np.array(["\n" in cell for cell in column.categories])
        if is_multiline.any():
            for row_index in np.flatnonzero(is_multiline[column.codes]):
                cell = column.categories[column.codes[row_index]]
                location = column.format_location(row_index)
                check_line_breaks(location, cell, column_index, header.separator, min_column_count)
