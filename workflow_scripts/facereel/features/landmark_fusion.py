"""Gradient, LBP, local phase (LPQ) and colour features of a face warped to the mean shape."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from facereel.faces.face import Face, resize_image
from facereel.faces.mean_shape import MEAN_SHAPE_POSITIONS, compute_yaw_sine, warp_to_mean_shape
from facereel.features import patch_histograms as histograms

# On the image's left and the midline: brow, eye, nose and mouth, then cheek, jaw, chin, forehead.
FUSION_LANDMARK_INDICES = (70, 105, 107, 33, 133, 98, 61, 168, 4, 0, 205, 172, 234, 199, 151)
_PATCH_CENTRES = np.array([MEAN_SHAPE_POSITIONS[index] for index in FUSION_LANDMARK_INDICES])
_VIEW_SIZE = 236
# (histogram function, gain). The gains roughly equalise the descriptors' between-face variance.
_DESCRIPTORS = (
    (histograms.compute_gradient_histograms, 640),
    (histograms.compute_lbp_histograms, 530),
    (histograms.compute_lpq_histograms, 530),
)
_COLOUR_GAIN = 48

ViewSizes = list[Annotated[int, Field(ge=64, le=_VIEW_SIZE)]]


def extract(
    face: Face,
    *,
    gradient_sizes: ViewSizes,
    pattern_sizes: ViewSizes,
    phase_sizes: ViewSizes,
    colour: bool,
    near_side_weight: Annotated[float, Field(ge=0.5, le=1)],
) -> np.ndarray:
    """Return the concatenated descriptors of `face`, uint8 of shape (dimension,).

    A size is the side of the warped face in pixels. In order, the result has 2,880 values for each
    of `gradient_sizes`, 7,965 for each of `pattern_sizes`, 15,360 for each of `phase_sizes`, and
    2,430 if `colour` is set.

    The descriptors of the two halves of the face are averaged, so the result is invariant to
    mirroring. The weight of the half nearer the camera reaches `near_side_weight` at 30 degrees of
    yaw.
    """
    view = warp_to_mean_shape(face, _VIEW_SIZE)
    if view.ndim == 2:
        view = cv2.cvtColor(view, cv2.COLOR_GRAY2BGR)
    grey = cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)
    distinct_sizes = {*gradient_sizes, *pattern_sizes, *phase_sizes}
    patches_by_size = {size: _crop_landmark_patches(grey, size) for size in distinct_sizes}
    size_lists = (gradient_sizes, pattern_sizes, phase_sizes)
    blocks = [
        gain * _normalize_hellinger(compute_histograms(patches_by_size[size]))
        for (compute_histograms, gain), sizes in zip(_DESCRIPTORS, size_lists, strict=True)
        for size in sizes
    ]
    if colour:
        blocks.append(_COLOUR_GAIN * (1 + _compute_colour_features(view)))
    left, right = np.hstack([block.reshape(2, -1) for block in blocks])
    left_weight = 0.5 + (near_side_weight - 0.5) * min(max(2 * compute_yaw_sine(face), -1), 1)
    return np.rint(np.minimum(left_weight * left + (1 - left_weight) * right, 255)).astype(np.uint8)


def value_regions(
    *, gradient_sizes: ViewSizes, pattern_sizes: ViewSizes, phase_sizes: ViewSizes, colour: bool
) -> np.ndarray:
    """Return the region of each value that `extract` returns for the same settings.

    A region is an index into FUSION_LANDMARK_INDICES. Colour is one additional region.
    """
    landmark_count = len(FUSION_LANDMARK_INDICES)
    blank_patches = _crop_landmark_patches(np.zeros((_VIEW_SIZE, _VIEW_SIZE), np.uint8), _VIEW_SIZE)
    size_lists = (gradient_sizes, pattern_sizes, phase_sizes)
    regions = [
        np.arange(landmark_count).repeat(compute_histograms(blank_patches).shape[1])
        for (compute_histograms, _), sizes in zip(_DESCRIPTORS, size_lists, strict=True)
        for _ in sizes
    ]
    if colour:
        colour_value_count = _compute_colour_features(np.zeros((4, 4, 3), np.uint8))[0].size
        regions.append(np.full(colour_value_count, landmark_count))
    return np.concatenate(regions)


def check_settings(
    *, gradient_sizes: list[int], pattern_sizes: list[int], phase_sizes: list[int], colour: bool
) -> None:
    """Raise ValueError if all the size lists are empty and `colour` is off."""
    if not (gradient_sizes or pattern_sizes or phase_sizes or colour):
        raise ValueError(
            "no descriptor is enabled: set gradient_sizes, pattern_sizes, phase_sizes or colour"
        )


def _crop_landmark_patches(grey: np.ndarray, size: int) -> np.ndarray:
    """Return the landmark patches of `grey` resized to `size`, then those of its mirror image."""
    # Down to half size, interpolation aliases little and is much faster than area averaging.
    if 2 * size >= len(grey):
        image = cv2.resize(grey, (size, size))
    else:
        image = resize_image(grey, size, size)
    padded_size = histograms.PATCH_SIZE + 2 * histograms.PATCH_MARGIN
    centres = _PATCH_CENTRES * size - 0.5
    return np.concatenate(
        [histograms.crop_patches(view, centres, padded_size) for view in (image, image[:, ::-1])]
    )


def _normalize_hellinger(counts: np.ndarray) -> np.ndarray:
    """Return the root of each L1-normalised row, so that a dot product is the Hellinger kernel."""
    counts = counts.astype(np.float32)
    return np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1e-6))


def _compute_colour_features(view: np.ndarray) -> np.ndarray:
    """Return the log colours of each half of `view`, compressed to (-1, 1).

    They are relative to the centre of the face, which cancels the colour of the illuminant.
    """
    head = resize_image(view, _VIEW_SIZE // 4, _VIEW_SIZE // 4)[5:50, 12:47]
    log_colours = np.log(head.astype(np.float32) + 10)
    log_colours -= log_colours[17:34, 9:26].mean(axis=(0, 1))
    brightness = log_colours.mean(axis=2, keepdims=True)
    compressed = np.tanh(brightness + 4 * (log_colours - brightness))
    return np.stack([compressed[:, :18], compressed[:, ::-1][:, :18]])
