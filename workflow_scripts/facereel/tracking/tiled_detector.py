"""Detect faces in a whole image, on a pyramid of tiles fine enough for the smallest face."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from facereel.faces.blazeface import FaceCandidate
from facereel.faces.mediapipe_network import NETWORK_INPUT_SIDE
from facereel.faces.mesh import FACE_PRESENT_LOGIT, WEAK_FACE_LOGIT
from facereel.faces.roi import MAX_UPRIGHT_ROLL, QUARTER_TURN_RADIANS, RotatedRoi
from facereel.tracking.custom_detector import CustomDetector
from facereel.tracking.validation import (
    MAX_SAME_ORIENTATION_ANGLE,
    ROTATION_LOGIT_MARGIN,
    UPRIGHT_LOGIT,
    Detection,
    DetectionValidator,
    is_same_face,
)

# BlazeFace detects most faces that have at least this side, in pixels of its input.
MIN_DETECTABLE_FACE_SIDE = 9.5
# The maximum ratio between the tile sides of consecutive levels, so between the faces of one level.
MAX_PYRAMID_SCALE_STEP = 5.0
# The minimum overlap of adjacent tiles, as a fraction of their side.
TILE_OVERLAP_FRACTION = 0.12
# A face that fills the image is found only in a zoomed-out ROI, or by fitting the mesh to a central
# ROI. These are the sides of the two, as multiples of the image's longer side.
ZOOM_OUT_SCALE = 3.0
FULL_FRAME_FACE_SCALE = 0.7
# Above this yaw, in degrees, the presence logit is seldom high in any orientation.
MIN_PROFILE_YAW = 40


@cache
def build_tile_pyramid(height: int, width: int, min_face: int) -> list[list[RotatedRoi]]:
    """Return levels of square tiles that each cover an image of `height` by `width` pixels.

    The first level is a single tile, and the last resolves faces of `min_face` pixels.
    """
    max_side = max(height, width)
    min_side = min_face * NETWORK_INPUT_SIDE / MIN_DETECTABLE_FACE_SIDE
    level_count = 1 + max(0, math.ceil(math.log(max_side / min_side, MAX_PYRAMID_SCALE_STEP)))
    return [
        [
            RotatedRoi(x, y, side)
            for y in _compute_tile_centres(height, side)
            for x in _compute_tile_centres(width, side)
        ]
        for side in np.geomspace(max_side, min_side, level_count).tolist()
    ]


def _compute_tile_centres(length: int, side: float) -> list[float]:
    if length <= side:
        return [(length - 1) / 2]
    tile_count = math.ceil((length - side) / (side * (1 - TILE_OVERLAP_FRACTION))) + 1
    return (np.linspace(side / 2, length - side / 2, tile_count) - 0.5).tolist()


class TiledDetector:
    def __init__(
        self,
        validator: DetectionValidator,
        min_face: int,
        custom_detector: CustomDetector | None = None,
    ) -> None:
        """Detect faces of at least `min_face` pixels, and check each with `validator`.

        A `custom_detector` replaces the tiled search.
        """
        self.validator = validator
        self.min_face = min_face
        self._custom_detector = custom_detector
        self.orientation = 0.0
        """That of the last detections, in radians. The next image is searched in it first."""

    def detect_faces(
        self,
        image: np.ndarray,
        known_detections: Sequence[Detection],
        *,
        try_all_orientations: bool,
        tile_filter: Callable[[RotatedRoi], bool] = lambda tile: True,
        largest_only: bool = False,
    ) -> list[Detection]:
        """Return the faces in `image` that are not among `known_detections`.

        Only tiles that pass `tile_filter` are searched. With `try_all_orientations`, each multiple
        of 90 degrees is tried until a detection is confident. With `largest_only`, a confident
        detection also ends the search of finer levels.
        """
        if self._custom_detector:
            return self._refine_custom_rois(image, self._custom_detector(image), known_detections)
        detections: list[Detection] = []
        pyramid = build_tile_pyramid(*image.shape[:2], self.min_face)

        def propose_candidates(tiles: Sequence[RotatedRoi], roll: float) -> list[FaceCandidate]:
            candidates = []
            for tile in filter(tile_filter, tiles):
                search_roi = tile._replace(roll=roll).with_auto_gain(image)
                candidates += self.validator.detector.detect_faces(image, search_roi)
            return candidates

        orientations = self._iter_orientations() if try_all_orientations else [self.orientation]
        for orientation in orientations:
            for tiles in pyramid:
                if largest_only and has_confident_detection(detections):
                    break
                candidates = propose_candidates(tiles, orientation)
                detections = self._add_candidates(image, candidates, known_detections, detections)
            has_face = bool(known_detections or detections)
            if try_all_orientations and orientation == self.orientation and not has_face:
                image_roi = pyramid[0][0]
                zoomed_out_roi = image_roi.translate_and_scale(0, 0, ZOOM_OUT_SCALE)
                central_roi = image_roi.translate_and_scale(0, 0, FULL_FRAME_FACE_SCALE)
                candidates = propose_candidates([zoomed_out_roi], orientation)
                candidates.append(FaceCandidate(central_roi, logit=0.0))
                detections = self._add_candidates(image, candidates, known_detections, detections)
            if has_confident_detection([*known_detections, *detections]):
                break
            if largest_only and any(map(_is_upright_profile, detections)):
                break
        if detections:
            best = max([*known_detections, *detections], key=lambda detection: detection.presence)
            self.orientation = best.roi.orientation
        return detections

    def _add_candidates(
        self,
        image: np.ndarray,
        candidates: list[FaceCandidate],
        known_detections: Sequence[Detection],
        detections: list[Detection],
    ) -> list[Detection]:
        """Return `detections`, updated with the `candidates` that pass validation."""
        confident = [detection for detection in detections if detection.presence >= UPRIGHT_LOGIT]
        excluded_rois = (detection.roi for detection in [*known_detections, *confident])
        for detection in self.validator.validate_new_candidates(image, candidates, excluded_rois):
            rotation = detection.roi.compute_roll_difference(RotatedRoi(0, 0, 1, self.orientation))
            if rotation > MAX_SAME_ORIENTATION_ANGLE and detection.presence < UPRIGHT_LOGIT / 2:
                continue
            # An earlier, weak detection may be this same face in the wrong orientation.
            duplicates = [other for other in detections if is_same_face(other.roi, detection.roi)]
            if all(
                detection.presence > other.presence + ROTATION_LOGIT_MARGIN for other in duplicates
            ):
                detections = [other for other in detections if other not in duplicates]
                detections.append(detection)
        return detections

    def _refine_custom_rois(
        self, image: np.ndarray, rois: Sequence[RotatedRoi], known_detections: Sequence[Detection]
    ) -> list[Detection]:
        """An ROI that fails validation is accepted unrefined, with a low presence logit."""
        detections = list(known_detections)
        for roi in rois:
            if not any(is_same_face(roi, detection.roi) for detection in detections):
                detections.append(
                    self.validator.validate_annotation(image, roi)
                    or Detection(roi.with_auto_gain(image), WEAK_FACE_LOGIT, yaw=0.0)
                )
        return detections[len(known_detections) :]

    def _iter_orientations(self) -> Iterator[float]:
        for quarter_turns in (0, 1, -1, 2):
            yield self.orientation + quarter_turns * QUARTER_TURN_RADIANS


def has_confident_detection(detections: Sequence[Detection]) -> bool:
    """Return whether any of `detections` is confident enough to fix the image's orientation."""
    return any(detection.presence >= UPRIGHT_LOGIT for detection in detections)


def _is_upright_profile(detection: Detection) -> bool:
    return (
        detection.roi.compute_roll_difference(RotatedRoi(0, 0, 1)) < MAX_UPRIGHT_ROLL
        and detection.presence >= FACE_PRESENT_LOGIT
        and abs(detection.yaw) > MIN_PROFILE_YAW
    )
