"""Turn a video's track record into records of cropped faces."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import cv2
import numpy as np

from facereel.datasets.listing import may_exceed_frame_count
from facereel.datasets.model import Video
from facereel.faces.face import Face, crop_to_roi
from facereel.faces.face_ids import (
    TARGET_FACE_ID,
    find_unmatchable_faces,
    format_probe_id,
    list_face_ids,
)
from facereel.faces.face_records import (
    FACES_PER_CHUNK,
    build_face_chunk,
    encode_face_record,
    encode_face_row,
)
from facereel.faces.frame_reader import READ_STATS_KEYS, TrackedVideo
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays

MAX_NON_TARGET_CROPS = 3
NON_TARGET_CROP_MARGIN = 1.5  # in face sides
MAX_NON_TARGET_CROP_SIDE = 96  # in pixels
# A cropper's box can be smaller than the tracked ROI by this factor, so the failure reason of a
# face below this multiple of `min_face` mentions that setting.
MIN_FACE_HINT_FACTOR = 1.35

FaceCropper = Callable[[TrackedVideo], Iterable[Face]]


def crop_tracked_faces(
    video: Video,
    track_record: Arrays,
    cropper: FaceCropper,
    *,
    crop_all_faces: bool = False,
    max_frames: int | None = None,
) -> Iterator[tuple[str, Arrays]]:
    """Run `cropper` on the ROIs of `video` in `track_record`, and yield (probe id, record chunk).

    It crops the target identity, or with `crop_all_faces` every matchable one, in an even sample of
    `max_frames` frames each. Records are chunked, so that memory does not grow with video length.
    """
    track_record = dict(track_record)
    face_ids = list_face_ids(track_record) if crop_all_faces else [TARGET_FACE_ID]
    cropped_frames: dict[int, list[str]] = {face_id: [] for face_id in face_ids}
    unmatchable_reasons = find_unmatchable_faces(track_record)
    matchable_ids = [face_id for face_id in face_ids if face_id not in unmatchable_reasons]
    row_face_ids = track_record["face_ids"]
    if max_frames and may_exceed_frame_count(video, max_frames):
        is_skipped = _compute_skipped_row_mask(track_record, max_frames)
    else:
        is_skipped = np.zeros(len(row_face_ids), bool)

    def iter_faces() -> Iterator[Face]:
        """An identity that has no face in its sampled frames is retried in its skipped frames."""
        is_sampled = np.isin(row_face_ids, matchable_ids) & ~is_skipped
        yield from cropper(TrackedVideo(video, track_record, is_sampled))
        failed_ids = [face_id for face_id in matchable_ids if not cropped_frames[face_id]]
        is_retried = np.isin(row_face_ids, failed_ids) & is_skipped
        if is_retried.any():
            is_skipped[is_retried] = False
            yield from cropper(TrackedVideo(video, track_record, is_retried))

    # An annotated box may lie on a uniform frame, whose features would match any subject.
    faces = (face for face in iter_faces() if cv2.meanStdDev(face.image)[1].any())
    while True:
        rows_by_face: dict[int, list[dict[str, Any]]] = {}
        for face in islice(faces, FACES_PER_CHUNK):
            cropped_frames[face.face_id].append(face.frame)
            rows_by_face.setdefault(face.face_id, []).append(encode_face_row(face))
        if not rows_by_face:
            break
        for face_id, rows in rows_by_face.items():
            yield format_probe_id(video.id, face_id), build_face_chunk(rows)

    cropper_min_face = getattr(cropper, "keywords", {}).get("min_face", 0)
    for face_id, frame_names in cropped_frames.items():
        if frame_names:
            failure = ""
        elif face_id in unmatchable_reasons:
            failure = unmatchable_reasons[face_id]
        else:
            failure = _describe_failure(video, track_record, face_id, cropper_min_face)
        metadata = {"frames": np.array(frame_names, dtype=str), "failure": np.array(failure)}
        if skipped_count := np.sum(is_skipped[row_face_ids == face_id]):
            metadata["frames_skipped"] = np.array(skipped_count)
        for key in (*READ_STATS_KEYS, "runner_up_area_ratio", "min_face"):
            metadata[key] = track_record[key]
        yield format_probe_id(video.id, face_id), metadata


def _compute_skipped_row_mask(track_record: Arrays, max_frames: int) -> np.ndarray:
    """For each identity with over `max_frames` rows, mark all but an even sample of detections."""
    is_skipped = np.zeros(len(track_record["face_ids"]), bool)
    for face_id in list_face_ids(track_record):
        rows = np.flatnonzero(track_record["face_ids"] == face_id)
        if len(rows) > max_frames:
            detected_rows = rows[track_record["is_detected"][rows]]
            sampled_rows = detected_rows[sample_even_indices(len(detected_rows), max_frames)]
            is_skipped[np.setdiff1d(rows, sampled_rows)] = True
    return is_skipped


def _describe_failure(video: Video, track_record: Arrays, face_id: int, min_face: int) -> str:
    """Return why `face_id` has no crop. `min_face` is the cropper's setting, or else 0."""
    if not track_record["frames_read"]:
        reason = "no readable frame" if len(track_record["unreadable_frames"]) else "no frames"
        return str(track_record["decode_error"]) or reason
    is_detected = track_record["is_detected"] & (track_record["face_ids"] == face_id)
    if not is_detected.any():
        return "no face found at its box" if video.annotated_boxes else "no face found"
    key = "people.min_face" if min_face == track_record["min_face"] else "the tracker's min_face"
    limit = f"{key} ({min_face} pixels)"
    median_side = np.median(track_record["rois"][is_detected, 2])
    if median_side < min_face:
        return f"the face is smaller than {limit}"
    is_near_limit = median_side < min_face * MIN_FACE_HINT_FACTOR
    hint = f"; its size is close to {limit}" if is_near_limit else ""
    return f"a face was seen, but could not be fitted{hint}"


def crop_non_target_faces(video: Video, track_record: Arrays) -> Iterator[Arrays]:
    """Yield a record with one crop of each of the largest non-target identities in `video`.

    Each crop is from the identity's middle row of `track_record`, and "count" is the number of all
    non-target identities. Nothing is yielded if there are none.
    """
    non_target_ids = list_face_ids(track_record)[1:]
    middle_rows = []
    for face_id in non_target_ids[:MAX_NON_TARGET_CROPS]:
        rows = np.flatnonzero(track_record["face_ids"] == face_id)
        middle_rows.append(rows[len(rows) // 2])
    tracked_video = TrackedVideo(video, track_record, np.array(sorted(middle_rows), int))
    face_by_id = {}
    for frame_name, image, face_id, roi in tracked_video.iter_observations(colour=True):
        crop_roi = roi._replace(roll=roi.crop_roll).translate_and_scale(
            0, 0, NON_TARGET_CROP_MARGIN
        )
        window, crop = crop_to_roi(image, crop_roi, MAX_NON_TARGET_CROP_SIDE)
        face_by_id[face_id] = Face(frame_name, roi.box, window.box, crop.copy())
    if face_by_id:
        faces = [face_by_id[face_id] for face_id in sorted(face_by_id)]
        yield {**encode_face_record(faces), "count": np.array(len(non_target_ids))}
