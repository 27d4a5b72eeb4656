"""Encode a video's tracks as named arrays. The target has face id 1; the rest follow by area."""

from collections.abc import Mapping

import numpy as np

from facereel.faces.face_ids import TARGET_FACE_ID
from facereel.faces.frame_reader import FrameReader
from facereel.faces.roi import RotatedRoi
from facereel.storage.records import Arrays
from facereel.tracking.tracklets import TrackTable


def build_track_record(
    frame_reader: FrameReader,
    track_table: TrackTable,
    target_row_mask: np.ndarray,
    annotation_rois: Mapping[int, RotatedRoi],
    static_identity_mask: np.ndarray | None = None,
    runner_up_area_ratio: float = 0.0,
) -> Arrays:
    """Return the track record of the video that `frame_reader` has read, by frame and face id.

    It has the rows of `track_table`, where `target_row_mask` marks the target, and a row with
    "is_detected" false for each of `annotation_rois` whose frame lacks the target.
    `static_identity_mask` marks the photographs by identity index, and `runner_up_area_ratio` is
    from `select_target_by_area`.
    """
    non_target_table = TrackTable(*(column[~target_row_mask] for column in track_table))
    areas = non_target_table.sum_face_areas(track_table.identity_indices.max(initial=-1) + 1)
    area_ranks = np.argsort(np.argsort(-areas, kind="stable"))
    face_id_by_identity = area_ranks + TARGET_FACE_ID + 1
    detected_face_ids = np.where(
        target_row_mask, TARGET_FACE_ID, face_id_by_identity[track_table.identity_indices]
    )

    target_frames = set(track_table.frame_indices[target_row_mask].tolist())
    missed_frames = sorted(annotation_rois.keys() - target_frames)
    missed_rois = np.array([annotation_rois[frame_index] for frame_index in missed_frames])
    frame_indices = np.append(track_table.frame_indices, missed_frames).astype(np.int32)
    face_ids = np.append(detected_face_ids, [TARGET_FACE_ID] * len(missed_frames))
    rois = np.concatenate([track_table.rois, missed_rois.reshape(-1, len(RotatedRoi._fields))])
    order = np.lexsort((face_ids, frame_indices))

    static_face_ids = np.zeros(0)
    if static_identity_mask is not None and len(static_identity_mask):
        static_face_ids = face_id_by_identity[static_identity_mask & (areas > 0)]
    return {
        "frames": np.array(frame_reader.frame_names, dtype=str)[frame_indices[order]],
        "face_ids": face_ids[order].astype(np.int32),
        "rois": rois[order].astype(np.float32),
        "is_detected": order < len(track_table.frame_indices),
        "static_face_ids": static_face_ids.astype(np.int32),
        "runner_up_area_ratio": np.array(runner_up_area_ratio),
        **frame_reader.get_read_stats(),
    }
