"""The tables of detection results: videos.csv, stills.csv and tracks.csv."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from facereel.datasets.model import UNLABELLED_ID_PREFIX
from facereel.faces.detection_stats import DetectionStats
from facereel.faces.face_ids import TARGET_FACE_ID
from facereel.faces.roi import RotatedRoi
from facereel.storage.records import RecordStore


def _describe_failure(stats_by_cropper: Mapping[str, DetectionStats]) -> str:
    """Return the cause of one video's failure, with the croppers' names if their causes differ."""
    cause_by_cropper = {cropper: stats.failure for cropper, stats in stats_by_cropper.items()}
    if len(set(cause_by_cropper.values())) == 1:
        return next(iter(cause_by_cropper.values()))
    return "; ".join(f"{cropper}: {cause}" for cropper, cause in cause_by_cropper.items() if cause)


def _describe_ambiguous_target(runner_up_area_ratio: float) -> str:
    if not runner_up_area_ratio:
        return ""
    return (
        f"another has {runner_up_area_ratio:.0%} of the subject's face area; "
        "see tracks.csv, and give a box on one frame"
    )


def iter_track_tables(track_store: RecordStore) -> Iterator[pd.DataFrame]:
    """Yield the rows of tracks.csv for each video of `track_store`: one per detected face."""
    for video_id in track_store.ids:
        record = track_store.get_record(video_id)
        is_detected = record["is_detected"]
        face_ids = record["face_ids"][is_detected]
        x, y, side = record["rois"][is_detected, :3].astype(float).T
        columns = {
            "video": video_id.removeprefix(UNLABELLED_ID_PREFIX),
            "person": face_ids,
            "is_subject": (face_ids == TARGET_FACE_ID).astype(int),
            "frame": record["frames"][is_detected].astype(object),
        }
        box = RotatedRoi(x, y, side).box._asdict()
        yield pd.DataFrame(columns | {name: np.round(values, 1) for name, values in box.items()})


def build_detection_table(
    stats_by_cropper: Mapping[str, Mapping[str, DetectionStats]],
    subject_by_video: Mapping[str, str],
    exclusion_reason_by_subject: Mapping[str, str],
    canonical_ids: Mapping[str, str],
) -> pd.DataFrame:
    """Return a row of the `stats_by_cropper` of each video in `subject_by_video`.

    `faces_found` is the maximum over croppers. A cropper that processed fewer frames than were
    read has a column that counts them. An entry in `exclusion_reason_by_subject` replaces the
    `failure`, and `canonical_ids` gives each near-duplicate's `duplicate_of`.
    """
    frame_counts = {
        video_id: max(stats[video_id].frames_read for stats in stats_by_cropper.values())
        for video_id in subject_by_video
    }
    sampling_croppers = [
        cropper
        for cropper, stats in stats_by_cropper.items()
        if any(stats[video_id].frames_processed < count for video_id, count in frame_counts.items())
    ]
    rows = []
    for video_id, subject in subject_by_video.items():
        video_stats = {cropper: stats[video_id] for cropper, stats in stats_by_cropper.items()}
        best_stats = max(video_stats.values(), key=lambda stats: stats.faces_found)
        runner_up_area_ratio = max(stats.runner_up_area_ratio for stats in video_stats.values())
        if subject in exclusion_reason_by_subject:
            failure = f"left out: {exclusion_reason_by_subject[subject]}"
        else:
            failure = _describe_failure(video_stats)
        rows.append(
            {
                "video": video_id,
                "subject": subject,
                "frames_read": frame_counts[video_id],
                "frames_unreadable": max(stats.frames_unreadable for stats in video_stats.values()),
                "faces_found": best_stats.faces_found,
                **{f"faces_by_{name}": stats.faces_found for name, stats in video_stats.items()},
                **{
                    f"frames_for_{name}": video_stats[name].frames_processed
                    for name in sampling_croppers
                },
                "failure": failure,
                "damage": best_stats.decode_error,
                "duplicate_of": canonical_ids.get(video_id, ""),
                "close_choice": _describe_ambiguous_target(runner_up_area_ratio),
                "unused_streams": max(stats.unused_streams for stats in video_stats.values()),
            }
        )
    return pd.DataFrame(rows)
