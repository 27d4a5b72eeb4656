"""Group the rows of an embedding matrix into videos, by a manifest's `row` and `video` columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from facereel.datasets.delimited import TableRecord, normalize_label, parse_unsigned_int
from facereel.datasets.embedding_files import open_embeddings
from facereel.datasets.model import Note, Video
from facereel.errors import InputError


class _RowGroup(NamedTuple):
    first_record: TableRecord
    video: Video
    row_indices: list[int]


def group_matrix_rows(
    manifest_path: Path, records: Sequence[TableRecord], videos: Sequence[Video]
) -> tuple[list[TableRecord], list[Video], list[Note]]:
    """Return one record and one video for each distinct `video` cell, and any notes.

    `videos` has one entry for each of the `records` of `manifest_path`, with the path of its
    matrix. A record with no `video` cell is a separate video. A video's record is its first.
    """
    matrix_paths = {video.path for video in videos}
    row_counts = {path: len(open_embeddings(Path(path))) for path in matrix_paths}
    line_by_row: dict[tuple[str, int], int] = {}
    groups: dict[str, _RowGroup] = {}
    for record, video in zip(records, videos, strict=True):
        location = f"{manifest_path}, line {record.line_number}"
        row_index = parse_unsigned_int(record.cells["row"])
        if row_index is None or row_index >= row_counts[video.path]:
            raise InputError(
                f"{location}: the row is '{record.cells['row']}', but {video.path} has rows 0 to "
                f"{row_counts[video.path] - 1}. Count them from 0."
            )
        first_line = line_by_row.setdefault((video.path, row_index), record.line_number)
        if first_line != record.line_number:
            raise InputError(
                f"{location}: row {row_index} is already on line {first_line}. Delete one."
            )
        name = normalize_label(record.cells.get("video", ""))
        name = name or f"{Path(video.path).stem}_{row_index}"
        id_prefix = f"{video.subject}/"
        video_id = id_prefix + name.removeprefix(id_prefix)
        group = groups.setdefault(video_id, _RowGroup(record, video, []))
        if (group.video.path, group.video.condition) != (video.path, video.condition):
            raise InputError(
                f"{location}: the video {name} has another path or condition on line "
                f"{group.first_record.line_number}. Correct one, or rename the video."
            )
        group.row_indices.append(row_index)
    notes = []
    if unlisted_count := sum(row_counts.values()) - len(line_by_row):
        notes.append(Note(f"Rows of the matrix that are not used: {unlisted_count:,}"))
    grouped_videos = [
        replace(group.video, id=video_id, row_indices=tuple(group.row_indices))
        for video_id, group in groups.items()
    ]
    return [group.first_record for group in groups.values()], grouped_videos, notes
