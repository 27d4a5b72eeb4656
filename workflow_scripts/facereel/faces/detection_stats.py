"""Per-video counts of frames and faces, and the causes of detection failures."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facereel.errors import InputError
from facereel.storage.records import Arrays, RecordStore

DETECTION_STATS_RECORD_ID = "detection_stats"


class DetectionStats(NamedTuple):
    frames_read: int
    frames_unreadable: int
    faces_found: int
    failure: str
    """The reason that the video has no face, or empty."""
    decode_error: str
    """The error in decoding its file, or empty. The frames before the error may have faces."""
    content_hash: str
    runner_up_area_ratio: float = 0.0
    """If the target identity is ambiguous, the runner-up's face area over the target's; else 0."""
    frames_skipped: int = 0
    """The number of frames that were read but not cropped, because of `max_frames`."""
    unused_streams: str = ""
    """A description of the video streams of its file that were not read."""
    min_face: int = 0
    """The value of `people.min_face`, or 0 for precomputed features."""

    @property
    def frames_processed(self) -> int:
        return self.frames_read - self.frames_skipped


def compute_detection_stats(
    face_store: RecordStore, video_ids: Iterable[str]
) -> Iterator[tuple[str, Arrays]]:
    """Yield one record, with a column for each field of `DetectionStats`.

    It has a row for each of `video_ids`, and then for each other id in `face_store`.
    """
    all_video_ids = list(dict.fromkeys([*video_ids, *face_store.ids]))
    rows = [_compute_video_stats(face_store, video_id) for video_id in all_video_ids]
    columns = map(np.array, zip(*rows, strict=True))
    # Not strict, since there are no columns if there are no videos.
    arrays = dict(zip(DetectionStats._fields, columns, strict=False))
    yield DETECTION_STATS_RECORD_ID, {"videos": np.array(all_video_ids, dtype=str), **arrays}


def _compute_video_stats(face_store: RecordStore, video_id: str) -> DetectionStats:
    # A store of precomputed features has no record for an empty video.
    if video_id not in face_store:
        return DetectionStats(0, 0, 0, "no features in its file", "", "")
    record = face_store.get_record(video_id)
    return DetectionStats(
        frames_read=int(record["frames_read"]),
        frames_unreadable=len(record["unreadable_frames"]),
        faces_found=len(record["frames"]),
        failure=str(record["failure"]),
        decode_error=str(record["decode_error"]),
        content_hash=str(record["content_hash"]),
        runner_up_area_ratio=float(record.get("runner_up_area_ratio", 0)),
        frames_skipped=int(record.get("frames_skipped", 0)),
        unused_streams=str(record.get("unused_streams", "")),
        min_face=int(record.get("min_face", 0)),
    )


def read_detection_stats(path: str | Path) -> dict[str, DetectionStats]:
    """Return the statistics in the cached file at `path`, by video id."""
    record = RecordStore([path]).get_record(DETECTION_STATS_RECORD_ID)
    video_ids = record["videos"].tolist()
    if not video_ids:
        return {}
    columns = (record[name].tolist() for name in DetectionStats._fields)
    rows = map(DetectionStats._make, zip(*columns, strict=True))
    return dict(zip(video_ids, rows, strict=True))


def check_detection_failure_rate(
    dataset_name: str, stats_by_video: dict[str, DetectionStats]
) -> None:
    """Raise InputError, naming `dataset_name`, if over half of `stats_by_video` have no face.

    The metrics of such a run would measure the detector, not the methods.
    """
    failure_by_video = {
        video_id: stats.failure for video_id, stats in stats_by_video.items() if stats.failure
    }
    if len(failure_by_video) * 2 <= len(stats_by_video):
        return
    cause_counts = Counter(failure_by_video.values()).most_common(3)
    causes = ", ".join(f"{cause} ({count})" for cause, count in cause_counts)
    hint = "Check those files."
    if min_face := max(stats.min_face for stats in stats_by_video.values()):
        hint = (
            f"Check that those files play. For faces of under {min_face} pixels, lower "
            f"`people.min_face`, which is {min_face}."
        )
    raise InputError(
        f"{len(failure_by_video)} of the {len(stats_by_video)} videos of {dataset_name} have no "
        f"usable face: {causes}. The first is {next(iter(failure_by_video))}; the target "
        f"results/{dataset_name}/videos.csv lists them all. {hint}"
    )
