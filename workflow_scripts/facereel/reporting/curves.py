"""Draws ROC and DET curves on Matplotlib axes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter
from matplotlib.transforms import offset_copy

from facereel.metrics.roc import Roc
from facereel.reporting.figures import get_line_style

MAX_CURVE_POINTS = 2000
DET_TICK_PERCENTAGES = np.array([0.01, 0.1, 1, 5, 20, 50, 80, 95])
# The DET axes start at this tick, 1%, or at a lower one.
MAX_FIRST_TICK_INDEX = 2
# The distance from the bottom of a panel to its legend, in typographic points.
LEGEND_OFFSET_POINTS = 28
FAR_AXIS_LABEL = "False accept rate (%)"
TAR_AXIS_LABEL = "True accept rate (%)"


class RocSummary(NamedTuple):
    """One method's curve and its metrics, as fractions."""

    roc: Roc
    auc: float
    eer: float
    max_impostor_count: int
    """The highest number of scored impostor pairs in one split."""


def downsample_curve(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a subset of the points `x`, `y` of a polyline.

    It deviates from the original by at most 1 / MAX_CURVE_POINTS of the arc length.
    """
    arc_lengths = np.append(0, np.cumsum(np.hypot(np.diff(x), np.diff(y))))
    bin_indices = np.floor(arc_lengths * MAX_CURVE_POINTS / (arc_lengths[-1] or 1))
    is_first_in_bin = np.diff(bin_indices, prepend=-1) > 0
    is_last_in_bin = np.diff(bin_indices, append=np.inf) > 0
    is_selected = is_first_in_bin | is_last_in_bin
    return x[is_selected], y[is_selected]


def _draw_with_legend(
    axes: Axes,
    curves: Mapping[str, RocSummary],
    polylines: Sequence[tuple[np.ndarray, np.ndarray]],
    clip_on: bool,
) -> None:
    """The legend is below the panel, where it cannot cover a curve."""
    lines = [
        axes.plot(x, y, clip_on=clip_on, **get_line_style(index))[0]
        for index, (x, y) in enumerate(polylines)
    ]
    labels = [
        f"{name} ({100 * curve.auc:.1f}, {100 * curve.eer:.1f})" for name, curve in curves.items()
    ]
    legend_transform = offset_copy(
        axes.transAxes, axes.get_figure(root=True), y=-LEGEND_OFFSET_POINTS, units="points"
    )
    axes.legend(
        lines,
        labels,
        title="Method (AUC, EER)",
        alignment="left",
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=legend_transform,
        borderaxespad=0,
    )


def _compute_probit(rates: np.ndarray) -> np.ndarray:
    # Imported here, since the import is a sixth of the run time of a job that draws another curve.
    from scipy.special import ndtri

    return ndtri(rates)


def _compute_det_points(roc: Roc, min_rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the FAR and FRR of `roc` as normal deviates, clipped beyond the fraction `min_rate`.

    Points are interpolated, since the straight segment of a tie is curved on this scale.
    """
    rate_sums = roc.far + roc.tar
    grid = np.union1d(rate_sums, np.linspace(0, rate_sums[-1], MAX_CURVE_POINTS))
    error_rates = np.array([np.interp(grid, rate_sums, rates) for rates in (roc.far, 1 - roc.tar)])
    far, frr = _compute_probit(np.clip(error_rates, min_rate / 2, 1 - min_rate / 2))
    return far, frr


def draw_det(axes: Axes, curves: Mapping[str, RocSummary]) -> None:
    """Draw `curves`, keyed by legend label, as DET curves on `axes`.

    The axes start at the highest tick that is at most the FAR of one false accept.
    """
    min_far_percentage = 100 / max(curve.max_impostor_count for curve in curves.values())
    first_tick_index = np.searchsorted(DET_TICK_PERCENTAGES, min_far_percentage, "right") - 1
    ticks = DET_TICK_PERCENTAGES[np.clip(first_tick_index, 0, MAX_FIRST_TICK_INDEX) :]
    tick_positions = _compute_probit(ticks / 100)
    tick_labels = [f"{tick:g}" for tick in ticks]
    limits = tick_positions[0], tick_positions[-1]
    axes.plot(limits, limits, color="0.75", linewidth=0.6)
    polylines = [
        downsample_curve(*_compute_det_points(curve.roc, ticks[0] / 100))
        for curve in curves.values()
    ]
    _draw_with_legend(axes, curves, polylines, clip_on=True)
    axes.set_xticks(tick_positions, tick_labels)
    axes.set_yticks(tick_positions, tick_labels)
    axes.set(xlim=limits, ylim=limits, xlabel=FAR_AXIS_LABEL, ylabel="False reject rate (%)")


def draw_roc(axes: Axes, curves: Mapping[str, RocSummary]) -> None:
    """Draw `curves`, keyed by legend label, as ROC curves on linear `axes`."""
    axes.plot([0, 100], [0, 100], color="0.75", linewidth=0.6)
    polylines = [
        downsample_curve(100 * curve.roc.far, 100 * curve.roc.tar) for curve in curves.values()
    ]
    _draw_with_legend(axes, curves, polylines, clip_on=False)
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel=FAR_AXIS_LABEL, ylabel=TAR_AXIS_LABEL)


def set_log_rate_axis(axes: Axes, min_percentage: float, label: str) -> None:
    """Give `axes` a logarithmic x axis from `min_percentage` to 100, with `label`."""
    axes.set(xscale="log", xlim=(min_percentage, 100), xlabel=label)
    axes.xaxis.set_major_formatter(
        lambda rate, _: np.format_float_positional(rate, 3, fractional=False, trim="-")
    )
    axes.xaxis.set_minor_formatter(NullFormatter())


def draw_log_roc(axes: Axes, curves: Mapping[str, RocSummary]) -> None:
    """Draw `curves` on `axes`, with a logarithmic FAR axis that starts at one false accept."""
    min_far = 1 / max(2, *(curve.max_impostor_count for curve in curves.values()))
    fars = np.geomspace(min_far, 1, MAX_CURVE_POINTS)
    polylines = [(100 * fars, 100 * curve.roc.get_tars_at_fars(fars)) for curve in curves.values()]
    _draw_with_legend(axes, curves, polylines, clip_on=False)
    set_log_rate_axis(axes, 100 * min_far, FAR_AXIS_LABEL)
    axes.set(ylim=(0, 100), ylabel=TAR_AXIS_LABEL)
