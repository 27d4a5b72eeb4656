"""Read annotated boxes of the target face, from a boxes file or from a manifest's columns."""

import math
from dataclasses import replace
from pathlib import Path

from facereel.datasets.delimited import (
    THOUSANDS_SEPARATOR_PATTERN,
    TableRecord,
    normalize_label,
    read_table_records,
)
from facereel.datasets.header_validation import describe_unused_columns, reject_misnamed_columns
from facereel.datasets.model import AnnotatedBox, Dataset, Video
from facereel.datasets.name_matching import VideoIdResolver
from facereel.errors import InputError

BOX_ANNOTATION_COLUMNS = ("x", "y", "width", "height")
IDENTITY_COLUMNS = {"person", "person_id", "track", "track_id"}
FRAME_SYNONYMS = "frm|image|img|file|filename|time|timestamp|t|seconds|index|idx"


def parse_annotated_box(path: Path, record: TableRecord) -> AnnotatedBox:
    """Return the frame and the box, in pixels, of one `record` of the table at `path`."""
    cells = [record.cells.get(name, "") for name in BOX_ANNOTATION_COLUMNS]
    try:
        values = [float(_normalize_number(cell)) for cell in cells]
        x, y, width, height = values
        if all(map(math.isfinite, values)) and min(width, height) > 0:
            return normalize_label(record.cells.get("frame", "")), x, y, width, height
    except ValueError:
        pass
    raise InputError(
        f"{path}, line {record.line_number}: x, y, width and height are {cells}. Give the top left "
        "corner and a positive size, in pixels, written like 1234.5."
    )


def _normalize_number(cell: str) -> str:
    """Replace a Unicode minus, and a decimal comma unless it may be a thousands separator."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return cell if THOUSANDS_SEPARATOR_PATTERN.fullmatch(cell) else cell.replace(",", ".")


def add_annotated_boxes(dataset: Dataset, path: Path) -> Dataset:
    """Return `dataset` with the boxes of the table at `path`, which replace a video's others.

    A row with no `frame` applies to all frames of its video.
    """
    resolver = VideoIdResolver(dataset.subject_by_video)
    records = read_table_records(path, required_columns=("video", *BOX_ANNOTATION_COLUMNS))
    if not records:
        raise InputError(f"{path} has no rows below its header. Add rows, or remove `boxes`.")
    column_names = records[0].cells.keys()
    reject_misnamed_columns(path, column_names, {"frame": FRAME_SYNONYMS})
    boxes_by_video: dict[str, dict[str, AnnotatedBox]] = {}
    first_record_by_video: dict[str, TableRecord] = {}
    for record in records:
        location = f"{path}, line {record.line_number}"
        box = parse_annotated_box(path, record)
        video_id = resolver.resolve_video_id(record.cells["video"], location)
        _check_same_identity(location, record, first_record_by_video.setdefault(video_id, record))
        box_by_frame = boxes_by_video.setdefault(video_id, {})
        if box_by_frame.setdefault(box[0], box) != box:
            raise InputError(
                f"{location}: a second, different box for this frame. Keep the subject's."
            )

    def annotate_video(video: Video) -> Video:
        if video.id not in boxes_by_video:
            return video
        boxes = tuple(sorted(boxes_by_video[video.id].values()))
        return replace(video, annotated_boxes=boxes, box_file=None, is_centred=False)

    known_columns = ["video", "frame", "is_subject", *BOX_ANNOTATION_COLUMNS, *IDENTITY_COLUMNS]
    notes = describe_unused_columns("boxes file", column_names, known_columns)
    videos = tuple(map(annotate_video, dataset.videos))
    return replace(dataset, videos=videos, notes=(*dataset.notes, *notes))


def _check_same_identity(location: str, record: TableRecord, first_record: TableRecord) -> None:
    """Every box is taken as the subject's, so the rows of a tracks file must be filtered first."""
    for column in IDENTITY_COLUMNS & record.cells.keys():
        if normalize_label(record.cells[column]) != normalize_label(first_record.cells[column]):
            raise InputError(
                f"{location}: the {column} is '{record.cells[column]}', but line "
                f"{first_record.line_number} has '{first_record.cells[column]}' for the same "
                "video. Keep only the subject's boxes."
            )
