"""Tables that test each method against a reference method, on the same bootstrap resamples."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from facereel.metrics.identification import count_failures
from facereel.metrics.intervals import Estimate
from facereel.metrics.paired_comparison import apply_holm_correction, compare_estimates
from facereel.reporting.captions import build_identification_caption, build_verification_caption
from facereel.reporting.identification import estimate_mean_rank1
from facereel.reporting.labels import build_provenance_columns, format_table_label
from facereel.reporting.results import EvaluationResults, MethodResult, ResultMetadata
from facereel.reporting.tables import (
    METRIC_HEADINGS,
    ReportTable,
    build_table_notes,
    format_counts,
    format_percentage,
)
from facereel.reporting.verification import compute_verification_metrics

CaptionBuilder = Callable[[EvaluationResults, list[str]], str]
PAIRED_TEST_COLUMNS = ("difference", "difference_low", "difference_high", "p")
# The CSV columns that divide the tests into families for Holm's correction, and their headings.
FAMILY_HEADINGS = {"measure": "Metric", "protocol": "Protocol"}


class Measurement(NamedTuple):
    """One method's result in one family of tests."""

    estimate: Estimate
    failure_counts: dict[str, int]
    has_scores: bool
    """False if all of its comparisons failed."""


# By family: the name of a metric or of a protocol.
Measurements = Mapping[str, Measurement]


def _describe_tests(reference: str, family_column: str) -> str:
    return (
        f"Differences from {reference} in percentage points, on the same resamples. "
        "p is two-sided, and at least that of the exact sign-flip test over subjects; Holm's "
        f"correction is over the methods with scores, per {FAMILY_HEADINGS[family_column].lower()}."
    )


def _compute_paired_test(measurement: Measurement, baseline: Measurement) -> tuple[float, ...]:
    """Return the `PAIRED_TEST_COLUMNS` of `measurement` against `baseline`."""
    if not (measurement.has_scores and baseline.has_scores):
        return np.nan, np.nan, np.nan, np.nan
    if measurement is baseline:
        return 0, np.nan, np.nan, np.nan
    return compare_estimates(measurement.estimate, baseline.estimate)


def _tabulate_comparisons(
    method_metadata: Sequence[ResultMetadata],
    method_measurements: Sequence[Measurements],
    reference: str,
    family_column: str,
) -> pd.DataFrame:
    """Return a row for each method and family. The rows of `reference` have no test."""
    method_names = [metadata["method"] for metadata in method_metadata]
    baselines = method_measurements[method_names.index(reference)]
    rows = []
    for metadata, measurements in zip(method_metadata, method_measurements, strict=True):
        for family, measurement in measurements.items():
            test_values = _compute_paired_test(measurement, baselines[family])
            rows.append(
                {
                    "method": metadata["method"],
                    "reference": reference,
                    family_column: family,
                    "value": measurement.estimate.values[0],
                    **dict(zip(PAIRED_TEST_COLUMNS, test_values, strict=True)),
                    "p_holm": np.nan,
                    **measurement.failure_counts,
                    **build_provenance_columns(metadata),
                }
            )
    table = pd.DataFrame(rows)
    table["p_holm"] = table.groupby(family_column)["p"].transform(apply_holm_correction)
    return table


def _format_p_value(p_value: float) -> str:
    if pd.isna(p_value):
        return ""
    return f"{p_value:.3f}" if p_value >= 0.001 else "<0.001"


def _format_difference(row: Mapping[str, object]) -> str:
    if row["method"] == row["reference"]:
        return "reference"
    return format_percentage(row, "difference", sign="+")


def _format_comparisons(table: pd.DataFrame, family_column: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Method": format_table_label(row),
            FAMILY_HEADINGS[family_column]: METRIC_HEADINGS.get(family, family),
            "Value": format_percentage(row, "value"),
            "Difference": _format_difference(row),
            "p": _format_p_value(row["p"]),
            "Holm's p": _format_p_value(row["p_holm"]),
            **format_counts(row, table.filter(like="failed_").columns),
        }
        for family, rows in table.groupby(family_column, sort=False)
        for row in rows.to_dict("records")
    )


def _build_comparison_table(
    results: EvaluationResults,
    method_measurements: Sequence[Measurements],
    reference: str,
    family_column: str,
    build_caption: CaptionBuilder,
) -> ReportTable:
    method_metadata = [result.metadata for result in results.method_results]
    table = _tabulate_comparisons(method_metadata, method_measurements, reference, family_column)
    notes = build_table_notes(results, _describe_tests(reference, family_column))
    caption = build_caption(results, notes)
    return ReportTable(table, _format_comparisons(table, family_column), caption)


def _measure_verification(results: EvaluationResults, result: MethodResult) -> Measurements:
    estimates, pair_counts = compute_verification_metrics(results, result, far_percentages=[])
    failure_counts = {"failed_pairs": pair_counts["failed_pairs"]}
    has_scores = pair_counts["failed_pairs"] < pair_counts["pairs"]
    return {
        name: Measurement(estimates[name], failure_counts, has_scores)
        for name in ("accuracy", "auc")
    }


def _measure_identification(
    results: EvaluationResults, result: MethodResult, protocol_name: str
) -> Measurement:
    split_results = results.get_identification_results(result, protocol_name)
    rank1 = estimate_mean_rank1(split_results, results.resample_counts)
    failure_counts = count_failures(split_results)
    has_scores = failure_counts["failed_pairs"] < results.protocol_group.count_trials(protocol_name)
    return Measurement(rank1, failure_counts, has_scores)


def build_verification_comparison_table(results: EvaluationResults, reference: str) -> ReportTable:
    """Test the accuracy at EER and the AUC of each method in `results` against `reference`."""
    measurements = [_measure_verification(results, result) for result in results.method_results]
    return _build_comparison_table(
        results, measurements, reference, "measure", build_verification_caption
    )


def build_identification_comparison_table(
    results: EvaluationResults, reference: str
) -> ReportTable:
    """Test the rank-1 rate of each method in `results` against `reference`, in each protocol."""
    measurements = [
        {name: _measure_identification(results, result, name) for name in results.protocol_names}
        for result in results.method_results
    ]
    return _build_comparison_table(
        results, measurements, reference, "protocol", build_identification_caption
    )
