"""Validate a face candidate, and refine its position and orientation.

BlazeFace's logit barely separates a face from an upside-down face or a hand. Face Mesh's presence
logit does, so BlazeFace proposes candidates and Face Mesh validates them. If the presence is
inconclusive, a fallback detector decides: the Haar cascade, which handles tiny and blurred faces,
or else BlazeFace on a local ROI, which handles non-frontal ones.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from facereel.faces.blazeface import BlazeFace, FaceCandidate
from facereel.faces.haar import HaarDetector, SearchWindow
from facereel.faces.mesh import (
    EARLY_STOP_TOLERANCE,
    FACE_PRESENT_LOGIT,
    WEAK_FACE_LOGIT,
    MeshFit,
    compute_mesh_input_roi,
    load_face_mesh,
)
from facereel.faces.roi import QUARTER_TURN_RADIANS, RotatedRoi
from facereel.pretrained.face_networks import BLAZEFACE_MODEL, read_mediapipe_model

# A fit in the wrong orientation seldom reaches this presence logit.
UPRIGHT_LOGIT = 13.0
# It never reaches this one, so no other orientation is tried.
SKIP_ROTATION_LOGIT = 17.0
# Another orientation must exceed the presence logit of the expected one by this margin.
ROTATION_LOGIT_MARGIN = 4.0
# A candidate is rejected if its presence logit plus its weighted detector logit is below this.
MIN_COMBINED_SCORE = -4.0
DETECTOR_LOGIT_WEIGHT = 4.0
# The fallback thresholds on cascade votes and on the BlazeFace logit. Logos and hands score lower.
MIN_FALLBACK_VOTES = 8
MIN_FALLBACK_LOGIT = 0.4
FALLBACK_SEARCH_WINDOW = SearchWindow(max_offset=0.35, max_scale_ratio=1.4)
# The cascade's training size, in pixels. It accepts smaller faces only if `min_face` is smaller.
CASCADE_TRAINING_SIDE = 20
# The side of a local search, in face sides. BlazeFace is most confident at about this scale.
LOCAL_SEARCH_SCALE = 5.0
# A tracked ROI needs less precision than landmarks do.
COARSE_EARLY_STOP_TOLERANCE = 2 * EARLY_STOP_TOLERANCE
# Limits on the distance between two ROI centres, in sides of the larger.
MAX_AGREEMENT_OFFSET = 0.2  # the mesh agrees with a detector
MAX_SAME_FACE_OFFSET = 0.35  # they are one face; two touching faces are at least 0.4 apart
MAX_OVERLAP_OFFSET = 0.55  # they overlap by about half
MAX_LOCAL_SEARCH_OFFSET = 0.7  # a candidate of a local search is considered
# Rolls that differ by more than this, in radians, are different orientations.
MAX_SAME_ORIENTATION_ANGLE = QUARTER_TURN_RADIANS * 2 / 3


class Detection(NamedTuple):
    """A validated face."""

    roi: RotatedRoi
    presence: float
    """Face Mesh's logit."""
    yaw: float
    """In degrees."""

    @classmethod
    def from_fit(cls, fit: MeshFit) -> Self:
        return cls(fit.face_roi, fit.presence, fit.yaw)


class DetectionValidator:
    """Images are BGR uint8. A result of None means that no face passed validation."""

    def __init__(self, networks_path: Path, min_face: int) -> None:
        """Load the models in the archive at `networks_path`, for faces from `min_face` pixels."""
        self._min_cascade_face = min(min_face, CASCADE_TRAINING_SIDE)
        self.detector = BlazeFace(read_mediapipe_model(networks_path, BLAZEFACE_MODEL))
        self._mesh = load_face_mesh(networks_path)

    def validate_candidate(self, image: np.ndarray, candidate: FaceCandidate) -> Detection | None:
        """Validate the detector's `candidate` in `image`, in any orientation."""
        roi = candidate.roi.with_auto_gain(image)
        fit = self._fit_best_orientation(image, roi)
        if fit.presence >= UPRIGHT_LOGIT:
            return Detection.from_fit(fit)
        if fit.presence + DETECTOR_LOGIT_WEIGHT * candidate.logit < MIN_COMBINED_SCORE:
            return None
        has_moved = fit.presence >= FACE_PRESENT_LOGIT and not _fit_agrees_with_roi(fit, roi)
        if has_moved and (detection := self._validate_with_fallback(image, fit.face_roi, fit)):
            return detection
        return self._validate_with_fallback(image, roi, fit)

    def validate_tracked_roi(self, image: np.ndarray, roi: RotatedRoi) -> Detection | None:
        """Validate the face that was tracked to `roi` in `image`, in that orientation only."""
        fit = self._fit_mesh(image, roi)
        if fit.presence >= UPRIGHT_LOGIT and roi.matches_roi(fit.face_roi):
            return Detection.from_fit(fit)
        return self._validate_with_fallback(image, roi, fit)

    def redetect_near_roi(self, image: np.ndarray, roi: RotatedRoi) -> Detection | None:
        """Return the best BlazeFace candidate near `roi` in `image` that passes validation."""
        for candidate in self._iter_local_candidates(image, roi):
            if detection := self.validate_candidate(image, candidate):
                return detection
        return None

    def validate_annotation(
        self, image: np.ndarray, annotation_roi: RotatedRoi
    ) -> Detection | None:
        """Find the face at `annotation_roi` in `image`. That ROI may be imprecise, of any roll."""

        def matches_annotation(fit: MeshFit) -> bool:
            return fit.presence >= FACE_PRESENT_LOGIT and annotation_roi.matches_roi(fit.face_roi)

        annotation_roi = annotation_roi.with_auto_gain(image)
        initial_fit = self._fit_best_orientation(image, annotation_roi)
        fits = [initial_fit]
        if initial_fit.presence < UPRIGHT_LOGIT or not matches_annotation(initial_fit):
            for candidate in self._iter_local_candidates(image, annotation_roi):
                fits.append(self._fit_best_orientation(image, candidate.roi))
        # A neighbouring face may match too, with a higher presence, so distance selects the face.
        matching_fits = sorted(
            filter(matches_annotation, fits),
            key=lambda fit: annotation_roi.compute_centre_offset(fit.face_roi),
        )
        detection: Detection | None
        if matching_fits:
            nearest_roi = matching_fits[0].face_roi
            nearest_fits = (fit for fit in matching_fits if is_same_face(fit.face_roi, nearest_roi))
            detection = Detection.from_fit(max(nearest_fits, key=lambda fit: fit.presence))
        else:
            detection = self._validate_with_fallback(image, annotation_roi, initial_fit)
        return detection if detection and annotation_roi.matches_roi(detection.roi) else None

    def validate_new_candidates(
        self,
        image: np.ndarray,
        candidates: Iterable[FaceCandidate],
        known_rois: Iterable[RotatedRoi],
    ) -> list[Detection]:
        """Return the valid `candidates` in `image`, without duplicates or faces at `known_rois`."""
        occupied_rois = list(known_rois)
        detections = []
        for candidate in sorted(candidates, key=lambda candidate: -candidate.logit):
            if any(is_same_face(candidate.roi, roi) for roi in occupied_rois):
                continue
            detection = self.validate_candidate(image, candidate)
            if detection and not any(is_same_face(detection.roi, roi) for roi in occupied_rois):
                occupied_rois.append(detection.roi)
                detections.append(detection)
        return detections

    def _fit_mesh(self, image: np.ndarray, roi: RotatedRoi) -> MeshFit:
        return self._mesh.fit_landmarks(
            image, compute_mesh_input_roi(roi), early_stop_tolerance=COARSE_EARLY_STOP_TOLERANCE
        )

    def _iter_local_candidates(self, image: np.ndarray, roi: RotatedRoi) -> Iterator[FaceCandidate]:
        search_roi = roi.translate_and_scale(0, 0, LOCAL_SEARCH_SCALE)
        for candidate in self.detector.detect_faces(image, search_roi):
            if roi.matches_roi(candidate.roi, MAX_LOCAL_SEARCH_OFFSET):
                yield candidate

    def _validate_with_fallback(
        self, image: np.ndarray, roi: RotatedRoi, fit: MeshFit
    ) -> Detection | None:
        """Confirm an inconclusive `fit`, which may be on a chin or an occluder, with a detector."""
        grey_image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        cascade = _load_fallback_cascade(self._min_cascade_face)
        cascade_detection = cascade.detect_near_roi(
            grey_image, roi, FALLBACK_SEARCH_WINDOW, MIN_FALLBACK_VOTES
        )
        if cascade_detection:
            fallback_roi = cascade_detection.roi
            is_confirmed = True
        elif candidate := next(self._iter_local_candidates(image, roi), None):
            fallback_roi = candidate.roi
            is_confirmed = candidate.logit >= MIN_FALLBACK_LOGIT
        else:
            return None
        if not _fit_agrees_with_roi(fit, fallback_roi):
            fit = self._fit_mesh(image, fallback_roi)
        if not is_confirmed and fit.presence < UPRIGHT_LOGIT:
            return None
        face_roi = fit.face_roi if _fit_agrees_with_roi(fit, fallback_roi) else fallback_roi
        return Detection(face_roi, fit.presence, fit.yaw)

    def _fit_best_orientation(self, image: np.ndarray, roi: RotatedRoi) -> MeshFit:
        """Fit at the roll of `roi`, unless another orientation is clearly better."""
        fit = self._fit_mesh(image, roi)
        if fit.presence >= SKIP_ROTATION_LOGIT:
            return fit
        rotated_rois = (
            roi._replace(roll=roi.orientation + quarter_turns * QUARTER_TURN_RADIANS)
            for quarter_turns in (1, 2, -1)
        )
        first_passes = (
            self._mesh.fit_single_pass(image, compute_mesh_input_roi(rotated_roi))
            for rotated_roi in rotated_rois
        )
        best_pass = max(first_passes, key=lambda first_pass: first_pass.presence)
        if best_pass.presence < max(WEAK_FACE_LOGIT, fit.presence - ROTATION_LOGIT_MARGIN):
            return fit
        rotated_fit = self._mesh.fit_landmarks(
            image, best_pass.input_roi, early_stop_tolerance=COARSE_EARLY_STOP_TOLERANCE
        )
        min_presence = max(FACE_PRESENT_LOGIT, fit.presence) + ROTATION_LOGIT_MARGIN
        return rotated_fit if rotated_fit.presence > min_presence else fit


@cache
def load_detection_validator(
    networks_path: Path, min_face: int = CASCADE_TRAINING_SIDE
) -> DetectionValidator:
    """Return the validator for `networks_path` and `min_face`, loaded once per process."""
    return DetectionValidator(networks_path, min_face)


def is_same_face(first: RotatedRoi, second: RotatedRoi) -> bool:
    """Return whether `first` and `second` are one face, or one mostly occludes the other.

    The limit is looser across orientations, since a fit in the wrong one is imprecise.
    """
    is_same_orientation = first.compute_roll_difference(second) < MAX_SAME_ORIENTATION_ANGLE
    max_offset = MAX_SAME_FACE_OFFSET if is_same_orientation else MAX_OVERLAP_OFFSET
    return are_centres_close(first, second, max_offset)


def are_centres_close(
    first: RotatedRoi, second: RotatedRoi, max_offset: float = MAX_OVERLAP_OFFSET
) -> bool:
    """Return whether `first` and `second` are under `max_offset` sides of the larger apart."""
    offset = min(first.compute_centre_offset(second), second.compute_centre_offset(first))
    return offset < max_offset


@cache
def _load_fallback_cascade(min_face: int) -> HaarDetector:
    return HaarDetector(
        cascade="frontalface_alt2", scale_step=1.1, min_neighbours=3, min_face=min_face
    )


def _fit_agrees_with_roi(fit: MeshFit, roi: RotatedRoi) -> bool:
    return (
        fit.presence >= FACE_PRESENT_LOGIT
        and roi.compute_roll_difference(fit.face_roi) < QUARTER_TURN_RADIANS / 2
        and roi.matches_roi(fit.face_roi, MAX_AGREEMENT_OFFSET)
    )
