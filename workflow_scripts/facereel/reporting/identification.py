"""The identification tables: of one protocol, or of several side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from facereel.metrics.identification import IdentificationResult, count_failures, estimate_rank1
from facereel.metrics.intervals import (
    Estimate,
    average_estimates,
    average_splits,
    tabulate_estimates,
)
from facereel.metrics.open_set import REPORTED_FPIR_PERCENTAGES, estimate_tpir
from facereel.reporting.captions import build_identification_caption
from facereel.reporting.labels import build_provenance_columns, format_table_label
from facereel.reporting.results import EvaluationResults
from facereel.reporting.tables import (
    FAILURE_COLUMNS,
    ReportTable,
    append_published_rows,
    build_table_notes,
    format_counts,
    format_metric_table,
    format_percentage,
)

LEAVE_ONE_OUT_NOTE = (
    "Rank-1 rate in percent, over mated probes. Sn has the subjects with at least n videos; A-B "
    "has probes from condition A and a gallery from B."
)
RANK1_NOTE = "In percent: means over splits ± SD. Rank-1 is over mated probes."
OPEN_SET_NOTE = (
    "TPIR is the fraction of those correct at rank 1 and accepted, at a threshold with at most the "
    "stated FPIR on non-mated probes. An FPIR below one false positive is omitted."
)


def estimate_mean_rank1(
    split_results: Sequence[IdentificationResult], resample_counts: np.ndarray
) -> Estimate:
    """Return the mean rank-1 rate of `split_results` in percent, for `resample_counts`."""
    return average_estimates([estimate_rank1(result, resample_counts) for result in split_results])


def compute_identification_metrics(
    split_results: Sequence[IdentificationResult], resample_counts: np.ndarray
) -> dict[str, float]:
    """Return the CSV cells of one method and protocol, with intervals from `resample_counts`.

    Rates are means over `split_results`, and counts are sums. TPIR needs non-mated probes.
    """
    pooled_result = IdentificationResult.concatenate(split_results)
    non_mated_count = int(np.sum(~pooled_result.is_mated))
    split_estimates = []
    for result in split_results:
        estimates = {"rank1": estimate_rank1(result, resample_counts)}
        if non_mated_count:
            estimates |= estimate_tpir(result, REPORTED_FPIR_PERCENTAGES, resample_counts)
        split_estimates.append(estimates)
    cells: dict[str, float] = {
        **tabulate_estimates(average_splits(split_estimates)),
        "correct": int(pooled_result.is_correct.sum()),
        "probes": int(pooled_result.is_mated.sum()),
        "people": len(np.unique(pooled_result.probe_subjects[pooled_result.is_mated])),
        **count_failures(split_results),
    }
    if non_mated_count:
        cells["strangers"] = non_mated_count
    return cells


def tabulate_identification_metrics(results: EvaluationResults) -> pd.DataFrame:
    """Return a row of metrics for each method and protocol in `results`."""
    rows = []
    for result in results.method_results:
        for protocol_name in results.protocol_names:
            split_results = results.get_identification_results(result, protocol_name)
            rows.append(
                {"method": result.metadata["method"], "protocol": protocol_name}
                | compute_identification_metrics(split_results, results.resample_counts)
                | build_provenance_columns(result.metadata)
            )
    table = pd.DataFrame(rows)
    if "strangers" in table:
        table["strangers"] = table["strangers"].fillna(0).astype(int)
    return table


def build_identification_table(
    results: EvaluationResults, published: dict[str, Any] | None = None
) -> ReportTable:
    """Return a row for each method in `results`, then any `published` rows for its protocol."""
    table = tabulate_identification_metrics(results)
    table["official"] = int(results.protocol.is_official)
    metric_notes = [RANK1_NOTE, OPEN_SET_NOTE] if "strangers" in table else [RANK1_NOTE]
    table, citations = append_published_rows(results, table, published)
    notes = build_table_notes(results, *metric_notes, *citations)
    formatted_table = format_metric_table(table, FAILURE_COLUMNS["identification"])
    return ReportTable(table, formatted_table, build_identification_caption(results, notes))


def build_leave_one_out_table(results: EvaluationResults) -> ReportTable:
    """Return the rank-1 rates in `results`, formatted with a column for each protocol."""
    table = tabulate_identification_metrics(results)
    # Each protocol has one split, so there is no SD.
    table = table.drop(columns=[name for name in table if name.endswith("_sd")])
    failure_columns = FAILURE_COLUMNS["identification"]
    formatted_table = pd.DataFrame(
        {
            "Method": format_table_label(rows.iloc[0]),
            **{row["protocol"]: format_percentage(row, "rank1") for row in rows.to_dict("records")},
            **format_counts(dict(rows[failure_columns].max()), failure_columns),
        }
        for _, rows in table.groupby("method", sort=False)
    )
    notes = build_table_notes(results, LEAVE_ONE_OUT_NOTE)
    return ReportTable(table, formatted_table, build_identification_caption(results, notes))
