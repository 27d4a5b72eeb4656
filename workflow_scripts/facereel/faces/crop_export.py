"""Export aligned faces as image files, for training outside the workflow."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import pandas as pd

from facereel.faces.chips import resolve_chip_template
from facereel.faces.face_records import JPEG_QUALITY, decode_faces
from facereel.progress import iter_with_progress
from facereel.storage.records import RecordStore

CROP_INDEX_FILE_NAME = "index.csv"
CROP_INDEX_COLUMNS = ["path", "subject", "video", "frame", "x", "y", "width", "height", "failure"]
# The escape character, characters that file systems reserve, a leading dot, and that of index.csv.
UNSAFE_PATH_PATTERN = re.compile(r'[%/\\:*?"<>|\x00-\x1f]|^\.|(?<=^index)\.(?=csv$)')


def _escape_directory_name(subject: str) -> str:
    """Percent-encode `subject`, so that names stay distinct and inside the output directory."""
    return UNSAFE_PATH_PATTERN.sub(
        lambda match: quote(match[0], safe="").replace(".", "%2E"), subject
    )


def write_crops(
    output_directory: Path,
    face_store: RecordStore,
    subject_by_video: Mapping[str, str],
    settings: Mapping[str, Any],
) -> Iterator[pd.DataFrame]:
    """Write chips from `face_store` under `output_directory`, and yield each video's index rows.

    `subject_by_video` lists the videos and names their subdirectories. `settings` has the keys
    `template`, `size`, `format` and `max_frames`. A video with no face has one failure row.
    """
    template = resolve_chip_template(settings["template"])
    suffix = f".{settings['format']}"
    encoder_options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if suffix == ".jpg" else []
    videos = iter_with_progress(subject_by_video.items(), "videos")
    for video_index, (video_id, subject) in enumerate(videos):
        record = face_store.get_record(video_id)
        directory_name = _escape_directory_name(subject)
        rows: list[dict[str, Any]] = []
        for face_index, face in enumerate(decode_faces(record, settings["max_frames"])):
            relative_path = f"{directory_name}/{video_index:05}_{face_index:05}{suffix}"
            path = output_directory / relative_path
            path.parent.mkdir(exist_ok=True)
            chip = cv2.cvtColor(template.extract_chip(face, settings["size"]), cv2.COLOR_RGB2BGR)
            path.write_bytes(cv2.imencode(suffix, chip, encoder_options)[1].tobytes())
            box = {name: round(value, 1) for name, value in face.box._asdict().items()}
            rows.append({"path": relative_path, "frame": face.frame, **box})
        table = pd.DataFrame(rows or [{"failure": str(record["failure"])}])
        yield table.assign(subject=subject, video=video_id).reindex(columns=CROP_INDEX_COLUMNS)
