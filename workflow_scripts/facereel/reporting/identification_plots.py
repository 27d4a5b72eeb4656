"""Plots of the CMC curve, and of TPIR against FPIR."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from facereel.errors import InputError
from facereel.metrics.identification import IdentificationResult, compute_cmc
from facereel.metrics.intervals import average_estimates, compute_interval
from facereel.metrics.open_set import estimate_tpir
from facereel.reporting.captions import build_identification_caption, format_dataset_title
from facereel.reporting.curves import set_log_rate_axis
from facereel.reporting.figures import get_line_style, open_captioned_figure
from facereel.reporting.labels import format_legend_label
from facereel.reporting.results import EvaluationResults
from facereel.reporting.tables import describe_intervals

MAX_CMC_RANK = 50
OPEN_SET_POINT_COUNT = 100


def _draw_cmc(axes: Axes, results: EvaluationResults, protocol_name: str) -> None:
    group = results.protocol_group
    # Higher ranks mark failed probes, which the curve must not count as identified.
    min_subject_count = min(
        len(np.unique(group.subject_indices[split.gallery_indices]))
        for split in group.protocols[protocol_name].splits
    )
    ranks = np.arange(1, min(min_subject_count, MAX_CMC_RANK) + 1)
    for index, result in enumerate(results.method_results):
        rates = 100 * compute_cmc(results.get_identification_results(result, protocol_name), ranks)
        axes.plot(ranks, rates, clip_on=False, **get_line_style(index))
    axes.set(
        xlim=(1, max(ranks[-1], 2)), ylim=(0, 100), xlabel="Rank", ylabel="Identification rate (%)"
    )
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _count_non_mated_searches(result: IdentificationResult) -> int:
    """Return the denominator of the FPIR: the non-mated probes that have any score."""
    has_scores = (result.top_match_indices >= 0) | result.is_incomplete
    return int(np.sum(~result.is_mated & has_scores))


def _draw_open_set(axes: Axes, results: EvaluationResults, protocol_name: str) -> None:
    results_by_method = [
        results.get_identification_results(result, protocol_name)
        for result in results.method_results
    ]
    non_mated_count = max(
        min(map(_count_non_mated_searches, split_results)) for split_results in results_by_method
    )
    if not non_mated_count:
        raise InputError(
            f"{protocol_name} has a split without non-mated probes, so it has no open-set curve. "
            "Add probes of subjects who are not in the gallery, or request its CMC curve."
        )
    # The axis starts at the lowest FPIR that any method can measure in all splits.
    min_fpir_percentage = 100 / max(non_mated_count, 2)
    fpirs = np.geomspace(min_fpir_percentage * (1 + 1e-9), 100, OPEN_SET_POINT_COUNT).tolist()
    for index, split_results in enumerate(results_by_method):
        split_estimates = [
            estimate_tpir(result, fpirs, results.resample_counts) for result in split_results
        ]
        means = [
            average_estimates([estimates[name] for estimates in split_estimates])
            for name in split_estimates[0]
        ]
        tpirs = [mean.values[0] for mean in means]
        lows, highs = np.transpose([compute_interval(mean) for mean in means])
        style = get_line_style(index)
        axes.plot(fpirs, tpirs, drawstyle="steps-post", clip_on=False, **style)
        axes.fill_between(fpirs, lows, highs, step="post", color=style["color"], alpha=0.15, lw=0)
    set_log_rate_axis(axes, min_fpir_percentage, "False positive identification rate (%)")
    axes.set(ylim=(0, 100), ylabel="True positive identification rate (%)")


def plot_identification(
    results: EvaluationResults, path: Path, is_open_set: bool, draws_caption: bool
) -> None:
    """Plot to `path` a panel for each protocol in `results`.

    The curves are TPIR against FPIR if `is_open`, and otherwise CMC. With `draws_caption`, the
    caption is drawn below them.
    """
    dataset_title = format_dataset_title(results.method_results[0].metadata)
    titles = [f"{name} on {dataset_title}" for name in results.protocol_names]
    notes = []
    if len(results.protocol.splits) > 1:
        notes.append("Curves are means over the splits.")
    if is_open_set:
        notes.append(describe_intervals(results, "Bands"))
    caption = build_identification_caption(results, notes)
    draw_panel = _draw_open_set if is_open_set else _draw_cmc
    with open_captioned_figure(path, titles, caption, draws_caption) as panels:
        for axes, protocol_name in zip(panels, results.protocol_names, strict=True):
            draw_panel(axes, results, protocol_name)
        labels = [format_legend_label(result.metadata) for result in results.method_results]
        panels[0].figure.legend(
            panels[0].lines, labels, loc="outside upper center", ncols=len(panels) + 1
        )
