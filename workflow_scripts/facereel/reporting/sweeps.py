"""A sweep's table and plot: one row and one point for each variant of a method."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from facereel.reporting import tables
from facereel.reporting.captions import (
    build_identification_caption,
    build_verification_caption,
    format_dataset_title,
)
from facereel.reporting.figures import get_line_style, open_captioned_figure
from facereel.reporting.identification import tabulate_identification_metrics
from facereel.reporting.labels import format_table_label
from facereel.reporting.results import EvaluationResults
from facereel.reporting.verification import tabulate_verification_metrics

SWEEP_METRICS_BY_TASK = {
    "verification": {"accuracy": "Accuracy at EER", "auc": "AUC"},
    "identification": {"rank1": "Rank-1"},
}
# Tick labels are rotated if their count times the longest one's length exceeds this.
MAX_UNROTATED_TICK_CHARACTERS = 45
# The series at one tick are offset within this fraction of the tick spacing.
SERIES_OFFSET_WIDTH = 0.4


def _describe_sweep(
    results: EvaluationResults, task: str, base_method: str, interval_marker: str
) -> str:
    build_caption = (
        build_verification_caption if task == "verification" else build_identification_caption
    )
    caption = build_caption(
        results, tables.build_table_notes(results, interval_marker=interval_marker)
    )
    return f"Variants of {base_method}. {caption}"


def build_sweep_table(
    results: EvaluationResults,
    task: str,
    base_method: str,
    varied_settings: Sequence[Sequence[tuple[str, str]]],
    far_percentages: Sequence[float],
) -> tables.ReportTable:
    """Return the table of `task` for the variants of `base_method` in `results`.

    It starts with each row's `varied_settings`, as names and values, and gives the TAR at each of
    `far_percentages`.
    """
    if task == "verification":
        table = tabulate_verification_metrics(results, far_percentages)
    else:
        table = tabulate_identification_metrics(results)
    table = pd.DataFrame(map(dict, varied_settings)).join(table)
    caption = _describe_sweep(results, task, base_method, "Brackets")
    return tables.ReportTable(table, format_sweep_table(table, task), caption)


def plot_sweep(
    results: EvaluationResults,
    table: pd.DataFrame,
    path: Path,
    task: str,
    base_method: str,
    draws_caption: bool,
) -> None:
    """Plot to `path` the numeric `table` that `build_sweep_table` made from the same arguments.

    With `draws_caption`, the caption is drawn below the panels.
    """
    title = f"{base_method} on {format_dataset_title(results.method_results[0].metadata)}"
    titles = [title] * len(SWEEP_METRICS_BY_TASK[task])
    caption = _describe_sweep(results, task, base_method, "Bars")
    with open_captioned_figure(path, titles, caption, draws_caption) as panels:
        draw_sweep(panels, table, task)


def get_varied_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns of a sweep's `table` that have its varied settings."""
    return list(table.columns[: table.columns.get_loc("method")])


def format_sweep_table(table: pd.DataFrame, task: str) -> pd.DataFrame:
    """Return the settings, main metrics and failure counts of `task` in `table`, as text."""
    return pd.DataFrame(
        {"Method": format_table_label(row)}
        | {name: row[name] for name in get_varied_columns(table)}
        | {
            heading: tables.format_percentage(row, name)
            for name, heading in SWEEP_METRICS_BY_TASK[task].items()
        }
        | tables.format_counts(row, tables.FAILURE_COLUMNS[task])
        for row in table.to_dict("records")
    )


def draw_sweep(panels: Sequence[Axes], table: pd.DataFrame, task: str) -> None:
    """Draw each metric of `task` in `table`, with its intervals, on one of `panels`.

    The last varied setting is the x axis. Each combination of the others is one series.
    """
    *series_columns, x_column = get_varied_columns(table)
    tick_labels = list(table[x_column].unique())
    series = table.groupby(series_columns, sort=False) if series_columns else [((), table)]
    for axes, (metric, heading) in zip(panels, SWEEP_METRICS_BY_TASK[task].items(), strict=True):
        for index, (series_values, rows) in enumerate(series):
            offset = SERIES_OFFSET_WIDTH * ((index + 0.5) / len(series) - 0.5)
            x = rows[x_column].map(tick_labels.index) + offset
            style = get_line_style(index)
            if x_column == "case":
                # Named cases are unordered, so no line joins them.
                style["linestyle"] = "none"
            settings = zip(series_columns, series_values, strict=True)
            label = ", ".join(f"{column} = {value}" for column, value in settings)
            axes.vlines(x, rows[f"{metric}_low"], rows[f"{metric}_high"], style["color"], lw=0.8)
            axes.plot(x, rows[metric], marker="o", markersize=4, label=label, **style)
        axes.set_xticks(np.arange(len(tick_labels)), tick_labels)
        if len(tick_labels) * max(map(len, tick_labels)) > MAX_UNROTATED_TICK_CHARACTERS:
            axes.set_xticklabels(tick_labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set(xlim=(-0.5, len(tick_labels) - 0.5), xlabel=x_column, ylabel=f"{heading} (%)")
    if series_columns:
        panels[0].figure.legend(
            *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2
        )
