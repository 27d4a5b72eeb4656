"""The tables of Bhatt et al. and Chen et al., with measured values beside the published ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from facereel.metrics.intervals import average_estimates, compute_interval, tabulate_estimates
from facereel.protocols.model import ALL_PAIRS_PROTOCOL, ProtocolGroup
from facereel.reporting.captions import build_identification_caption, build_verification_caption
from facereel.reporting.identification import (
    LEAVE_ONE_OUT_NOTE,
    compute_identification_metrics,
    estimate_mean_rank1,
)
from facereel.reporting.labels import build_provenance_columns, format_table_label
from facereel.reporting.results import EvaluationResults, MethodResult
from facereel.reporting.tables import (
    METRIC_HEADINGS,
    ReportTable,
    build_table_notes,
    format_percentage,
)
from facereel.reporting.verification import (
    compute_verification_metrics,
    describe_verification_metrics,
)

PublishedTable = Mapping[str, Any]
AVERAGE_ROW_LABEL = "Average"
BHATT_METRICS = ("accuracy", "trained_accuracy", "auc", "eer")
CHEN_COUNT_COLUMNS = ("correct", "probes", "people", "failed_probes", "failed_pairs", "strangers")


def describe_published_table(published_table: PublishedTable) -> str:
    """Return the caption's sentences on the source and the data of `published_table`."""
    return (
        f"Published values are not measured here: they are on {published_table['data']}, from "
        f"{published_table['source']}. Parentheses give the measured minus the published value, "
        f"only where protocol and metric match. {published_table.get('note', '')}"
    ).strip()


def _build_published_cells(
    metric_name: str, measured_value: float, published_value: float, is_comparable: bool
) -> dict[str, float]:
    difference = measured_value - published_value if is_comparable else np.nan
    return {f"{metric_name}_published": published_value, f"{metric_name}_difference": difference}


def _format_published_cell(row: Mapping[str, Any], metric_name: str, decimals: int) -> str:
    value = row.get(f"{metric_name}_published")
    if pd.isna(value):
        return "n/a"
    text = f"{value:.{decimals}f}"
    if pd.notna(sd := row.get(f"{metric_name}_published_sd")):
        text += f" ± {sd:.1f}"
    if pd.notna(difference := row.get(f"{metric_name}_difference")):
        text += f" ({difference:+.{decimals}f})"
    return text


def _format_bhatt_table(table: pd.DataFrame) -> pd.DataFrame:
    """Below each method's row is the published one."""
    rows = []
    for row in table.to_dict("records"):
        measured_cells = [format_percentage(row, name) for name in BHATT_METRICS]
        published_cells = [_format_published_cell(row, name, decimals=1) for name in BHATT_METRICS]
        rows.append([format_table_label(row), *measured_cells])
        rows.append([f"published, {row['published_on']}", *published_cells])
    headings = [METRIC_HEADINGS[name] for name in BHATT_METRICS]
    return pd.DataFrame(rows, columns=["Method", *headings])


def build_bhatt_table(results: EvaluationResults, published: dict[str, Any]) -> ReportTable:
    """Return table 1 of Bhatt et al. for the methods in `results`, beside the `published` values.

    Differences are given only on the official pairs.
    """
    is_official = results.protocol.is_official
    rows = []
    for result in results.method_results:
        method = result.metadata["method"]
        published_values = published["methods"][method]
        estimates, pair_counts = compute_verification_metrics(results, result, far_percentages=[])
        row = {"method": method} | tabulate_estimates(estimates) | pair_counts
        for name in BHATT_METRICS:
            published_value = published_values.get(name, np.nan)
            row |= _build_published_cells(name, row[name], published_value, is_official)
            if f"{name}_sd" in row:
                row[f"{name}_published_sd"] = published_values.get(f"{name}_sd", np.nan)
        row |= {"published_on": published["data"], "official": int(is_official)}
        rows.append(row | build_provenance_columns(result.metadata))
    table = pd.DataFrame(rows)
    notes = build_table_notes(
        results, describe_verification_metrics(results), describe_published_table(published)
    )
    caption = build_verification_caption(results, notes)
    return ReportTable(table, _format_bhatt_table(table), caption)


def _has_published_counts(
    group: ProtocolGroup, protocol_name: str, published: PublishedTable
) -> bool:
    """Return whether `protocol_name` has as many subjects and videos as in the paper."""
    # The paper gives no counts for the SD and HD videos, which partition those of S2.
    if protocol_name not in published["counts"]:
        protocol_name = ALL_PAIRS_PROTOCOL
    probe_indices = group.protocols[protocol_name].splits[0].probe_indices
    subject_count = len(set(group.subject_indices[probe_indices]))
    counts = {"people": subject_count, "videos": len(probe_indices)}
    return bool(counts == published["counts"][protocol_name])


def _compute_rank1_cells(
    results: EvaluationResults, result: MethodResult
) -> dict[str, dict[str, float]]:
    """Return the rank-1 cells of `result` for each protocol, then for the mean over protocols."""
    cells_by_protocol = {}
    estimates = []
    for protocol_name in results.protocol_names:
        split_results = results.get_identification_results(result, protocol_name)
        cells = compute_identification_metrics(split_results, results.resample_counts)
        cells_by_protocol[protocol_name] = {
            name: value
            for name, value in cells.items()
            if not name.endswith("_sd") and "tpir" not in name
        }
        rank1 = estimate_mean_rank1(split_results, results.resample_counts)
        # A protocol with few subjects and no error has no variance in the bootstrap of the mean.
        estimates.append(rank1._replace(bounds=compute_interval(rank1)))
    mean_cells = tabulate_estimates({"rank1": average_estimates(estimates)})
    return cells_by_protocol | {AVERAGE_ROW_LABEL: mean_cells}


def _format_chen_table(table: pd.DataFrame) -> pd.DataFrame:
    """Methods are columns. Below each protocol's row is the published one."""
    rows = []
    for protocol_name, protocol_table in table.groupby("protocol", sort=False):
        records = protocol_table.to_dict("records")
        measured_cells = [format_percentage(row, "rank1", decimals=2) for row in records]
        published_cells = [_format_published_cell(row, "rank1", decimals=2) for row in records]
        rows.append([protocol_name, *measured_cells])
        rows.append([f"published, {records[0]['published_on']}", *published_cells])
    method_labels = map(format_table_label, table.drop_duplicates("method").to_dict("records"))
    return pd.DataFrame(rows, columns=["Protocol", *method_labels])


def build_chen_table(results: EvaluationResults, published: dict[str, Any]) -> ReportTable:
    """Return a table of Chen et al. for the methods in `results`, beside the `published` values.

    It has a row for each method and protocol, and one for the mean over protocols within each
    resample. Differences are given only where the counts of subjects and videos are the paper's.
    """
    is_comparable = {
        name: _has_published_counts(results.protocol_group, name, published)
        for name in results.protocol_names
    }
    is_comparable[AVERAGE_ROW_LABEL] = (
        all(is_comparable.values()) and results.protocol_names == published["protocols"]
    )
    row_labels = [*published["protocols"], AVERAGE_ROW_LABEL]
    rows = []
    for result in results.method_results:
        method = result.metadata["method"]
        published_values = dict(zip(row_labels, published["methods"].get(method, []), strict=False))
        for name, cells in _compute_rank1_cells(results, result).items():
            published_cells = _build_published_cells(
                "rank1", cells["rank1"], published_values.get(name, np.nan), is_comparable[name]
            )
            rows.append(
                {"method": method, "protocol": name}
                | cells
                | published_cells
                | {"published_on": published["data"]}
                | build_provenance_columns(result.metadata)
            )
    table = pd.DataFrame(rows)
    # Nullable integers, since the row of the mean has no counts.
    table = table.astype({name: "Int64" for name in CHEN_COUNT_COLUMNS if name in table})
    notes = build_table_notes(results, LEAVE_ONE_OUT_NOTE, describe_published_table(published))
    caption = build_identification_caption(results, notes)
    return ReportTable(table, _format_chen_table(table), caption)
