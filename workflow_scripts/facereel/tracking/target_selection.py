"""Select a video's target identity: the one that the video is labelled with."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from facereel.faces.roi import RotatedRoi
from facereel.tracking.clustering import MAX_LINK_FRAME_GAP
from facereel.tracking.tracklets import Keyframe, Tracklet, TrackTable

# The most that `measure_deformation` gives for a photograph, noise included. Nearly every live face
# exceeds it within the reference frame count, and it is scaled down for fewer frames.
MAX_STATIC_DEFORMATION = 0.0015
LIVENESS_REFERENCE_FRAME_COUNT = 40
# A stationary photograph's position and size vary by no more than this, in face sides.
MAX_STATIONARY_DISPLACEMENT = 0.1
# A person's head and shoulders extend this many face sides from the face's centre.
OCCLUDER_HALF_WIDTH = 1.5
# Liveness levels, in ascending order.
STATIONARY_PHOTO, MOVING_PHOTO, LIVE_FACE = range(3)
# The target is ambiguous if another identity's total face area reaches this multiple of the
# target's. The second limit applies to an identity that was excluded as static.
MIN_AMBIGUOUS_AREA_RATIO = 2 / 3
MIN_AMBIGUOUS_STATIC_AREA_RATIO = 10.0


def classify_liveness(tracklets: Sequence[Tracklet], track_table: TrackTable) -> int | None:
    """Return the liveness level of one identity's `tracklets`, or None if they are too short.

    `track_table` has all faces of the video, which may occlude this one.
    """

    def is_occluded(tracklet: Tracklet, frame_index: int) -> bool:
        roi = tracklet.get_roi(frame_index)
        for row in track_table.get_row_range(frame_index, frame_index):
            other_roi = track_table.get_roi(row)
            max_offset = OCCLUDER_HALF_WIDTH * other_roi.side / roi.side + 0.5
            if 0 < roi.compute_centre_offset(other_roi) < max_offset:
                return True
        return False

    def is_reliable(tracklet: Tracklet, keyframe: Keyframe) -> bool:
        """Neither `keyframe` nor the reference that it was compared with may be occluded."""
        references = (other for other in tracklet.keyframes if np.isnan(other.deformation))
        compared_keyframes = keyframe, *islice(references, 1)
        return not any(is_occluded(tracklet, other.frame_index) for other in compared_keyframes)

    measurements = [
        (tracklet, keyframe)
        for tracklet in tracklets
        for keyframe in tracklet.keyframes
        if np.isfinite(keyframe.deformation)
    ]
    if not measurements:
        return None
    # Occlusion makes a photograph appear to deform, and a live face may be still most of the time.
    reliable_deformations = [
        keyframe.deformation
        for tracklet, keyframe in measurements
        if is_reliable(tracklet, keyframe)
    ]
    if reliable_deformations:
        deformation = np.quantile(reliable_deformations, 0.8)
    else:
        deformation = np.median([keyframe.deformation for _, keyframe in measurements])
    frame_count = sum(len(tracklet.frame_range) for tracklet in tracklets)
    threshold_scale = np.clip(frame_count / LIVENESS_REFERENCE_FRAME_COUNT, 0.4, 1)
    if deformation > MAX_STATIC_DEFORMATION * threshold_scale:
        return LIVE_FACE
    displacement = max(
        np.ptp(tracklet.rois[:, :3], axis=0).max() / tracklet.rois[0, 2] for tracklet in tracklets
    )
    return MOVING_PHOTO if displacement > MAX_STATIONARY_DISPLACEMENT else STATIONARY_PHOTO


def compute_static_identity_mask(
    clusters: Sequence[Sequence[Tracklet]], track_table: TrackTable
) -> np.ndarray:
    """Return, for each of `clusters`, whether another has a higher liveness level.

    Such an identity is treated as a photograph. `track_table` has all faces of the video.
    """
    if len(clusters) < 2:
        return np.zeros(len(clusters), bool)
    levels = [classify_liveness(tracklets, track_table) for tracklets in clusters]
    max_level = max((level for level in levels if level is not None), default=0)
    return np.array([level is not None and level < max_level for level in levels], bool)


def select_target_by_area(
    track_table: TrackTable, static_identity_mask: np.ndarray
) -> tuple[np.ndarray, float]:
    """Select the identity with the largest total face area, outside `static_identity_mask`.

    Return its row mask in `track_table`, and the runner-up's area ratio, or 0 if not ambiguous.
    """
    if not len(static_identity_mask):
        return np.zeros(0, bool), 0.0
    areas = track_table.sum_face_areas(len(static_identity_mask))
    target_index = np.argmax(np.where(static_identity_mask, 0, areas))
    area_ratios = areas / areas[target_index]
    area_ratios[target_index] = 0
    min_ambiguous_ratios = np.where(
        static_identity_mask, MIN_AMBIGUOUS_STATIC_AREA_RATIO, MIN_AMBIGUOUS_AREA_RATIO
    )
    runner_up_area_ratio = area_ratios[area_ratios >= min_ambiguous_ratios].max(initial=0)
    return track_table.identity_indices == target_index, float(runner_up_area_ratio)


def select_target_by_annotations(
    track_table: TrackTable, annotation_rois: Mapping[int, RotatedRoi]
) -> np.ndarray:
    """Return the target's row mask in `track_table`, given `annotation_rois` by frame index.

    In an annotated frame, the target is the face at the annotation. In any other, it is the visible
    identity that matches the most annotations.
    """
    frame_indices, identity_indices = track_table.frame_indices, track_table.identity_indices
    is_target = np.zeros(len(frame_indices), bool)
    matched_rows = _match_annotations(track_table, annotation_rois, max_frame_gap=0)
    is_target[matched_rows] = True
    if not matched_rows:
        # The face may be occluded or blurred in exactly the frames that are annotated.
        matched_rows = _match_annotations(track_table, annotation_rois, MAX_LINK_FRAME_GAP // 2)
    identity_votes = np.bincount(
        identity_indices[matched_rows], minlength=identity_indices.max(initial=0) + 1
    )
    is_annotated = np.isin(frame_indices, list(annotation_rois))
    row_votes = np.where(is_annotated, 0, identity_votes[identity_indices])
    order = np.lexsort((-row_votes, frame_indices))
    best_row_by_frame = order[np.unique(frame_indices[order], return_index=True)[1]]
    is_target[best_row_by_frame[row_votes[best_row_by_frame] > 0]] = True
    return is_target


def _match_annotations(
    track_table: TrackTable, annotation_rois: Mapping[int, RotatedRoi], max_frame_gap: int
) -> list[int]:
    """Return the matching row of each annotation that has one: nearest in time, then in space."""
    matched_rows = []
    for frame_index, annotation_roi in annotation_rois.items():
        matches = []
        rows = track_table.get_row_range(frame_index - max_frame_gap, frame_index + max_frame_gap)
        for row in rows:
            roi = track_table.get_roi(row)
            if annotation_roi.matches_roi(roi):
                frame_gap = abs(track_table.frame_indices[row] - frame_index)
                matches.append((frame_gap, annotation_roi.compute_centre_offset(roi), row))
        if matches:
            *_, best_row = min(matches)
            matched_rows.append(best_row)
    return matched_rows
