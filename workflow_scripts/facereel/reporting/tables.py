"""Formats and writes result tables: numeric as CSV, and rounded as Markdown, LaTeX and HTML."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from facereel.reporting.labels import FOOTNOTES_BY_FLAG, format_table_label, list_footnotes
from facereel.reporting.markup import (
    render_html_page,
    render_html_table,
    render_latex_table,
    render_markdown_table,
)
from facereel.reporting.results import EvaluationResults
from facereel.storage.atomic import write_text
from facereel.storage.spreadsheets import write_csv

METRIC_HEADINGS = {
    "accuracy": "Accuracy at EER",
    "trained_accuracy": "At trained threshold",
    "auc": "AUC",
    "eer": "EER",
    "rank1": "Rank-1",
}
COUNT_HEADINGS = {
    "same_pairs": "Genuine pairs",
    "different_pairs": "Impostor pairs",
    "probes": "Mated",
    "strangers": "Non-mated",
    "failed_probes": "Failed probes",
    "failed_pairs": "Failed pairs",
}
FAILURE_COLUMNS = {
    "verification": ["failed_pairs"],
    "identification": ["failed_probes", "failed_pairs"],
}


class ReportTable(NamedTuple):
    numeric_table: pd.DataFrame
    """For the CSV file."""
    formatted_table: pd.DataFrame
    """Strings, for the other formats."""
    caption: str


def format_metric_heading(metric_name: str) -> str:
    """Return the heading of `metric_name`, such as "TAR at 1% FAR" for `tar_at_far_1`."""
    if match := re.fullmatch(r"(\w+)_at_([a-z]+)_(.+)", metric_name):
        true_rate_name, false_rate_name, percentage = match.groups()
        return f"{true_rate_name.upper()} at {percentage}% {false_rate_name.upper()}"
    return METRIC_HEADINGS[metric_name]


def describe_intervals(results: EvaluationResults, interval_marker: str) -> str:
    """Return the sentence on the intervals of `results`. `interval_marker` is such as "Bars"."""
    return (
        f"{interval_marker} show 95% intervals from {results.resample_count:,} bootstrap resamples "
        "of subjects, widened for small samples (Korn-Graubard)."
    )


def build_table_notes(
    results: EvaluationResults, *notes: str, interval_marker: str = "Brackets"
) -> list[str]:
    """Return `notes`, the sentence on `interval_marker`, and the footnotes of `results`."""
    footnotes = list_footnotes([result.metadata for result in results.method_results])
    return [*notes, describe_intervals(results, interval_marker), *footnotes]


def format_counts(row: Mapping[str, Any], count_columns: Iterable[str]) -> dict[str, str]:
    """Return the `count_columns` of `row` as text, by heading. A missing count is empty."""
    return {
        COUNT_HEADINGS[name]: "" if pd.isna(row[name]) else f"{row[name]:,}"
        for name in count_columns
    }


def _format_interval(low: float, high: float, sign: str) -> str:
    """Use one decimal, or as many more as keep `low` and `high` distinct."""
    decimals = next((count for count in range(1, 9) if round(low, count) != round(high, count)), 1)
    return f"[{low:{sign}.{decimals}f}, {high:{sign}.{decimals}f}]"


def format_percentage(
    row: Mapping[str, Any], metric_name: str, sign: str = "", decimals: int = 1
) -> str:
    """Return `metric_name` in `row` to `decimals` places, with its SD and interval if present.

    `sign` is the sign option of a format specification.
    """
    value, sd, low, high = (
        row.get(metric_name + suffix, math.nan) for suffix in ("", "_sd", "_low", "_high")
    )
    if pd.isna(value):
        return "n/a"
    text = f"{value:{sign}.{decimals}f}"
    if pd.notna(sd):
        text += f" ± {sd:.1f}"
    if pd.notna(low):
        text += f" {_format_interval(low, high, sign)}"
    return text


def format_metric_table(table: pd.DataFrame, count_columns: Sequence[str]) -> pd.DataFrame:
    """Return as text each metric that any row of `table` has, then the `count_columns`."""
    metric_names = [name for name in table if f"{name}_low" in table and table[name].notna().any()]
    return pd.DataFrame(
        {"Method": format_table_label(row)}
        | {format_metric_heading(name): format_percentage(row, name) for name in metric_names}
        | format_counts(row, count_columns)
        for row in table.to_dict("records")
    )


def append_published_rows(
    results: EvaluationResults, table: pd.DataFrame, published: dict[str, Any] | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return `table` with the `published` rows for the protocol of `results`, and their citation.

    A row that has none of the metrics of `table` is omitted. With no rows, there is no citation.
    """
    if not published:
        return table, []
    rows = []
    for method, values in published["protocols"].get(results.protocol_names[0], {}).items():
        cells = {name: value for name, value in values.items() if name in table}
        if any(f"{name}_low" in table for name in cells):
            row = {"method": method, "data": "published", "remark": "published"}
            rows.append(row | dict.fromkeys(FOOTNOTES_BY_FLAG, "") | cells)
    if not rows:
        return table, []
    # Nullable integers, since the published rows have no counts.
    table = table.astype(dict.fromkeys(table.select_dtypes("int"), "Int64"))
    citation = (
        "Published rows are not measured here: they are on the full protocol, from "
        f"{published['source']}."
    )
    return pd.concat([table, pd.DataFrame(rows)], ignore_index=True), [citation]


def write_table(paths: Sequence[Path], table: ReportTable) -> None:
    """Write `table` to `paths`: CSV, Markdown, LaTeX and optionally HTML, in that order."""
    csv_path, markdown_path, latex_path, *html_paths = paths
    numeric_table, formatted_table, caption = table
    if "threshold" in numeric_table:
        # A threshold must stay exact, and `float_format` does not round an object column.
        numeric_table = numeric_table.astype({"threshold": object})
    write_csv(csv_path, numeric_table, float_format="%.4f")
    write_text(markdown_path, render_markdown_table(formatted_table, caption))
    write_text(latex_path, render_latex_table(formatted_table, caption))
    for path in html_paths:
        body = render_html_table(formatted_table, caption)
        write_text(path, render_html_page(Path(path).stem, body))
