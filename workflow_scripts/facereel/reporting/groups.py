"""Tables of rates by a manifest column, such as camera or demographic group, at one threshold."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from facereel.metrics.groups import GroupRates, estimate_group_rates
from facereel.metrics.identification import IdentificationResult, count_failures, estimate_rank1
from facereel.metrics.intervals import tabulate_estimates
from facereel.metrics.open_set import convert_to_scored_pairs
from facereel.metrics.roc import ScoredPairs
from facereel.protocols.model import Split
from facereel.reporting.captions import build_identification_caption, build_verification_caption
from facereel.reporting.inputs import GroupColumn
from facereel.reporting.labels import build_provenance_columns, format_table_label
from facereel.reporting.results import EvaluationResults, MethodResult
from facereel.reporting.tables import (
    FAILURE_COLUMNS,
    ReportTable,
    build_table_notes,
    format_counts,
    format_percentage,
)

EMPTY_GROUP_LABEL = "(empty)"
# For a template whose videos are in different groups.
MIXED_GROUP_LABEL = "(mixed)"
# For a pair whose two sides are in different groups.
CROSS_GROUP_LABEL = "(across groups)"
ALL_GROUPS_LABEL = "(all)"
GROUP_METRIC_HEADINGS = {
    "rank1": "Rank-1",
    "tar": "TAR",
    "far": "FAR",
    "tpir": "TPIR",
    "fpir": "FPIR",
}


class _ColumnNames(NamedTuple):
    """The CSV columns in which a task reports `GroupRates`."""

    true_positive_rate: str
    false_positive_rate: str
    genuine_count: str
    impostor_count: str


_COLUMN_NAMES_BY_TASK = {
    "verification": _ColumnNames("tar", "far", "same_pairs", "different_pairs"),
    "identification": _ColumnNames("tpir", "fpir", "probes", "strangers"),
}


def _assign_groups(results: EvaluationResults, column: GroupColumn) -> tuple[list[str], np.ndarray]:
    """Return the sorted labels of the tested groups, and the group index of each video or template.

    Values of `column` that differ only in case are one group. An untested entry gets index 0.
    """
    protocol_group = results.protocol_group
    label_by_casefold: dict[str, str] = {}

    def resolve_label(entry_id: str) -> str:
        values = {
            column.value_by_video.get(video_id) or EMPTY_GROUP_LABEL
            for video_id in protocol_group.expand_templates([entry_id])
        }
        labels = {label_by_casefold.setdefault(value.casefold(), value) for value in sorted(values)}
        return labels.pop() if len(labels) == 1 else MIXED_GROUP_LABEL

    tested_ids = protocol_group.get_split_ids(results.protocol.splits)
    label_by_id = {entry_id: resolve_label(entry_id) for entry_id in tested_ids}
    group_labels = sorted(set(label_by_id.values()))
    index_by_label = {label: index for index, label in enumerate(group_labels)}
    group_indices = [
        index_by_label[label_by_id[entry_id]] if entry_id in label_by_id else 0
        for entry_id in protocol_group.ids
    ]
    return group_labels, np.array(group_indices, np.int32)


def _tabulate_group_rates(
    result: MethodResult,
    task: str,
    group_labels: Sequence[str],
    rates: GroupRates,
    failure_counts: Sequence[dict[str, int]],
) -> list[dict[str, Any]]:
    """Return a row for each of `group_labels`, then one for all groups together."""
    names = _COLUMN_NAMES_BY_TASK[task]
    threshold = rates.thresholds[0] if len(rates.thresholds) == 1 else np.nan
    return [
        {
            "method": result.metadata["method"],
            "group": label,
            **tabulate_estimates({names.true_positive_rate: rates.true_positive_rates[index]}),
            **tabulate_estimates({names.false_positive_rate: rates.false_positive_rates[index]}),
            names.genuine_count: rates.genuine_counts[index],
            names.impostor_count: rates.impostor_counts[index],
            **failure_counts[index],
            "threshold": threshold,
            **build_provenance_columns(result.metadata),
        }
        for index, label in enumerate([*group_labels, ALL_GROUPS_LABEL])
    ]


def _build_group_table(
    column: GroupColumn, task: str, rows: list[dict[str, Any]], caption: str
) -> ReportTable:
    """Groups with no trials are omitted."""
    names = _COLUMN_NAMES_BY_TASK[task]
    count_columns = [names.genuine_count, names.impostor_count, *FAILURE_COLUMNS[task]]
    table = pd.DataFrame(row for row in rows if any(row[name] for name in count_columns))
    metric_names = [
        name for name in GROUP_METRIC_HEADINGS if name in table and table[name].notna().any()
    ]
    formatted_table = pd.DataFrame(
        {"Method": format_table_label(row), column.name.capitalize(): row["group"]}
        | {GROUP_METRIC_HEADINGS[name]: format_percentage(row, name) for name in metric_names}
        | format_counts(row, count_columns)
        for row in table.to_dict("records")
    )
    return ReportTable(table, formatted_table, caption)


def _describe_threshold(column: GroupColumn, impostor_noun: str) -> str:
    percentage = column.false_positive_percent
    return (
        "In percent. All groups share one threshold per split, or for the pooled folds, set to "
        f"accept {percentage:g}% of all {impostor_noun}. With fewer than {100 / percentage:,.0f} "
        "of them it is undefined, and rates at it are omitted. Intervals treat it as fixed."
    )


def _iter_grouped_pairs(
    results: EvaluationResults, result: MethodResult, group_indices: np.ndarray, cross_index: int
) -> Iterator[tuple[ScoredPairs, np.ndarray]]:
    """Yield each split's pairs with their groups. `cross_index` is for pairs across groups."""
    (protocol_name,) = results.protocol_names

    def assign_pair_groups(split: Split) -> np.ndarray:
        probe_groups, reference_groups = (
            group_indices[indices]
            for indices in results.protocol_group.get_trials(protocol_name, split)[:2]
        )
        return np.where(probe_groups == reference_groups, probe_groups, cross_index)

    # The groups are computed first, so that their temporary arrays are freed before scores load.
    split_groups = map(assign_pair_groups, results.protocol.splits)
    for pair_groups, pairs in zip(split_groups, results.iter_scored_pairs(result), strict=True):
        yield pairs, pair_groups


def build_verification_group_table(results: EvaluationResults, column: GroupColumn) -> ReportTable:
    """Return the TAR and FAR in `results` for each value of `column`.

    A pair is in a group if both of its sides are.
    """
    group_labels, group_indices = _assign_groups(results, column)
    cross_index = len(group_labels)
    group_labels.append(CROSS_GROUP_LABEL)
    rows = []
    for result in results.method_results:
        splits = _iter_grouped_pairs(results, result, group_indices, cross_index)
        if results.protocol.is_cross_validation:
            fold_pairs, fold_groups = zip(*splits, strict=True)
            splits = iter([(ScoredPairs.concatenate(fold_pairs), np.concatenate(fold_groups))])
        rates = estimate_group_rates(
            splits, len(group_labels), column.false_positive_percent, results.resample_counts
        )
        failure_counts = [{"failed_pairs": count} for count in rates.failed_counts]
        rows += _tabulate_group_rates(result, "verification", group_labels, rates, failure_counts)
    notes = build_table_notes(results, _describe_threshold(column, "impostor pairs"))
    caption = build_verification_caption(results, notes)
    return _build_group_table(column, "verification", rows, caption)


def build_identification_group_table(
    results: EvaluationResults, column: GroupColumn
) -> ReportTable:
    """Return the rank-1 rate, TPIR and FPIR in `results` for each value of `column`.

    A search is in its probe's group. The searches of all splits are pooled.
    """
    group_labels, group_indices = _assign_groups(results, column)
    split_groups = [group_indices[split.probe_indices] for split in results.protocol.splits]
    probe_groups = np.concatenate(split_groups)
    group_masks = [probe_groups == index for index in range(len(group_labels))]
    rows = []
    for result in results.method_results:
        split_results = results.get_identification_results(result)
        splits = zip(map(convert_to_scored_pairs, split_results), split_groups, strict=True)
        rates = estimate_group_rates(
            splits, len(group_labels), column.false_positive_percent, results.resample_counts
        )
        pooled_result = IdentificationResult.concatenate(split_results)
        group_results = [
            IdentificationResult(*(array[mask] for array in pooled_result)) for mask in group_masks
        ]
        group_results.append(pooled_result)
        failure_counts = [count_failures([group_result]) for group_result in group_results]
        group_rows = _tabulate_group_rates(
            result, "identification", group_labels, rates, failure_counts
        )
        for row, group_result in zip(group_rows, group_results, strict=True):
            rank1 = estimate_rank1(group_result, results.resample_counts)
            # The rank-1 columns come directly after these two.
            key_cells = {"method": row["method"], "group": row["group"]}
            rows.append(key_cells | tabulate_estimates({"rank1": rank1}) | row)
    notes = build_table_notes(results, _describe_threshold(column, "non-mated probes"))
    caption = build_identification_caption(results, notes)
    return _build_group_table(column, "identification", rows, caption)
