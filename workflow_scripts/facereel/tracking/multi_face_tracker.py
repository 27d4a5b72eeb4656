"""Detect every face in one pass over a video, and track each forwards and backwards."""

from collections import deque
from itertools import combinations
from typing import NamedTuple

import numpy as np

from facereel.faces.roi import RotatedRoi
from facereel.tracking.shot_changes import ShotChangeDetector
from facereel.tracking.template_tracker import TemplateTracker
from facereel.tracking.tiled_detector import TiledDetector, has_confident_detection
from facereel.tracking.tracklets import Tracklet
from facereel.tracking.validation import Detection, are_centres_close, is_same_face

# Frames between detector runs, with an active track and with none. A new face is tracked backwards
# through the frames since the last run, so that none of its frames is lost.
DETECTION_INTERVAL = 12
NO_FACE_DETECTION_INTERVAL = 4
# The interval is shortened if its frames would exceed this size.
MAX_FRAME_BUFFER_BYTES = 160e6
# One detector run in this many covers the unchanged tiles too.
FULL_DETECTION_PERIOD = 8
# Frames after a keyframe at which to test for a dissolve. A dissolve triggers a keyframe, but is
# easiest to detect once it has ended.
DISSOLVE_CHECK_DELAYS = 0, 6


class _BufferedFrame(NamedTuple):
    image: np.ndarray
    face_rois: list[RotatedRoi]


class MultiFaceTracker:
    """Call `update_tracks` with each frame in order, and then `finish_tracks`."""

    def __init__(self, detector: TiledDetector, *, track_all_faces: bool) -> None:
        """With `track_all_faces`, `detector` starts tracks. Otherwise only annotations do."""
        self._detector = detector
        self._validator = detector.validator
        self._track_all_faces = track_all_faces
        self._shot_changes = ShotChangeDetector()
        self._frame_buffer: deque[_BufferedFrame] = deque()
        self._trackers: list[TemplateTracker] = []
        self._frame_index = -1
        self._detector_run_count = 0
        self._last_detection_frame = -DETECTION_INTERVAL
        self._last_orientation_search_frame = -DETECTION_INTERVAL
        self.tracklets: list[Tracklet] = []
        self.dissolve_rois_by_frame: dict[int, list[RotatedRoi]] = {}
        """The face ROIs in which each frame is a blend of two shots."""

    def update_tracks(self, image: np.ndarray, annotation_roi: RotatedRoi | None) -> None:
        """Process the next BGR frame `image`, where any `annotation_roi` marks the target."""
        self._frame_index += 1
        interval = int(max(1, min(DETECTION_INTERVAL, MAX_FRAME_BUFFER_BYTES // image.nbytes)))
        if self._track_all_faces:
            self._shot_changes.add_frame(image)
        has_lost_track = self._advance_trackers(image, annotation_roi)
        face_rois = [tracker.roi for tracker in self._trackers]
        self._frame_buffer.append(_BufferedFrame(image, face_rois))
        while len(self._frame_buffer) > interval + 1:
            self._frame_buffer.popleft()
        if annotation_roi:
            self._track_annotation(image, annotation_roi)
        if not self._trackers:
            interval = min(interval, NO_FACE_DETECTION_INTERVAL)
        is_due = self._frame_index - self._last_detection_frame >= interval
        if self._track_all_faces and (has_lost_track or is_due or self._shot_changes.is_cut()):
            self._detect_new_faces(image, has_lost_track)

    def finish_tracks(self) -> list[Tracklet]:
        """End the active tracks, and return all tracklets of the video."""
        has_unsearched_frames = self._last_detection_frame < self._frame_index
        if self._track_all_faces and self._frame_buffer and has_unsearched_frames:
            self._detect_new_faces(self._frame_buffer[-1].image, has_lost_track=False)
        for tracker in list(self._trackers):
            self._end_track(tracker)
        return self.tracklets

    def _advance_trackers(self, image: np.ndarray, annotation_roi: RotatedRoi | None) -> bool:
        """Update each active track with `image`, and return whether any of them ended."""
        initial_count = len(self._trackers)
        required_roi = None if self._track_all_faces else annotation_roi
        for tracker in list(self._trackers):
            if not tracker.update_track(image):
                self._end_track(tracker)
            elif required_roi and not required_roi.matches_roi(tracker.roi):
                self._end_track(tracker, drop_last_frame=True)
            elif tracker.frames_since_keyframe in DISSOLVE_CHECK_DELAYS:
                has_dissolve = self._record_dissolves(tracker.roi)
                if has_dissolve:
                    tracker.redetect_face()
        # Of two tracks that converged on one face, end the one whose appearance changed more.
        for first, second in combinations(list(self._trackers), 2):
            if is_same_face(first.roi, second.roi) and {first, second} <= set(self._trackers):
                drifted = max(first, second, key=TemplateTracker.compute_appearance_drift)
                self._end_track(drifted, drop_last_frame=True)
        return len(self._trackers) < initial_count

    def _track_annotation(self, image: np.ndarray, annotation_roi: RotatedRoi) -> None:
        """Start a track on the face at `annotation_roi`, unless it already has one."""
        if any(annotation_roi.matches_roi(tracker.roi) for tracker in self._trackers):
            return
        oriented_roi = annotation_roi._replace(roll=self._detector.orientation)
        detection = self._validator.validate_annotation(image, oriented_roi)
        tracked_rois = self._frame_buffer[-1].face_rois
        if detection and not any(is_same_face(detection.roi, roi) for roi in tracked_rois):
            self._detector.orientation = detection.roi.orientation
            self._start_track(detection)

    def _detect_new_faces(self, image: np.ndarray, has_lost_track: bool) -> None:
        tracked_faces = [tracker.detection for tracker in self._trackers]
        change_mask = self._shot_changes.update_change_mask(
            (face.roi for face in tracked_faces), self._detector.min_face
        )
        elapsed_frames = self._frame_index - self._last_orientation_search_frame
        if tracked_faces:
            try_all_orientations = elapsed_frames >= DETECTION_INTERVAL * FULL_DETECTION_PERIOD
        else:
            try_all_orientations = elapsed_frames >= DETECTION_INTERVAL or has_lost_track
        # Unchanged tiles are searched again if they were searched in only one orientation, or
        # beside a face that has since been lost.
        if (
            has_lost_track
            or self._detector_run_count % FULL_DETECTION_PERIOD == 0
            or (try_all_orientations and not tracked_faces)
        ):
            change_mask = None
        self._last_detection_frame = self._frame_index
        self._detector_run_count += 1
        new_faces = self._detector.detect_faces(
            image,
            tracked_faces,
            try_all_orientations=try_all_orientations,
            tile_filter=lambda tile: self._shot_changes.has_changed_pixels(change_mask, tile),
        )
        if try_all_orientations and not has_confident_detection([*tracked_faces, *new_faces]):
            self._last_orientation_search_frame = self._frame_index
        for detection in new_faces:
            self._start_track(detection)

    def _start_track(self, detection: Detection) -> None:
        """Start a track in the current frame, and extend it backwards through the buffer."""
        image, face_rois = self._frame_buffer[-1]
        tracker = TemplateTracker(self._validator, self._frame_index, image, detection)
        backward_tracker = tracker.create_backward_tracker()
        neighbour_count = sum(are_centres_close(detection.roi, roi) for roi in face_rois)
        earlier_frames = list(self._frame_buffer)[-2::-1] if self._track_all_faces else []
        for earlier_image, earlier_rois in earlier_frames:
            nearby_rois = [
                roi for roi in earlier_rois if are_centres_close(backward_tracker.roi, roi)
            ]
            # A track that was nearby then, but is not now, may be of this same face.
            if len(nearby_rois) > neighbour_count:
                break
            if any(is_same_face(backward_tracker.roi, roi) for roi in nearby_rois):
                break
            if not backward_tracker.update_track(earlier_image):
                break
            earlier_rois.append(backward_tracker.roi)
        backward_tracker.validate_current_frame()
        tracker.prepend_track(backward_tracker)
        face_rois.append(detection.roi)
        self._trackers.append(tracker)
        self._record_dissolves(detection.roi)

    def _end_track(self, tracker: TemplateTracker, drop_last_frame: bool = False) -> None:
        self._trackers.remove(tracker)
        if self._track_all_faces and not drop_last_frame:
            tracker.validate_current_frame()
        self._record_dissolves(tracker.roi)
        if tracklet := tracker.build_tracklet(drop_last_frame):
            self.tracklets.append(tracklet)

    def _record_dissolves(self, roi: RotatedRoi) -> bool:
        """Record the recent frames that have a dissolve at `roi`, and return whether any do."""
        frame_indices = self._shot_changes.find_dissolve_frames(roi)
        for frame_index in frame_indices:
            self.dissolve_rois_by_frame.setdefault(frame_index, []).append(roi)
        return bool(frame_indices)
