"""The verification tables: one row per method, or per method and fold."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from facereel.metrics.intervals import Estimates, tabulate_estimates
from facereel.metrics.roc import ScoredPairs, compute_roc
from facereel.metrics.verification import (
    FoldEvaluator,
    ThresholdCalibration,
    estimate_fold_metrics,
    estimate_split_metrics,
)
from facereel.reporting.captions import build_verification_caption
from facereel.reporting.labels import build_provenance_columns, format_table_label
from facereel.reporting.results import EvaluationResults, MethodResult
from facereel.reporting.tables import (
    FAILURE_COLUMNS,
    ReportTable,
    append_published_rows,
    build_table_notes,
    format_counts,
    format_metric_heading,
    format_metric_table,
    format_percentage,
)


def describe_verification_metrics(results: EvaluationResults) -> str:
    """Return the caption's sentences on how the metrics of `results` are aggregated."""
    if results.protocol.is_cross_validation:
        return (
            "In percent. Accuracies are means over folds ± SD; the trained threshold comes from "
            "other folds. AUC, EER and TAR are pooled over all pairs."
        )
    if len(results.protocol.splits) > 1:
        return "In percent: means over splits ± SD."
    return "In percent, pooled over all pairs."


def _load_calibration(
    results: EvaluationResults, result: MethodResult
) -> ThresholdCalibration | None:
    """Return the scores that train the thresholds of `result`, or None if it has none."""
    (protocol_name,) = results.protocol_names
    index_by_fold = {split.name: index for index, split in enumerate(results.protocol.splits)}
    if not result.threshold_folds or len(index_by_fold) < 2:
        return None
    threshold_folds = {}
    for fold, index in index_by_fold.items():
        fold_names = map(str, result.threshold_folds[fold])
        threshold_folds[index] = [
            index_by_fold[name] for name in fold_names if name in index_by_fold
        ]
    store = result.calibration_scores
    scores_by_fold = [
        store.read_trial_scores(protocol_name, split)
        for split in store.protocol_group.protocols[protocol_name].splits
    ]
    return ThresholdCalibration(scores_by_fold, threshold_folds)


def _count_pairs(pairs: ScoredPairs) -> dict[str, int]:
    return {"pairs": len(pairs.is_genuine), "failed_pairs": int(np.sum(pairs.scores == -np.inf))}


def compute_verification_metrics(
    results: EvaluationResults, method_result: MethodResult, far_percentages: Sequence[float]
) -> tuple[Estimates, dict[str, int]]:
    """Return the metrics of `method_result` in `results`, and its `pairs` and `failed_pairs`.

    There is a TAR for each of `far_percentages`.
    """
    pair_counts = Counter[str]()

    def record_counts(pairs: ScoredPairs) -> ScoredPairs:
        pair_counts.update(_count_pairs(pairs))
        return pairs

    # The pairs are counted as they are consumed, so that each split is read once.
    splits = map(record_counts, results.iter_scored_pairs(method_result))
    if results.protocol.is_cross_validation:
        folds = list(splits)
        calibration = _load_calibration(results, method_result)
        estimates = estimate_fold_metrics(
            folds, far_percentages, results.resample_counts, calibration
        )
    else:
        estimates = estimate_split_metrics(splits, far_percentages, results.resample_counts)
    return estimates, pair_counts


def tabulate_verification_metrics(
    results: EvaluationResults, far_percentages: Sequence[float]
) -> pd.DataFrame:
    """Return a row for each method in `results`, with the TAR at each of `far_percentages`."""
    rows = []
    for result in results.method_results:
        estimates, pair_counts = compute_verification_metrics(results, result, far_percentages)
        rows.append(
            {"method": result.metadata["method"]}
            | tabulate_estimates(estimates)
            | pair_counts
            | {"official": int(results.protocol.is_official)}
            | build_provenance_columns(result.metadata)
        )
    return pd.DataFrame(rows)


def build_verification_table(
    results: EvaluationResults,
    far_percentages: Sequence[float],
    published: dict[str, Any] | None = None,
) -> ReportTable:
    """Return a row for each method in `results`, then any `published` rows for its protocol.

    There is a TAR column for each of `far_percentages`.
    """
    table = tabulate_verification_metrics(results, far_percentages)
    table, citations = append_published_rows(results, table, published)
    notes = build_table_notes(results, describe_verification_metrics(results), *citations)
    formatted_table = format_metric_table(table, FAILURE_COLUMNS["verification"])
    return ReportTable(table, formatted_table, build_verification_caption(results, notes))


def _iter_fold_cells(
    results: EvaluationResults, result: MethodResult
) -> Iterator[dict[str, float]]:
    """Yield the metrics of each fold or split of `result`, on the observed data."""
    observed_counts = results.resample_counts[:1]
    splits = results.iter_scored_pairs(result)
    # Only folds train each other's thresholds, so other splits need not be in memory together.
    batches: Iterable[list[ScoredPairs]] = (
        [list(splits)] if results.protocol.is_cross_validation else ([pairs] for pairs in splits)
    )
    for folds in batches:
        evaluator = FoldEvaluator(folds, _load_calibration(results, result))
        eer_accuracies = evaluator.compute_eer_accuracies(observed_counts)
        thresholds, trained_accuracies = evaluator.evaluate_trained_thresholds(observed_counts)
        for index, pairs in enumerate(folds):
            yield {
                "accuracy": 100 * eer_accuracies[index, 0],
                "auc": 100 * float(compute_roc(pairs.scores, pairs.is_genuine).auc),
                "trained_accuracy": 100 * trained_accuracies[index, 0],
                "threshold": thresholds[index, 0],
                **_count_pairs(pairs),
            }


def build_fold_table(results: EvaluationResults) -> ReportTable:
    """Return a row for each method and fold in `results`.

    Folds that were used for development can thus be reported separately from the rest.
    """
    splits = results.protocol.splits
    table = pd.DataFrame(
        {"method": result.metadata["method"], "fold": split.name}
        | cells
        | build_provenance_columns(result.metadata)
        for result in results.method_results
        for cells, split in zip(_iter_fold_cells(results, result), splits, strict=True)
    )
    metric_names = ("accuracy", "auc", "trained_accuracy")
    formatted_table = pd.DataFrame(
        {"Method": format_table_label(row), "Fold": row["fold"]}
        | {format_metric_heading(name): format_percentage(row, name) for name in metric_names}
        | format_counts(row, FAILURE_COLUMNS["verification"])
        for row in table.to_dict("records")
    )
    return ReportTable(table, formatted_table, build_verification_caption(results, ["In percent."]))
