"""Detect cuts, dissolves and changed regions in grey thumbnails of the most recent frames."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from functools import cache

import cv2
import numpy as np

from facereel.faces.roi import RotatedRoi

MAX_THUMBNAIL_SIDE = 192  # in pixels
# A pixel has changed if it differs by more than this fraction of the thumbnail's contrast.
MIN_RELATIVE_PIXEL_CHANGE = 0.5
# The contrast is the standard deviation in grey levels, with this lower bound.
MIN_THUMBNAIL_CONTRAST = 4.0
# A cut changes more than this fraction of all pixels from one frame to the next.
MIN_CUT_CHANGED_FRACTION = 0.15
# A head that enters changes more than this fraction of the pixels in a square of its size.
MIN_HEAD_CHANGED_FRACTION = 0.4
# The side of the region that moves with a head, in face sides.
HEAD_MASK_SCALE = 2.2
# The candidate lengths of a dissolve that ends at the current frame, in frames.
DISSOLVE_FRAME_SPANS = 6, 12, 18, 24, 36
HIGH_PASS_PATCH_SIDE = 24  # in pixels
# The normalised cross-correlation of a dissolve's first and last patches is under this.
MAX_DISSOLVE_ENDPOINT_NCC = 0.7
# In a blended frame, the weight of the last patch is in this range.
DISSOLVE_ALPHA_RANGE = 0.2, 0.8
# Its distance from the line between the two end patches is under this fraction of their distance.
MAX_DISSOLVE_RESIDUAL = 0.42
# It has lost more than this fraction of the high-pass energy that an exact blend would lose.
MIN_DISSOLVE_ENERGY_LOSS = 0.5


class ShotChangeDetector:
    def __init__(self) -> None:
        self._thumbnails: deque[np.ndarray] = deque(maxlen=max(DISSOLVE_FRAME_SPANS) + 1)
        self._frame_shape: tuple[int, ...] = ()
        self._reference_thumbnail: np.ndarray | None = None
        self._thumbnail_scale = 1.0
        self._frame_index = -1

    def add_frame(self, image: np.ndarray) -> None:
        """Append the next BGR frame, `image`. A change of shape clears the history."""
        if image.shape != self._frame_shape:
            self._thumbnails.clear()
            self._reference_thumbnail = None
            self._frame_shape = image.shape
            self._thumbnail_scale = min(1.0, MAX_THUMBNAIL_SIDE / max(image.shape[:2]))
        height, width = (max(1, round(side * self._thumbnail_scale)) for side in image.shape[:2])
        thumbnail = cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST)
        self._thumbnails.append(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY))
        self._frame_index += 1

    def is_cut(self) -> bool:
        """Return whether the current frame starts a new shot."""
        if len(self._thumbnails) < 2:
            return True
        changed_fraction = self._find_changed_pixels(self._thumbnails[-2]).mean()
        return bool(changed_fraction > MIN_CUT_CHANGED_FRACTION)

    def update_change_mask(
        self, face_rois: Iterable[RotatedRoi], min_face: int
    ) -> np.ndarray | None:
        """Return a thumbnail mask of where a face of `min_face` pixels may have entered.

        It covers changes since the last call, outside the heads at `face_rois`. None, which is
        returned if there is no earlier frame to compare with, stands for the whole frame.
        """
        reference = self._reference_thumbnail
        self._reference_thumbnail = self._thumbnails[-1]
        if reference is None:
            return None
        changes = self._find_changed_pixels(reference).astype(np.float32)
        for roi in face_rois:
            changes[self._get_thumbnail_slices(roi.translate_and_scale(0, 0, HEAD_MASK_SCALE))] = 0
        # A head changes much of a square of its size, which a moving edge does not.
        head_side = math.ceil(1.25 * min_face * self._thumbnail_scale)
        return cv2.blur(changes, (head_side, head_side)) > MIN_HEAD_CHANGED_FRACTION

    def has_changed_pixels(self, change_mask: np.ndarray | None, roi: RotatedRoi) -> bool:
        """Return whether `roi` overlaps `change_mask`, a result of `update_change_mask`."""
        return change_mask is None or bool(change_mask[self._get_thumbnail_slices(roi)].any())

    def find_dissolve_frames(self, face_roi: RotatedRoi) -> set[int]:
        """Return the indices of the recent frames that blend two shots around `face_roi`."""
        min_side = HIGH_PASS_PATCH_SIDE / 2 / self._thumbnail_scale
        region = face_roi._replace(side=max(1.5 * face_roi.side, min_side))
        slices = self._get_thumbnail_slices(region)
        frame_indices: set[int] = set()
        if len(self._thumbnails) < 3 or min(self._thumbnails[-1][slices].shape) < 4:
            return frame_indices

        @cache
        def get_patch(age: int) -> np.ndarray:
            return _apply_high_pass(self._thumbnails[-1 - age][slices])

        for span in {min(span, len(self._thumbnails) - 1) for span in DISSOLVE_FRAME_SPANS}:
            ages = _find_blended_ages(get_patch, span)
            frame_indices.update(self._frame_index - age for age in ages)
        return frame_indices

    def _find_changed_pixels(self, reference: np.ndarray) -> np.ndarray:
        current = self._thumbnails[-1]
        contrast = max(cv2.meanStdDev(current)[1].item(), MIN_THUMBNAIL_CONTRAST)
        return cv2.absdiff(current, reference) > int(MIN_RELATIVE_PIXEL_CHANGE * contrast)

    def _get_thumbnail_slices(self, roi: RotatedRoi) -> tuple[slice, slice]:
        left, top, side, _ = (value * self._thumbnail_scale for value in roi.box)
        rows = slice(max(0, int(top)), max(0, int(top + side) + 1))
        columns = slice(max(0, int(left)), max(0, int(left + side) + 1))
        return rows, columns


def _find_blended_ages(get_patch: Callable[[int], np.ndarray], span: int) -> list[int]:
    """Return the ages of the frames that blend the current frame with the one of age `span`.

    An age counts frames before the current one, and `get_patch` gives its high-pass patch.
    """
    start_patch, end_patch = get_patch(span), get_patch(0)
    start_energy, end_energy = start_patch @ start_patch, end_patch @ end_patch
    min_energy, max_energy = sorted([start_energy, end_energy])
    # A transition from or to a blank frame is a fade, which shows one identity throughout.
    if min_energy < max_energy / 9:
        return []
    if start_patch @ end_patch >= MAX_DISSOLVE_ENDPOINT_NCC * np.sqrt(min_energy * max_energy):
        return []

    # Project each patch in between onto the line from the start patch to the end patch.
    direction = end_patch - start_patch
    squared_length = direction @ direction
    ages = np.arange(1, span)
    patches = np.array([get_patch(age) for age in ages.tolist()])
    displacements = patches - start_patch
    alphas = displacements @ direction / squared_length
    squared_residuals = (displacements * displacements).sum(axis=1) / squared_length - alphas**2
    min_alpha, max_alpha = DISSOLVE_ALPHA_RANGE
    is_blend = (min_alpha < alphas) & (alphas < max_alpha)
    is_blend &= squared_residuals < MAX_DISSOLVE_RESIDUAL**2

    # An exact blend has `blend_losses` less energy than the interpolation of its ends. Motion loses
    # no energy, and a fade through black loses all of it.
    interpolated_energies = (1 - alphas) * start_energy + alphas * end_energy
    blend_losses = alphas * (1 - alphas) * squared_length
    energies = (patches * patches).sum(axis=1)
    is_blend &= (interpolated_energies - blend_losses) / 2 < energies
    is_blend &= energies < interpolated_energies - MIN_DISSOLVE_ENERGY_LOSS * blend_losses

    # A quick nod can resemble a few inexact blends, so fewer frames must fit more closely.
    blend_count = is_blend.sum()
    max_residual = MAX_DISSOLVE_RESIDUAL * min(1, (blend_count + 1) / 5)
    if blend_count > 1 and squared_residuals[is_blend].mean() < max_residual**2:
        return ages[is_blend].tolist()
    return []


def _apply_high_pass(region: np.ndarray) -> np.ndarray:
    """Return a flat high-pass patch. Motion decorrelates it quickly; a dissolve only weakens it."""
    size = HIGH_PASS_PATCH_SIDE, HIGH_PASS_PATCH_SIDE
    patch = cv2.resize(region, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    return (patch - cv2.blur(patch, (5, 5))).ravel()
