"""Colour crops with landmarks, as Chen et al. need, from Face Mesh fitted at each tracked ROI."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from facereel.faces.croppers.haar import CascadeName
from facereel.faces.face import Face, crop_to_roi
from facereel.faces.frame_reader import FaceObservation, TrackedVideo
from facereel.faces.haar import NARROW_SEARCH_WINDOW, HaarDetector
from facereel.faces.mesh import (
    EARLY_STOP_TOLERANCE,
    FACE_PRESENT_LOGIT,
    WEAK_FACE_LOGIT,
    FaceMesh,
    MeshFit,
    compute_mesh_input_roi,
    load_face_mesh,
)
from facereel.faces.roi import RotatedRoi

# The previous fit initialises the next, unless the tracked ROI has moved by this many sides.
MAX_WARM_START_DISTANCE = 0.15
# A fit is rejected if its roll is this many radians from that of the tracked ROI.
MAX_FIT_ROLL_DIFFERENCE = math.radians(45)
# The maximum yaw, in degrees, is interpolated between these presence logits: the mesh
# underestimates yaw, and most profiles with a low logit are fitted wrongly.
YAW_LIMIT_LOGITS = 0, 6, 13
MAX_VIDEO_YAWS = 42, 52, 90
# Stills form a dictionary, which does not need full profiles.
MAX_STILL_YAWS = 20, 30, 42
# The cascade's box side varies by this factor around the mesh's, so `min_face` has that tolerance.
MIN_FACE_TOLERANCE_FACTOR = 1.35
# A fit is reused while the largest local change in a face patch of this many pixels a side is under
# this fraction of the patch's standard deviation. Its error is then about 0.25% of the face's side,
# as much as two fits of one frame differ.
MOTION_PATCH_SIDE = 32
MAX_FIT_REUSE_CHANGE = 0.3


class _PreviousFit(NamedTuple):
    fit: MeshFit
    tracked_roi: RotatedRoi
    motion_patch: np.ndarray

    def is_reusable(self, image: np.ndarray, tracked_roi: RotatedRoi) -> bool:
        difference = cv2.absdiff(_extract_motion_patch(image, self.fit), self.motion_patch)
        max_change = float(cv2.blur(difference, (3, 3)).max())
        contrast = cv2.meanStdDev(self.motion_patch)[1].item()
        is_unchanged = max_change < MAX_FIT_REUSE_CHANGE * contrast
        return is_unchanged and tracked_roi.matches_roi(self.fit.face_roi)


def find_faces(
    footage: TrackedVideo,
    networks: Path,
    *,
    cascade: CascadeName,
    scale_step: Annotated[float, Field(gt=1, le=2)],
    min_neighbours: PositiveInt,
    min_face: PositiveInt,
    margin: Annotated[float, Field(ge=1, le=4)],
    max_crop: PositiveInt,
) -> Iterator[Face]:
    """Yield a crop with landmarks for each ROI of `footage` that the mesh in `networks` fits.

    `cascade`, `scale_step` and `min_neighbours` configure the Haar detector that confirms weak
    fits. Faces well under `min_face` pixels are dropped. See `crop_face` for `margin`, `max_crop`.
    """
    mesh = load_face_mesh(networks)
    max_yaws = MAX_STILL_YAWS if footage.is_still_set else MAX_VIDEO_YAWS
    previous_fits: dict[int, _PreviousFit] = {}

    @cache
    def load_detector() -> HaarDetector:
        return HaarDetector(
            cascade=cascade, scale_step=scale_step, min_neighbours=min_neighbours, min_face=min_face
        )

    for observation in footage.iter_observations(colour=True):
        _, image, face_id, tracked_roi = observation
        previous = previous_fits.pop(face_id, None)
        fit: MeshFit | None
        if previous and previous.is_reusable(image, tracked_roi):
            previous_fits[face_id] = previous
            fit = previous.fit
        else:
            fit = _fit_face(mesh, image, tracked_roi, previous)
            if fit is None:
                fit = _fit_weak_face(mesh, load_detector(), image, tracked_roi)
            if fit is None or fit.face_roi.side * MIN_FACE_TOLERANCE_FACTOR < min_face:
                continue
            if abs(fit.yaw) > np.interp(fit.presence, YAW_LIMIT_LOGITS, max_yaws):
                continue
            if not footage.is_still_set:
                motion_patch = _extract_motion_patch(image, fit)
                previous_fits[face_id] = _PreviousFit(fit, tracked_roi, motion_patch)
        yield crop_face(observation, fit, margin=margin, max_crop=max_crop)


def _extract_motion_patch(image: np.ndarray, fit: MeshFit) -> np.ndarray:
    patch = fit.face_roi.extract_patch(image, MOTION_PATCH_SIDE, max_supersampling=1)
    return cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)


def _fit_face(
    mesh: FaceMesh, image: np.ndarray, tracked_roi: RotatedRoi, previous: _PreviousFit | None
) -> MeshFit | None:
    """Try a warm start from `previous`, and then a cold start from `tracked_roi`."""
    if previous and previous.tracked_roi.compute_distance(tracked_roi) < MAX_WARM_START_DISTANCE:
        x, y, side, roll, _ = previous.fit.input_roi
        x = x + tracked_roi.x - previous.tracked_roi.x
        y = y + tracked_roi.y - previous.tracked_roi.y
        input_roi = RotatedRoi(x, y, side, roll, tracked_roi.gain)
        fit = mesh.fit_landmarks(image, input_roi, early_stop_tolerance=EARLY_STOP_TOLERANCE)
        if _is_valid_fit(fit, tracked_roi, FACE_PRESENT_LOGIT):
            return fit
    fit = mesh.fit_landmarks(image, compute_mesh_input_roi(tracked_roi))
    return fit if _is_valid_fit(fit, tracked_roi, FACE_PRESENT_LOGIT) else None


def _fit_weak_face(
    mesh: FaceMesh, detector: HaarDetector, image: np.ndarray, tracked_roi: RotatedRoi
) -> MeshFit | None:
    """Fit a tiny or blurred face in one pass, since further passes drift on it.

    The presence threshold is lowered if the cascade confirms the face.
    """
    grey_image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    detection = detector.detect_near_roi(
        grey_image, tracked_roi, NARROW_SEARCH_WINDOW, detector.min_votes
    )
    face_rois = [tracked_roi, detection.roi] if detection else [tracked_roi]
    fits = (mesh.fit_single_pass(image, compute_mesh_input_roi(roi)) for roi in face_rois)
    best_fit = max(fits, key=lambda fit: fit.presence)
    min_presence = WEAK_FACE_LOGIT if detection else FACE_PRESENT_LOGIT
    return best_fit if _is_valid_fit(best_fit, tracked_roi, min_presence) else None


def _is_valid_fit(fit: MeshFit, tracked_roi: RotatedRoi, min_presence: float) -> bool:
    """The position is checked, since repeated passes can drift to a neighbouring face."""
    return (
        fit.presence >= min_presence
        and tracked_roi.matches_roi(fit.face_roi)
        and tracked_roi.compute_roll_difference(fit.face_roi) < MAX_FIT_ROLL_DIFFERENCE
    )


def crop_face(observation: FaceObservation, fit: MeshFit, *, margin: float, max_crop: int) -> Face:
    """Crop the face of `fit` from `observation`, with its landmarks in pixels of the crop.

    The crop spans `margin` face sides, and is downscaled to at most `max_crop` pixels a side.
    """
    roll = fit.face_roi.crop_roll
    crop_roi = fit.face_roi._replace(roll=roll).translate_and_scale(0, 0, margin)
    window, crop = crop_to_roi(observation.image, crop_roi, max_crop)
    crop_to_image = window.compute_patch_transform(len(crop))
    (xx, xy, x), (yx, yy, y) = cv2.invertAffineTransform(crop_to_image).tolist()
    image_to_crop = np.array([[xx, xy, 0, x], [yx, yy, 0, y], [0, 0, len(crop) / window.side, 0]])
    landmarks = cv2.transform(fit.landmarks[:, None], image_to_crop)[:, 0].astype(np.float32)
    return Face(
        frame=observation.frame_name,
        box=fit.face_roi.box,
        window=window.box,
        image=crop,
        landmarks=landmarks,
        roll=roll,
        face_id=observation.face_id,
    )
