"""Track one face by template matching, and validate it with Face Mesh at keyframes.

Matching a small template costs a tenth of a Face Mesh pass. NCC is normalised cross-correlation.
"""

import math
from array import array
from copy import copy

import cv2
import numpy as np

from facereel.faces.roi import RotatedRoi
from facereel.tracking.appearance import (
    compute_appearance_descriptor,
    compute_cosine_distance,
    extract_smoothed_patch,
    measure_deformation,
)
from facereel.tracking.tracklets import Keyframe, Tracklet
from facereel.tracking.validation import Detection, DetectionValidator

TEMPLATE_SIDE = 20  # in template pixels
TEMPLATE_SEARCH_RADIUS = 6  # in template pixels
TEMPLATE_MARGIN = 1.1  # the template's side, in face sides
SEARCH_PATCH_SIDE = TEMPLATE_SIDE + 2 * TEMPLATE_SEARCH_RADIUS
# The track is validated after this many frames, or when its NCC with the template falls below this.
KEYFRAME_INTERVAL = 12
MIN_TEMPLATE_NCC = 0.85
# While that NCC is above this, the interval is doubled.
MIN_LONG_INTERVAL_NCC = 0.92
# The NCC drop is 1 minus the NCC of consecutive frames. A cut ends the track if the drop exceeds
# both `MIN_CUT_NCC_DROP` and `MIN_CUT_NCC_DROP_RATIO` times the recent drop, or `MAX_NCC_DROP`.
MIN_CUT_NCC_DROP = 0.06
MIN_CUT_NCC_DROP_RATIO = 6.0
MAX_NCC_DROP = 0.45
# The recent drop is a running maximum, with this initial value and this decay factor per frame.
INITIAL_NCC_DROP = 0.04
NCC_DROP_DECAY = 0.8
# A cosine distance above this between consecutive keyframe descriptors is an identity switch.
ID_SWITCH_DISTANCE = 0.12


class TemplateTracker:
    """Call `update_track` with each following frame in order."""

    _template: np.ndarray
    """The face patch at the last keyframe."""
    _previous_patch: np.ndarray
    """The face patch in the last tracked frame."""
    _last_validation_frame: int
    """The index of the last frame in which validation was attempted, even if it failed."""

    def __init__(
        self,
        validator: DetectionValidator,
        frame_index: int,
        image: np.ndarray,
        detection: Detection,
    ) -> None:
        """Start at `detection` in `image`, which is frame `frame_index`.

        `validator` checks the later keyframes.
        """
        self._validator = validator
        self._frame_step = 1
        # The fields of each frame's ROI, as a flat float32 array to save memory.
        self._roi_values = array("f", detection.roi)
        self._velocity = 0.0, 0.0
        self._recent_ncc_drop = INITIAL_NCC_DROP
        self._deformation_reference: np.ndarray | None = None
        self._image = image
        self.frame_index = frame_index
        self.roi = detection.roi
        self.keyframes: list[Keyframe] = []
        self._add_keyframe(detection)

    @property
    def frames_since_keyframe(self) -> int:
        return abs(self.frame_index - self.keyframes[-1].frame_index)

    @property
    def detection(self) -> Detection:
        """The last keyframe's detection, at the current ROI."""
        return self._keyframe_detection._replace(roi=self.roi)

    def update_track(self, image: np.ndarray) -> bool:
        """Advance to the next frame, `image`. If the face is lost, stay and return False."""
        if image.shape != self._image.shape:
            return False
        roi, patch, template_ncc = self._match_template(image)
        ncc_drop = 1 - _compute_ncc(patch, self._previous_patch)
        cut_threshold = max(MIN_CUT_NCC_DROP, MIN_CUT_NCC_DROP_RATIO * self._recent_ncc_drop)
        if ncc_drop > min(MAX_NCC_DROP, cut_threshold):
            return False

        detection = None
        is_weak_match = template_ncc < MIN_TEMPLATE_NCC
        frames_since_validation = abs(self.frame_index - self._last_validation_frame) + 1
        if is_weak_match or frames_since_validation >= self._get_keyframe_interval(template_ncc):
            detection = self._validator.validate_tracked_roi(image, roi)
            # A good template match survives one failed validation, but not two in a row.
            has_failed_before = self._last_validation_frame != self.keyframes[-1].frame_index
            if detection is None and (is_weak_match or has_failed_before):
                return False
            self._last_validation_frame = self.frame_index + self._frame_step
        descriptor = None
        if detection:
            descriptor = compute_appearance_descriptor(image, detection.roi)
            distance = compute_cosine_distance(descriptor, self.keyframes[-1].descriptor)
            if distance > ID_SWITCH_DISTANCE:
                return False

        self._velocity = roi.x - self.roi.x, roi.y - self.roi.y
        self._recent_ncc_drop = max(ncc_drop, NCC_DROP_DECAY * self._recent_ncc_drop)
        self.frame_index += self._frame_step
        self.roi = roi
        self._image = image
        self._previous_patch = patch
        self._roi_values.extend(roi)
        if detection:
            self._add_keyframe(detection, descriptor)
        return True

    def validate_current_frame(self) -> None:
        """Make the current frame a keyframe, if it is not one yet and passes validation."""
        if not self.frames_since_keyframe:
            return
        if detection := self._validator.validate_tracked_roi(self._image, self.roi):
            self._add_keyframe(detection)

    def redetect_face(self) -> None:
        """Reinitialise from a nearby detection, since a dissolve can leave the ROI off the face."""
        if detection := self._validator.redetect_near_roi(self._image, self.roi):
            self.keyframes = [
                keyframe for keyframe in self.keyframes if keyframe.frame_index != self.frame_index
            ]
            self._add_keyframe(detection)

    def compute_appearance_drift(self) -> float:
        """Return the cosine distance from the current appearance to that of recent keyframes."""
        descriptors = [keyframe.descriptor for keyframe in self.keyframes[-8:]]
        reference = np.sum(descriptors[:-1] or descriptors, axis=0)
        current = compute_appearance_descriptor(self._image, self.roi)
        return compute_cosine_distance(current, reference)

    def create_backward_tracker(self) -> TemplateTracker:
        """Return a copy of this newly started tracker that takes earlier frames, latest first."""
        backward_tracker = copy(self)
        backward_tracker._frame_step = -1
        backward_tracker._roi_values = self._roi_values[:]
        backward_tracker.keyframes = self.keyframes[:]
        return backward_tracker

    def prepend_track(self, backward_tracker: TemplateTracker) -> None:
        """Adopt the frames of `backward_tracker`, which started at this tracker's only frame."""
        self._roi_values = array("f", backward_tracker._get_roi_matrix()[::-1].tobytes())
        self.keyframes = backward_tracker.keyframes[::-1]

    def build_tracklet(self, drop_last_frame: bool = False) -> Tracklet | None:
        """Return the track so far, or None if `drop_last_frame` removes its only keyframe."""
        rois = self._get_roi_matrix()
        tracklet = Tracklet(self.frame_index + 1 - len(rois), rois, self.keyframes)
        frame_range = tracklet.frame_range[:-1] if drop_last_frame else tracklet.frame_range
        return tracklet.slice_frames(frame_range)

    def _get_keyframe_interval(self, template_ncc: float) -> int:
        is_stable = template_ncc > MIN_LONG_INTERVAL_NCC and len(self.keyframes) > 1
        return 2 * KEYFRAME_INTERVAL if is_stable else KEYFRAME_INTERVAL

    def _get_roi_matrix(self) -> np.ndarray:
        return np.array(self._roi_values, np.float32).reshape(-1, len(RotatedRoi._fields))

    def _add_keyframe(self, detection: Detection, descriptor: np.ndarray | None = None) -> None:
        """Replace the current frame's ROI with that of `detection`, and renew the template."""
        self._keyframe_detection = detection
        self._last_validation_frame = self.frame_index
        self.roi = detection.roi
        self._roi_values[-len(detection.roi) :] = array("f", detection.roi)
        smoothed_patch = extract_smoothed_patch(self._image, self.roi)
        if self._deformation_reference is None:
            self._deformation_reference = smoothed_patch
            deformation = math.nan
        else:
            deformation = measure_deformation(self._deformation_reference, smoothed_patch)
        if descriptor is None:
            descriptor = compute_appearance_descriptor(self._image, self.roi)
        self.keyframes.append(Keyframe(self.frame_index, descriptor, detection.yaw, deformation))
        interior = slice(TEMPLATE_SEARCH_RADIUS, -TEMPLATE_SEARCH_RADIUS)
        self._template = _extract_search_patch(self._image, self.roi)[interior, interior]
        self._previous_patch = self._template

    def _match_template(self, image: np.ndarray) -> tuple[RotatedRoi, np.ndarray, float]:
        """Return the ROI in `image` that best matches the template, its patch, and their NCC."""
        x, y, side, roll, gain = self.roi
        x_velocity, y_velocity = self._velocity
        predicted_roi = RotatedRoi(x + x_velocity, y + y_velocity, side, roll, gain)
        predicted_roi = predicted_roi.with_auto_gain(image)
        search_patch = _extract_search_patch(image, predicted_roi)
        scores = cv2.matchTemplate(search_patch, self._template, cv2.TM_CCOEFF_NORMED)
        _, best_ncc, _, (column, row) = cv2.minMaxLoc(scores)
        x_shift = _interpolate_peak(scores[row], column) - TEMPLATE_SEARCH_RADIUS
        y_shift = _interpolate_peak(scores[:, column], row) - TEMPLATE_SEARCH_RADIUS
        centre = (SEARCH_PATCH_SIDE - 1) / 2
        patch = cv2.getRectSubPix(
            search_patch, (TEMPLATE_SIDE, TEMPLATE_SIDE), (centre + x_shift, centre + y_shift)
        )
        sides_per_pixel = TEMPLATE_MARGIN / TEMPLATE_SIDE
        roi = predicted_roi.translate_and_scale(
            x_shift * sides_per_pixel, y_shift * sides_per_pixel
        )
        return roi, patch, best_ncc


def _extract_search_patch(image: np.ndarray, roi: RotatedRoi) -> np.ndarray:
    search_roi = roi.translate_and_scale(0, 0, TEMPLATE_MARGIN * SEARCH_PATCH_SIDE / TEMPLATE_SIDE)
    patch = search_roi.extract_patch(image, SEARCH_PATCH_SIDE, max_supersampling=2)
    return cv2.blur(cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY), (2, 2))


def _interpolate_peak(scores: np.ndarray, peak_index: int) -> float:
    """Return the subpixel position of the maximum, from a parabola through three `scores`."""
    if not 0 < peak_index < len(scores) - 1:
        return peak_index
    left, peak, right = scores[peak_index - 1 : peak_index + 2].tolist()
    return peak_index + (right - left) / (2 * (2 * peak - left - right) + 1e-9)


def _compute_ncc(first_patch: np.ndarray, second_patch: np.ndarray) -> float:
    first = np.subtract(first_patch, cv2.mean(first_patch)[0], dtype=np.float32)
    second = np.subtract(second_patch, cv2.mean(second_patch)[0], dtype=np.float32)
    norm_product = math.sqrt(np.vdot(first, first) * np.vdot(second, second))
    return float(np.vdot(first, second)) / (norm_product + 1e-6)
