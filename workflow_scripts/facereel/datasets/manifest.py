"""The `manifest` layout: a table of each video's path, subject and optional condition."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from facereel.datasets.box_annotations import parse_annotated_box
from facereel.datasets.delimited import TableRecord, normalize_column_name, read_table_records
from facereel.datasets.embedding_files import is_embedding
from facereel.datasets.embedding_matrix import group_matrix_rows
from facereel.datasets.header_validation import describe_unused_columns, reject_misnamed_columns
from facereel.datasets.listing import resolve_unicode_path
from facereel.datasets.model import Dataset, Note, Video, normalize_nfc
from facereel.datasets.name_matching import parse_numeric_id
from facereel.errors import EmptySourceError, InputError

REQUIRED_MANIFEST_COLUMNS = ("path", "subject")
# The one column that `where` may name although the manifest lacks it.
OPTIONAL_FILTER_COLUMN = "sequence"
# Columns that a user may expect to set a protocol, a box or a time range, but that do not.
UNSUPPORTED_COLUMN_PATTERN = re.compile(
    r"(split|fold|partition|role|template)(_id)?|(start|end|first|last)(_(time|frame))?"
    r"|(b?box|face)(_[xy]1?)?|left|top|[xy]_?(1|min)"
)
# The number of a column's values that a message lists.
MAX_EXAMPLE_VALUES = 5


def read_manifest(
    root: Path,
    manifest_path: Path,
    *,
    where: Mapping[str, Sequence[str]],
    has_embeddings: bool = False,
) -> Dataset:
    """Return the videos that `manifest_path` lists, with paths relative to `root`.

    A row is selected if its cell in each column of `where` is one of that column's values, in any
    letter case. With `has_embeddings`, the paths are .npy or .npz files.

    An id is `<subject>/<file stem>`. If two would collide, both have their path from `root` instead
    of the stem.
    """
    if not root.is_dir():
        raise InputError(
            f"The videos were not found: {root} is not a directory. Put them there and list them "
            f"in {manifest_path}, or set the dataset's `root` to where they are. "
            "See docs/datasets.md."
        )
    if not manifest_path.exists():
        raise InputError(
            f"The manifest {manifest_path} does not exist. Save a CSV file there with the columns "
            f"path (relative to {root}), subject and optionally condition, or set the dataset's "
            "`manifest`. See docs/datasets.md."
        )
    records = read_table_records(manifest_path, required_columns=REQUIRED_MANIFEST_COLUMNS)
    if not records:
        raise EmptySourceError(
            f"{manifest_path} lists no videos. Add a row for each below the header."
        )
    records, notes = _filter_records(manifest_path, records, where)
    for column in REQUIRED_MANIFEST_COLUMNS:
        _check_nonempty(manifest_path, records, column)
    if any(record.cells.get("condition") for record in records):
        _check_nonempty(manifest_path, records, "condition")
    _check_subjects(manifest_path, records)
    notes += _check_column_names(manifest_path, records[0].cells.keys(), where, has_embeddings)
    videos = [_build_video(root, manifest_path, record) for record in records]
    _check_files(manifest_path, records, videos, has_embeddings)
    if has_embeddings and "row" in records[0].cells:
        records, videos, matrix_notes = group_matrix_rows(manifest_path, records, videos)
        notes += matrix_notes
    else:
        _reject_repeated_files(manifest_path, records, videos, has_embeddings)
        videos = _shorten_ids(videos)
    notes += _describe_unknown_conditions(videos)
    columns = {
        name: {video.id: record.cells[name] for video, record in zip(videos, records, strict=True)}
        for name in records[0].cells
    }
    sorted_videos = tuple(sorted(videos, key=lambda video: video.id))
    return Dataset(sorted_videos, notes=tuple(notes), manifest_columns=columns)


def _describe_unknown_conditions(videos: list[Video]) -> list[Note]:
    affected_videos = [video for video in videos if video.condition not in ("", "SD", "HD")]
    if not affected_videos:
        return []
    summary = f"Videos whose condition is neither SD nor HD: {len(affected_videos):,}"
    return [Note(summary, f"{affected_videos[0].id} ({affected_videos[0].condition})")]


def _check_column_names(
    manifest_path: Path, column_names: Collection[str], where: Collection[str], has_embeddings: bool
) -> list[Note]:
    """Any column is allowed, for tables by group, but report those that imply another effect."""
    if "x" in column_names:
        reject_misnamed_columns(manifest_path, column_names, {"frame": "frm"})
    if has_embeddings and "row" in column_names:
        reject_misnamed_columns(manifest_path, column_names, {"video": "clip|track"})
    unsupported_names = list(filter(UNSUPPORTED_COLUMN_PATTERN.fullmatch, column_names))
    filter_columns = list(map(normalize_column_name, where))
    return describe_unused_columns("manifest", unsupported_names, filter_columns)


def _filter_records(
    manifest_path: Path, records: list[TableRecord], where: Mapping[str, Sequence[str]]
) -> tuple[list[TableRecord], list[Note]]:
    """Return the `records` that match `where`, and notes on those that are excluded."""
    notes = []
    for key, values in where.items():
        column = normalize_column_name(normalize_nfc(key))
        if column not in records[0].cells:
            if column != OPTIONAL_FILTER_COLUMN:
                raise InputError(
                    f"{manifest_path} has no column '{key}', only {', '.join(records[0].cells)}. "
                    "Add it, or correct the dataset's `where`."
                )
            notes.append(Note(f"The manifest has no {column} column, so all rows are kept"))
            continue
        _check_nonempty(manifest_path, records, column)
        accepted_values = {normalize_nfc(value).casefold() for value in values}
        matches = [
            record for record in records if record.cells[column].casefold() in accepted_values
        ]
        other_values = {record.cells[column].casefold() for record in records} - accepted_values
        examples = ", ".join(sorted(other_values)[:MAX_EXAMPLE_VALUES])
        if len(other_values) > MAX_EXAMPLE_VALUES:
            examples += " and more"
        if not matches:
            raise InputError(
                f"{manifest_path}: no row is left whose {column} is {' or '.join(values)}, only "
                f"{examples}. Correct the column, or the dataset's `where`."
            )
        if excluded_count := len(records) - len(matches):
            summary = f"Videos whose {column} does not match `where`, excluded: {excluded_count:,}"
            notes.append(Note(summary, examples))
        records = matches
    return records, notes


def _check_nonempty(manifest_path: Path, records: list[TableRecord], column: str) -> None:
    if line_numbers := [record.line_number for record in records if not record.cells[column]]:
        raise InputError(
            f"{manifest_path}, line {line_numbers[0]}: the {column} is empty"
            f"{_format_other_rows(line_numbers)}. Fill it in, or delete the row."
        )


def _format_other_rows(line_numbers: list[int]) -> str:
    """Return a remark that counts the invalid rows after the first, if there are any."""
    return f" (rows like it: {len(line_numbers) - 1:,} more)" if len(line_numbers) > 1 else ""


def _sanitize_subject(subject: str) -> str:
    """Replace path separators, since the first slash of a video id ends its subject."""
    return re.sub(r"[/\\]", "_", subject)


def _check_subjects(manifest_path: Path, records: list[TableRecord]) -> None:
    """Reject two spellings of what may be one subject, as spreadsheets and typing produce."""
    first_record_by_key: dict[str, TableRecord] = {}
    for record in records:
        subject = record.cells["subject"]
        location = f"{manifest_path}, line {record.line_number}"
        if any(unicodedata.category(character) == "Cc" for character in subject):
            raise InputError(
                f"{location}: the subject {subject!r} holds a control character. Type it again."
            )
        folded = unicodedata.normalize("NFKC", _sanitize_subject(subject)).casefold().rstrip(".")
        key = "_".join(folded.split())
        first_record = first_record_by_key.setdefault(parse_numeric_id(key) or key, record)
        if subject != first_record.cells["subject"]:
            raise InputError(
                f"{location}: the subject '{subject}' resembles '{first_record.cells['subject']}' "
                f"on line {first_record.line_number}. Use one spelling if they are one subject, "
                "or rename one if they are two."
            )


def _build_video(root: Path, manifest_path: Path, record: TableRecord) -> Video:
    """Return the video of `record`, with the long id `<subject>/<path from root>`."""
    path = resolve_unicode_path(root / record.cells["path"].replace("\\", "/"))
    subject = _sanitize_subject(record.cells["subject"])
    # Symlinks are not resolved, so that an id stays as the manifest spells it.
    absolute_path = Path(os.path.normpath(path.absolute()))
    absolute_root = Path(os.path.normpath(root.absolute()))
    base = absolute_root if absolute_path.is_relative_to(absolute_root) else absolute_path.anchor
    video_id = f"{subject}/{absolute_path.relative_to(base).as_posix()}"
    condition = unicodedata.normalize("NFKC", record.cells.get("condition", "")).upper()
    # Without `x` or `y`, `width` and `height` are more likely those of the frame.
    has_box = record.cells.get("x") or record.cells.get("y")
    boxes = (parse_annotated_box(manifest_path, record),) if has_box else ()
    return Video(video_id, subject, str(path), annotated_boxes=boxes, condition=condition)


def _shorten_ids(videos: list[Video]) -> list[Video]:
    """Give each video the id `<subject>/<file stem>`, unless that collides with another id."""
    short_ids = []
    id_counts: Counter[str] = Counter()
    for video in videos:
        path = Path(video.path)
        name = path.name if path.is_dir() else path.stem
        short_id = f"{video.subject}/{normalize_nfc(name)}"
        short_ids.append(short_id)
        id_counts.update({short_id, video.id})
    return [
        replace(video, id=short_id) if id_counts[short_id] == 1 else video
        for video, short_id in zip(videos, short_ids, strict=True)
    ]


def _check_files(
    manifest_path: Path, records: list[TableRecord], videos: list[Video], has_embeddings: bool
) -> None:
    path_by_line = {
        record.line_number: video.path for record, video in zip(records, videos, strict=True)
    }
    # Unlike Path.exists, this does not raise for an overlong name or an unreadable directory.
    missing_lines = [line for line, path in path_by_line.items() if not os.path.exists(path)]  # noqa: PTH110
    if missing_lines:
        raise InputError(
            f"{manifest_path}, line {missing_lines[0]}: {path_by_line[missing_lines[0]]} does not "
            f"exist{_format_other_rows(missing_lines)}. Correct the path or the dataset's `root`, "
            "or delete the row."
        )
    for line, path in path_by_line.items():
        if is_embedding(path) != has_embeddings:
            raise InputError(
                f"{manifest_path}, line {line}: {path} does not match the dataset's layout. List "
                ".npy files under `layout: embeddings`, and videos or images under "
                "`layout: manifest`."
            )


def _reject_repeated_files(
    manifest_path: Path, records: list[TableRecord], videos: list[Video], has_embeddings: bool
) -> None:
    hint = " If it is a matrix of several videos, add a column `row`." if has_embeddings else ""
    first_line_by_key: dict[object, int] = {}
    for record, video in zip(records, videos, strict=True):
        # One file may be listed for several subjects, each with a different box.
        for key in ((os.path.realpath(video.path), video.annotated_boxes), video.id):
            first_line = first_line_by_key.setdefault(key, record.line_number)
            if first_line != record.line_number:
                raise InputError(
                    f"{manifest_path}, line {record.line_number}: {video.path} is already listed "
                    f"on line {first_line}. Delete one of the rows.{hint}"
                )
