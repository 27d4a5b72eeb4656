"""Read delimited text tables, as editors and spreadsheets save them, row by row.

Cells stay text, so `007` is not 7. Callers convert them, and name the line if they cannot.
`chunked_tables` reads large tables with this module's decoding, header detection and errors.
"""

import csv
import heapq
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat, zip_longest
from pathlib import Path
from typing import NamedTuple, TextIO

from facereel.datasets.model import normalize_nfc
from facereel.errors import InputError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
# The number of non-empty lines from which the separator of a table with no header is detected.
SEPARATOR_SAMPLE_LINE_COUNT = 100
# A number such as 1,234, whose comma is either a thousands separator or a decimal comma.
THOUSANDS_SEPARATOR_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# The fractional part that a spreadsheet appends to an integer. Three zeros could be thousands.
ZERO_FRACTION_PATTERN = r"[.,]0{1,2}"
PICKLE_MAGIC = b"\x80"
BOOLEAN_LITERALS = {"1": True, "true": True, "0": False, "false": False}


class TableHeader(NamedTuple):
    """The separator and the normalised column names of a table."""

    separator: str
    line_count: int
    """The number of lines above the data, titles included."""
    column_names: list[str]


class TableRow(NamedTuple):
    """The stripped cells of a row, without trailing empty ones. `line_number` is 1-based."""

    line_number: int
    cells: list[str]


class TableRecord(NamedTuple):
    """A row's cells by column name."""

    line_number: int
    cells: dict[str, str]


def read_table_rows(
    path: Path,
    *,
    min_column_count: int,
    is_data_row: Callable[[list[str]], bool],
    allow_space_separator: bool,
) -> list[TableRow]:
    """Return the data rows of the table at `path`, which has at least `min_column_count` columns.

    Rows above the first that `is_data_row` accepts are titles or a header. It must therefore also
    accept malformed data, which the caller then rejects. With `allow_space_separator`, cells may
    be separated by spaces.
    """
    lines = _read_lines(path)
    separator = _detect_separator(path, lines, min_column_count, allow_space_separator)
    rows = _parse_nonempty_rows(path, lines, separator)
    _check_quotes(path, rows, separator, min_column_count)
    start = next((index for index, row in enumerate(rows) if is_data_row(row.cells)), len(rows))
    if rows and start == len(rows) and len(rows[-1].cells) < min_column_count:
        raise InputError(
            f"{path}, line {rows[-1].line_number}: expected rows of at least {min_column_count} "
            "cells, separated by commas, semicolons or tabs. Check that this is the right file."
        )
    return rows[start:]


def read_table_records(path: Path, *, required_columns: Sequence[str]) -> list[TableRecord]:
    """Return the rows of the table at `path`, whose header has `required_columns` in any order.

    Cells are keyed by `normalize_column_name`. Cells that a short row lacks are empty.
    """
    lines = _read_lines(path)
    header = find_header(path, lines, required_columns)
    rows = [row for _, row in _iter_rows(path, lines, header.separator, start=header.line_count)]
    _check_quotes(path, rows, header.separator, len(required_columns))
    return [_build_record(path, row, header.column_names) for row in rows if row.cells]


def find_header(path: Path, lines: list[str], required_columns: Sequence[str]) -> TableHeader:
    """Return the first row in the `lines` of `path` that names all `required_columns`.

    Each of SEPARATORS is tried, and the one that yields that row is the table's separator.
    """
    candidates = (zip(_iter_rows(path, lines, sep), repeat(sep)) for sep in SEPARATORS)
    # Merged by the number of each row's last line, so that the search stops at the header.
    for (last_line_number, row), separator in heapq.merge(*candidates, key=lambda item: item[0][0]):
        column_names = list(map(normalize_column_name, row.cells))
        if set(required_columns) <= set(column_names):
            title_rows = _parse_nonempty_rows(path, lines[: row.line_number - 1], separator)
            _check_header(path, row.line_number, column_names, title_rows)
            return TableHeader(separator, last_line_number, column_names)
    raise InputError(f"{path} has no header row that names {', '.join(required_columns)}. Add one.")


def normalize_cell(cell: str) -> str:
    """Return `cell` without surrounding whitespace, in Unicode NFC."""
    return normalize_nfc(cell.strip())


def normalize_label(cell: str) -> str:
    """Return `cell` without the `.0` that a spreadsheet appends to an integer label."""
    return re.sub(rf"^(\d+){ZERO_FRACTION_PATTERN}$", r"\1", cell)


def normalize_column_name(name: str) -> str:
    """Return `name` in lower case, with an underscore for each run of whitespace."""
    return "_".join(name.casefold().split())


def parse_unsigned_int(cell: str) -> int | None:
    """Return 3 for a `cell` like `3`, `03`, `3.0` or `3,00`; else None. `3,000` is ambiguous."""
    match = re.fullmatch(rf"\+?(\d+)(?:{ZERO_FRACTION_PATTERN})?", cell)
    return int(match[1]) if match else None


def parse_boolean(cell: str) -> bool | None:
    """Return the value of a `cell` like `1`, `0`, `1.0`, `TRUE` or `false`; else None."""
    return BOOLEAN_LITERALS.get(re.sub(f"{ZERO_FRACTION_PATTERN}$", "", cell.casefold()))


def check_line_breaks(
    location: str, cell: str, column_index: int, separator: str, min_column_count: int
) -> None:
    """Raise if the multi-line `cell` at `location` may hold rows, because of a stray quote.

    A line after its first may be a row if `separator` splits it into at least `min_column_count`
    cells, and into enough to have one at `column_index`.
    """
    min_separator_count = max(column_index, min_column_count - 1)
    if any(line.count(separator) >= min_separator_count for line in cell.split("\n")[1:]):
        raise InputError(
            f"{location}: a quoted cell continues on a line that may be a separate row. Close or "
            "remove the quote, or put the cell on one line."
        )


def make_extra_cells_error(location: str, cell_count: int, column_count: int) -> InputError:
    """Return the error for a row of `cell_count` cells at `location`, under `column_count`."""
    return InputError(
        f"{location}: more cells ({cell_count}) than the header has columns ({column_count}). "
        "Put quotes around any cell that contains the separator."
    )


def make_table_read_error(path: Path, error: OSError) -> InputError:
    """Return the error for the table at `path`, which could not be read because of `error`."""
    return InputError(f"Cannot read {path}: {error.strerror}. Check the path.")


def _check_quotes(path: Path, rows: list[TableRow], separator: str, min_column_count: int) -> None:
    for row in rows:
        for column_index, cell in enumerate(row.cells):
            if "\n" in cell:
                location = f"{path}, line {row.line_number}"
                check_line_breaks(location, cell, column_index, separator, min_column_count)


def _check_header(
    path: Path, line_number: int, column_names: list[str], title_rows: list[TableRow]
) -> None:
    for name in column_names:
        if name and column_names.count(name) > 1:
            raise InputError(
                f"{path}, line {line_number}: two columns are named '{name}'. Rename one."
            )
    for row in title_rows:
        if sum(map(bool, row.cells)) >= max(2, sum(map(bool, column_names))):
            raise InputError(
                f"{path}, line {row.line_number}: this row is as wide as the header on line "
                f"{line_number}, so it may be data. Move it below the header, or delete it."
            )


def _build_record(path: Path, row: TableRow, column_names: list[str]) -> TableRecord:
    if len(row.cells) > len(column_names):
        location = f"{path}, line {row.line_number}"
        raise make_extra_cells_error(location, len(row.cells), len(column_names))
    named_cells = zip_longest(column_names, row.cells, fillvalue="")
    return TableRecord(row.line_number, {name: cell for name, cell in named_cells if name})


@contextmanager
def open_text_file(path: Path) -> Iterator[TextIO]:
    """Open `path` as UTF-8, with or without a BOM. Read and decoding errors become InputError."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        if error.object.startswith(PICKLE_MAGIC):
            raise InputError(
                f"{path} is a Python pickle, such as insightface's .bin files. It is not loaded, "
                "since that could run any code. Give a text file that names the videos or images."
            ) from None
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (CSV UTF-8).") from None
    except OSError as error:
        raise make_table_read_error(path, error) from None


def _read_lines(path: Path) -> list[str]:
    with open_text_file(path) as file:
        return file.read().split("\n")


def _parse_nonempty_rows(path: Path, lines: list[str], separator: str) -> list[TableRow]:
    rows = [row for _, row in _iter_rows(path, lines, separator) if row.cells]
    # A table that starts at column B of a spreadsheet has an empty margin.
    while rows and not any(row.cells[0] for row in rows):
        rows = [TableRow(row.line_number, row.cells[1:]) for row in rows]
    return rows


def _iter_rows(
    path: Path, lines: list[str], separator: str, start: int = 0
) -> Iterator[tuple[int, TableRow]]:
    """Yield the number of each row's last line, and the row, from `lines[start]` on.

    A quote that is never closed ends with its line.
    """
    while start < len(lines):
        end = start + 1
        if lines[start].count('"') % 2:
            remaining_lines = (f"{lines[index]}\n" for index in range(start, len(lines)))
            reader = csv.reader(
                remaining_lines, delimiter=separator, skipinitialspace=True, strict=True
            )
            with suppress(csv.Error):
                next(reader)
                end = start + reader.line_num
        yield end, TableRow(start + 1, split_line(path, "\n".join(lines[start:end]), separator))
        start = end


def _detect_separator(
    path: Path, lines: list[str], min_column_count: int, allow_space_separator: bool
) -> str:
    """Return the separator that yields the most rows of at least `min_column_count` cells."""
    sample = [line for line in lines if line.strip(",; \t")][:SEPARATOR_SAMPLE_LINE_COUNT]

    def count_full_rows(separator: str, sample: list[str]) -> int:
        return sum(len(split_line(path, line, separator)) >= min_column_count for line in sample)

    row_counts = {separator: count_full_rows(separator, sample) for separator in SEPARATORS}
    max_row_count = max(row_counts.values())
    if allow_space_separator:
        undelimited_lines = [line for line in sample if SEPARATORS.keys().isdisjoint(line)]
        if count_full_rows(" ", undelimited_lines) > max_row_count:
            return " "
    candidates = [separator for separator in SEPARATORS if row_counts[separator] == max_row_count]
    # Tabs that only pad commas or semicolons are stripped with the cells.
    if len(candidates) > 1 and max_row_count and f"{candidates[0]}\t" not in sample[-1]:
        names = [SEPARATORS[separator] for separator in candidates]
        raise InputError(
            f"{path} could be separated by {' or by '.join(names)}. "
            "Use one separator throughout, and put quotes around cells that contain another."
        )
    return candidates[0]


def split_line(path: Path, line: str, separator: str) -> list[str]:
    """Split one `line` of `path` at `separator` into stripped cells, less trailing empty ones."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path} is not a text table ({error}). Save it as CSV.") from None
    cells = list(map(normalize_cell, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells
