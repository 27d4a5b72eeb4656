"""The CSV files that the workflow writes, safe to open in a spreadsheet."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from facereel.storage.atomic import write_atomically

# A leading apostrophe prevents formula injection. It is escaped too, so escaping is reversible.
_ESCAPED_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "'")


def _map_text_column(column: pd.Series, transform: Callable[[str], str]) -> pd.Series:
    """Transform the categories, since millions of rows share a few thousand values."""
    return column.astype("category").cat.rename_categories(transform)


def _escape_cell(text: str) -> str:
    return f"'{text}" if text.startswith(_ESCAPED_PREFIXES) else text


def _unescape_cell(text: str) -> str:
    return text.removeprefix("'")


def write_csv(
    path: str | Path,
    table: pd.DataFrame | Iterable[pd.DataFrame],
    float_format: str | None = None,
) -> None:
    """Write `table`, or its chunks of rows, to `path` atomically, with pandas' `float_format`."""
    options: Any = {"float_format": float_format, "lineterminator": "\n"}
    chunks = [table] if isinstance(table, pd.DataFrame) else table
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        for index, chunk in enumerate(chunks):
            text_columns = chunk.select_dtypes(include=["str", "category"])
            escaped = {name: _map_text_column(chunk[name], _escape_cell) for name in text_columns}
            chunk.assign(**escaped).to_csv(file, index=False, header=index == 0, **options)


def read_csv(path: str | Path, text_columns: list[str]) -> pd.DataFrame:
    """Read what `write_csv` wrote to `path`. In `text_columns`, `007` and `NA` remain strings."""
    table = pd.read_csv(path, dtype=dict.fromkeys(text_columns, "str"), keep_default_na=False)
    unescaped = {name: _map_text_column(table[name], _unescape_cell) for name in text_columns}
    return table.assign(**unescaped)
