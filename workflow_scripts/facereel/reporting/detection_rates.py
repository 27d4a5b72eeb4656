"""The plot of each video's detection rate: the fraction of its frames with a face."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from facereel.reporting.captions import format_quantity
from facereel.reporting.figures import get_line_style, open_captioned_figure
from facereel.storage.spreadsheets import read_csv


def draw_detection_rates(axes: Axes, video_table: pd.DataFrame) -> None:
    """Draw on `axes` the sorted detection rates in `video_table`, one line per cropper."""
    percentiles = np.linspace(0, 100, len(video_table) + 1)
    for index, column in enumerate(video_table.filter(like="faces_by_")):
        cropper = column.removeprefix("faces_by_")
        face_counts = video_table[column]
        frame_counts = video_table.get(f"frames_for_{cropper}", video_table["frames_read"])
        rates = np.sort(100 * face_counts / frame_counts.clip(lower=1))
        overall_rate = 100 * face_counts.sum() / max(frame_counts.sum(), 1)
        axes.plot(
            percentiles,
            [*rates, rates[-1]],
            drawstyle="steps-post",
            label=f"{cropper}: {overall_rate:.1f}% of its frames",
            **get_line_style(index),
        )
    axes.set(xlim=(0, 100), ylim=(0, 102), xlabel="Video percentile")
    axes.set_ylabel("Frames with a face (%)")
    axes.legend(loc="lower right")


def plot_detection_rates(
    table_path: Path, output_path: Path, title: str, draws_caption: bool
) -> None:
    """Plot the `videos.csv` at `table_path` to `output_path`, under `title`.

    With `draws_caption`, the caption is drawn below the plot.
    """
    video_table = read_csv(table_path, ["failure"])
    frame_count = video_table["frames_read"].sum()
    failure_count = (video_table["failure"] != "").sum()
    caption = (
        f"{format_quantity(len(video_table), 'video')}, {format_quantity(frame_count, 'frame')}. "
        f"Failed for some tracker: {failure_count:,}."
    )
    with open_captioned_figure(output_path, [title], caption, draws_caption) as (axes,):
        draw_detection_rates(axes, video_table)
