"""The style and layout of all figures: sized for a paper, with the caption stored in the file."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facereel.storage.atomic import write_atomically

# Okabe and Ito's palette, for colour-blind readers; the dashes distinguish curves in greyscale.
LINE_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASH_PATTERNS = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (6, 1.5, 1, 1.5)))
FIGURE_RC_PARAMS: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "legend.fontsize": 6.5,
    "legend.title_fontsize": 6.5,
    "legend.edgecolor": "none",
    "legend.handlelength": 3,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "text.parse_math": False,
}
CAPTION_CHARACTERS_PER_INCH = 20
CAPTION_LINE_INCHES = 0.1
CAPTION_PADDING_INCHES = 0.2
LEGEND_ROW_INCHES = 0.135
MAX_PANEL_COLUMNS = 3


def get_line_style(series_index: int) -> dict[str, Any]:
    """Return the Matplotlib colour and line style of the series at `series_index`."""
    return {
        "color": LINE_COLOURS[series_index % len(LINE_COLOURS)],
        "linestyle": DASH_PATTERNS[series_index % len(DASH_PATTERNS)],
    }


def save_figure(
    figure: Figure, path: str | Path, dpi: int = 300, caption: str | None = None
) -> None:
    """Save `figure` to `path` at `dpi`, with `caption` in the file's metadata."""
    is_pdf = Path(path).suffix == ".pdf"
    metadata = {"CreationDate": None, "Subject": caption} if is_pdf else {"Description": caption}
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=dpi, metadata=metadata)


@contextmanager
def open_captioned_figure(
    path: str | Path,
    titles: Sequence[str],
    caption: str,
    show_caption: bool,
    legend_row_count: int = 0,
) -> Iterator[list[Axes]]:
    """Yield a panel for each of `titles`, then save the figure in the format of `path`'s suffix.

    `caption` is always in the file's metadata, and is drawn if `show_caption` is set. Space is
    added for a legend of `legend_row_count` rows below the panels.
    """
    column_count = min(len(titles), MAX_PANEL_COLUMNS)
    row_count = math.ceil(len(titles) / column_count)
    # In inches.
    grid_size = 2.6 * column_count, 2.5 * row_count
    width, height = {1: (4.4, 4.0), 2: (7.2, 3.3)}.get(len(titles), grid_size)
    line_length = int(width * CAPTION_CHARACTERS_PER_INCH)
    caption_lines = textwrap.wrap(caption, line_length) if show_caption else []
    height += LEGEND_ROW_INCHES * legend_row_count
    height += CAPTION_LINE_INCHES * len(caption_lines)
    with mpl.rc_context(FIGURE_RC_PARAMS):
        figure = Figure(figsize=(width, height + CAPTION_PADDING_INCHES), layout="constrained")
        yield [
            figure.add_subplot(row_count, column_count, position, title=title)
            for position, title in enumerate(titles, 1)
        ]
        if caption_lines:
            figure.supxlabel("\n".join(caption_lines), x=0.01, ha="left", fontsize=6, color="0.3")
        save_figure(figure, path, caption=caption)
