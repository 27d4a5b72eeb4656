"""Detect and track the faces in a video, cluster them into identities, and select the target."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from facereel.datasets.listing import can_sample_frames, list_frame_names
from facereel.datasets.model import Video
from facereel.faces.frame_reader import FrameReader
from facereel.faces.roi import RotatedRoi
from facereel.media.canvas import Canvas
from facereel.method.components import FunctionSpec
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays
from facereel.tracking.clustering import cluster_tracklets
from facereel.tracking.custom_detector import CustomDetector
from facereel.tracking.multi_face_tracker import MultiFaceTracker
from facereel.tracking.target_selection import (
    compute_static_identity_mask,
    select_target_by_annotations,
    select_target_by_area,
)
from facereel.tracking.tiled_detector import MIN_PROFILE_YAW, TiledDetector
from facereel.tracking.track_records import build_track_record
from facereel.tracking.tracklet_splitting import iter_identity_segments, split_tracklets
from facereel.tracking.tracklets import TrackTable
from facereel.tracking.validation import load_detection_validator

# If the frame size changes more often than once in this many frames, the frames are separate crops
# or photographs, and have no common coordinate system.
MIN_FRAMES_PER_SIZE = 2


class TrackingPipeline:
    def __init__(
        self, networks_path: Path, *, min_face: int, detector: Mapping[str, FunctionSpec] = {}
    ) -> None:
        """Track faces of at least `min_face` pixels, with the models in `networks_path`.

        `detector` has the hooks of a custom detector by name, or is empty for the built-in one.
        """
        validator = load_detection_validator(networks_path, min_face)
        custom_detector = CustomDetector(detector) if detector else None
        # A detector remembers an orientation, so each pass over a video needs a new one.
        self._create_detector = partial(TiledDetector, validator, min_face, custom_detector)
        self._min_face = min_face

    def track_video(
        self, video: Video, *, track_all_faces: bool = False, max_frames: int | None = None
    ) -> Arrays:
        """Return the track record of `video`.

        If every frame is annotated, only the target is tracked, unless `track_all_faces`. From a
        directory of such frames, only an even sample of `max_frames` is read, provided that the
        sample has a frontal view of the target.
        """
        record = self._track_faces(video, track_all_faces, max_frames)
        return {**record, "min_face": np.array(self._min_face)}

    def _track_faces(self, video: Video, track_all_faces: bool, max_frames: int | None) -> Arrays:
        """Try the cheapest applicable strategy first."""
        if video.stills is not None:
            return _detect_in_stills(FrameReader(video), self._create_detector)
        if max_frames and can_sample_frames(video, max_frames):
            frame_names = list_frame_names(video)
            indices = sample_even_indices(len(frame_names), max_frames)
            reader = FrameReader(video, {frame_names[index] for index in indices})
            if record := self._track_frames(reader, track_all_faces=False, require_frontal=True):
                return record
        if video.has_boxes and not track_all_faces:
            record = self._track_frames(FrameReader(video), track_all_faces=False)
            if record:
                return record
        reader = FrameReader(video)
        record = self._track_frames(reader, track_all_faces=True)
        size_run_count = sum(1 for _ in groupby(reader.frame_shapes))
        if 1 < size_run_count <= len(reader.frame_shapes) / MIN_FRAMES_PER_SIZE:
            # Tracks, and the face areas that select the target, need one coordinate system.
            canvas = Canvas(reader.frame_shapes)
            return self._track_frames(FrameReader(video), track_all_faces=True, canvas=canvas)
        return record

    def _track_frames(
        self,
        reader: FrameReader,
        *,
        track_all_faces: bool,
        require_frontal: bool = False,
        canvas: Canvas | None = None,
    ) -> Arrays:
        """Return the track record of one pass over `reader`.

        It is empty if a frame has no annotation and `track_all_faces` is false, or if
        `require_frontal` and every keyframe is a profile. With a `canvas`, faces are tracked in its
        coordinates, and recorded in those of their frames.
        """
        tracker = MultiFaceTracker(self._create_detector(), track_all_faces=track_all_faces)
        annotation_rois = {}
        for frame_index, (_, image, box) in enumerate(reader.iter_frames(colour=True)):
            if canvas:
                box = box and canvas.map_from_frame(box, image.shape[:2])
                image = canvas.draw_frame(image)
            if box:
                annotation_rois[frame_index] = RotatedRoi.from_box(box)
            elif not track_all_faces:
                return {}
            tracker.update_tracks(image, annotation_rois.get(frame_index))
        tracklets = tracker.finish_tracks()
        yaws = (keyframe.yaw for tracklet in tracklets for keyframe in tracklet.keyframes)
        if require_frontal and all(abs(yaw) > MIN_PROFILE_YAW for yaw in yaws):
            return {}

        if track_all_faces:
            segments_by_tracklet = split_tracklets(tracklets, tracker.dissolve_rois_by_frame)
            segments = chain.from_iterable(segments_by_tracklet.values())
            clusters = cluster_tracklets([segment for segment in segments if segment])
            table = TrackTable.from_segments(iter_identity_segments(segments_by_tracklet, clusters))
        else:
            clusters = []
            table = TrackTable.from_segments(
                (tracklet.start_frame, 0, tracklet.rois) for tracklet in tracklets
            )
        static_mask = compute_static_identity_mask(clusters, table)
        if annotation_rois:
            target_mask = select_target_by_annotations(table, annotation_rois)
            runner_up_area_ratio = 0.0
        else:
            target_mask, runner_up_area_ratio = select_target_by_area(table, static_mask)
        record = build_track_record(
            reader, table, target_mask, annotation_rois, static_mask, runner_up_area_ratio
        )
        return _map_rois_to_frames(record, reader, canvas) if canvas else record


def _detect_in_stills(reader: FrameReader, create_detector: Callable[[], TiledDetector]) -> Arrays:
    """The target in each still is the face at its annotation, or without one its largest face."""
    annotation_rois = {}
    target_rois = {}
    for frame_index, (_, image, box) in enumerate(reader.iter_frames(colour=True)):
        detector = create_detector()
        if box:
            annotation_rois[frame_index] = RotatedRoi.from_box(box)
            detection = detector.validator.validate_annotation(image, annotation_rois[frame_index])
            detections = [detection] if detection else []
        else:
            detections = detector.detect_faces(
                image, [], try_all_orientations=True, largest_only=True
            )
        if detections:
            rois = (detection.roi for detection in detections)
            target_rois[frame_index] = max(rois, key=lambda roi: roi.side)
    table = TrackTable.from_segments(
        (frame_index, 0, np.array([roi])) for frame_index, roi in target_rois.items()
    )
    return build_track_record(reader, table, np.ones(len(target_rois), bool), annotation_rois)


def _map_rois_to_frames(record: Arrays, reader: FrameReader, canvas: Canvas) -> Arrays:
    shape_by_frame = dict(zip(reader.frame_names, reader.frame_shapes, strict=True))
    rois = record["rois"].copy()
    for row, frame_name in zip(rois, record["frames"].tolist(), strict=True):
        box = canvas.map_to_frame(RotatedRoi(*row.tolist()).box, shape_by_frame[frame_name])
        row[:3] = RotatedRoi.from_box(box)[:3]
    return {**record, "rois": rois}
