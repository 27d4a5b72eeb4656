"""Figures of ROC or DET curves, with one curve per method and protocol."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from facereel.metrics.roc import ScoredPairs, average_roc_curves, compute_roc
from facereel.reporting.captions import build_verification_caption, format_dataset_title
from facereel.reporting.curves import RocSummary, draw_det, draw_log_roc, draw_roc
from facereel.reporting.figures import open_captioned_figure
from facereel.reporting.labels import format_legend_label
from facereel.reporting.results import EvaluationResults, MethodResult

DRAW_FUNCTION_BY_VIEW = {"roc": draw_roc, "det": draw_det, "roc_log": draw_log_roc}
# The height of a legend's title and margins, in rows.
LEGEND_EXTRA_ROWS = 2


def compute_roc_summary(
    results: EvaluationResults, method_result: MethodResult, protocol_name: str
) -> RocSummary:
    """Return the curve of `method_result` on the protocol `protocol_name` of `results`.

    As in the table, folds are pooled and other splits are averaged.
    """
    splits: Iterable[ScoredPairs] = results.iter_scored_pairs(method_result, protocol_name)
    if results.protocol_group.protocols[protocol_name].is_cross_validation:
        splits = [ScoredPairs.concatenate(splits)]
    curves = []
    max_impostor_count = 1
    for pairs in splits:
        curves.append(compute_roc(pairs.scores, pairs.is_genuine))
        impostor_count = int(np.sum(~pairs.is_genuine & (pairs.scores > -np.inf)))
        max_impostor_count = max(max_impostor_count, impostor_count)
    auc, eer = np.mean([(roc.auc, roc.eer) for roc in curves], axis=0)
    return RocSummary(average_roc_curves(curves), auc, eer, max_impostor_count)


def _compute_panel_curves(
    results: EvaluationResults, protocol_names: Sequence[str]
) -> dict[str, RocSummary]:
    """Return each method's curve, by legend label, on those `protocol_names` that `results` has."""
    curves = {}
    for protocol_name in protocol_names:
        if protocol_name not in results.protocol_names:
            continue
        suffix = f", {protocol_name}" if len(results.protocol_names) > 1 else ""
        for result in results.method_results:
            label = format_legend_label(result.metadata) + suffix
            curves[label] = compute_roc_summary(results, result, protocol_name)
    return curves


def plot_verification(
    results: EvaluationResults,
    path: Path,
    view: str,
    protocols_by_panel: Iterable[tuple[str, list[str]]],
    draws_caption: bool,
) -> None:
    """Plot the curves of `results` to `path`. `view` is a key of `DRAW_FUNCTION_BY_VIEW`.

    `protocols_by_panel` has the title and the protocol names of each panel. With `draws_caption`,
    the caption is drawn below the panels.
    """
    dataset_title = format_dataset_title(results.method_results[0].metadata)
    curves_by_title = {}
    for title, protocol_names in protocols_by_panel:
        if curves := _compute_panel_curves(results, protocol_names):
            curves_by_title[f"{title} on {dataset_title}"] = curves
    notes = []
    if len(results.protocol_names) > 1:
        notes.append("Other protocols use pair subsets.")
    if len(results.protocol.splits) > 1 and not results.protocol.is_cross_validation:
        notes.append("Each curve is the mean over the splits at each false accept rate.")
    caption = build_verification_caption(results, notes)
    titles = list(curves_by_title)
    legend_row_count = max(map(len, curves_by_title.values())) + LEGEND_EXTRA_ROWS
    with open_captioned_figure(path, titles, caption, draws_caption, legend_row_count) as panels:
        for axes, curves in zip(panels, curves_by_title.values(), strict=True):
            DRAW_FUNCTION_BY_VIEW[view](axes, curves)
