"""Read YouTube Faces' `<subject>.labeled_faces.txt`: the subject's box in each frame."""

import math
import os
import re
import unicodedata
from pathlib import Path
from typing import Any

from facereel.datasets.delimited import TableRow, read_table_rows
from facereel.datasets.model import Box, get_subject
from facereel.errors import InputError

YTF_BOX_COLUMN_COUNT = 8
YTF_BOX_FILE_HINT = "Restore the file from frame_images_DB, or set the dataset's `boxes` to false."


def read_ytf_boxes(path: Path, video_id: str) -> dict[str, Box]:
    """Return the boxes of the video `video_id` in the box file at `path`, by frame file name.

    The file gives the centre of each box, which is converted to the top left corner.
    """
    rows = read_table_rows(
        path,
        min_column_count=YTF_BOX_COLUMN_COUNT,
        is_data_row=_resembles_box,
        allow_space_separator=False,
    )
    subject = get_subject(video_id)
    box_by_frame: dict[str, Box] = {}
    for row in rows:
        components = row.cells[0].replace("\\", "/").split("/")
        if (
            len(components) < 3
            or components[-3] != subject
            or len(row.cells) != YTF_BOX_COLUMN_COUNT
        ):
            raise InputError(
                f"{path}, line {row.line_number}: expected {YTF_BOX_COLUMN_COUNT} cells, like "
                f"'{subject}\\0\\0.71.jpg,0,218,146,175,175,0.0,1'. {YTF_BOX_FILE_HINT}"
            )
        if f"{subject}/{components[-2]}" == video_id:
            box = _parse_box(path, row)
            if box_by_frame.setdefault(components[-1], box) != box:
                raise InputError(
                    f"{path}, line {row.line_number}: a second, different box for "
                    f"{components[-1]}. {YTF_BOX_FILE_HINT}"
                )
    if not rows:
        raise InputError(f"{path} holds no boxes. {YTF_BOX_FILE_HINT}")
    return box_by_frame


def read_ytf_box_lines(path: Path, video_id: str) -> bytes:
    """Return the lines of the box file at `path` that name `video_id`, unparsed for speed."""
    unicode_forms: tuple[Any, ...] = "NFC", "NFD"
    prefixes = {os.fsencode(unicodedata.normalize(form, f"{video_id}/")) for form in unicode_forms}
    try:
        lines = path.read_bytes().replace(b"\\", b"/").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {YTF_BOX_FILE_HINT}") from None
    return b"\n".join(
        [line for prefix in sorted(prefixes) for line in lines if line.find(prefix) >= 0]
    )


def _resembles_box(cells: list[str]) -> bool:
    frame_path_match = re.search(r"[/\\].*\.(jpe?g|png)", cells[0], re.IGNORECASE)
    return bool(frame_path_match) or sum(cell.isdecimal() for cell in cells) >= 2


def _parse_box(path: Path, row: TableRow) -> Box:
    try:
        values = [float(cell) for cell in row.cells[2:6]]
        x, y, width, height = values
        if all(map(math.isfinite, values)) and min(width, height) > 0:
            return Box(x - width / 2, y - height / 2, width, height)
    except ValueError:
        pass
    raise InputError(
        f"{path}, line {row.line_number}: cells 3 to 6 must be numbers (centre x and y, then a "
        f"positive width and height), not {row.cells[2:6]}. {YTF_BOX_FILE_HINT}"
    )
