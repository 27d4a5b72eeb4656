"""Hand-crafted head descriptors, which re-identify the few people within one video."""

import cv2
import numpy as np

from facereel.faces.roi import RotatedRoi
from facereel.numerics.normalization import normalize_l2

# The head patch includes hair and neck, and is centred on the eyes. Both values are in face sides.
HEAD_PATCH_SCALE = 1.8
HEAD_PATCH_Y_OFFSET = -0.1
HEAD_PATCH_SIDE = 48  # in pixels
GRADIENT_CELLS_PER_SIDE = 6
GRADIENT_BIN_COUNT = 8
# The number of horizontal bands, from hair to neck, that each have colour histograms.
COLOUR_BAND_COUNT = 4
# The bins per channel, and their range in log luminance, red minus green, and blue minus green.
COLOUR_BIN_COUNT = 8
MIN_COLOUR_VALUES = np.array([-2.6, -0.4, -0.6], np.float32)
MAX_COLOUR_VALUES = np.array([0.9, 0.7, 0.4], np.float32)
# The weight of colour in the cosine similarity, relative to that of the gradients.
COLOUR_WEIGHT = 0.2
SMOOTHED_PATCH_SIDE = 32  # in pixels


def _build_gaussian_window(side: int, sigma: float) -> np.ndarray:
    """Return weights (side, side) that suppress the border, which is mostly background.

    `sigma` is a fraction of `side`.
    """
    profile = np.exp(-(((np.arange(side) + 0.5) / side - 0.5) ** 2) / (2 * sigma**2))
    return np.outer(profile, profile).astype(np.float32)


def _compute_soft_assignments(centres: np.ndarray, values: np.ndarray, sigma: float) -> np.ndarray:
    """Return the Gaussian weight of each of `values` for each of `centres`, on a new last axis."""
    return np.exp(-((values[..., None] - centres) ** 2) / np.float32(2 * sigma**2))


_BIN_ANGLES = np.arange(GRADIENT_BIN_COUNT) * 2 * np.pi / GRADIENT_BIN_COUNT
_BIN_DIRECTIONS = np.array([np.cos(_BIN_ANGLES), np.sin(_BIN_ANGLES)], np.float32)
_PIXEL_TO_CELL_WEIGHTS = _compute_soft_assignments(
    (np.arange(GRADIENT_CELLS_PER_SIDE) + 0.5) * HEAD_PATCH_SIDE / GRADIENT_CELLS_PER_SIDE - 0.5,
    np.arange(HEAD_PATCH_SIDE),
    sigma=0.45 * HEAD_PATCH_SIDE / GRADIENT_CELLS_PER_SIDE,
).astype(np.float32)
_GRADIENT_CELL_WEIGHTS = _build_gaussian_window(GRADIENT_CELLS_PER_SIDE, sigma=0.35)
_COLOUR_PIXEL_WEIGHTS = _build_gaussian_window(HEAD_PATCH_SIDE // 2, sigma=0.3)


def _compute_gradient_histograms(head_patch: np.ndarray) -> np.ndarray:
    """Return the concatenated histograms of oriented gradients, one for each cell."""
    grey = cv2.GaussianBlur(np.sqrt(cv2.cvtColor(head_patch, cv2.COLOR_BGR2GRAY)), (5, 5), 0.8)
    gradients = np.dstack([cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)]).reshape(-1, 2)
    projections = np.maximum(gradients @ _BIN_DIRECTIONS, 0)
    squared_magnitudes = (gradients * gradients).sum(axis=1, keepdims=True)
    # Each pixel votes with its gradient magnitude times the cubed cosine to the bin's direction.
    votes = projections * projections * projections / (squared_magnitudes + 1e-6)
    row_pooled = _PIXEL_TO_CELL_WEIGHTS.T @ votes.reshape(HEAD_PATCH_SIDE, -1)
    row_pooled = row_pooled.reshape(GRADIENT_CELLS_PER_SIDE, HEAD_PATCH_SIDE, GRADIENT_BIN_COUNT)
    histograms = _PIXEL_TO_CELL_WEIGHTS.T @ row_pooled
    return (np.sqrt(histograms) * _GRADIENT_CELL_WEIGHTS[..., None]).ravel()


def _compute_colour_histograms(head_patch: np.ndarray) -> np.ndarray:
    """Return each band's joint histograms of luminance, relative to the face, and chrominance."""
    half_size_patch = cv2.resize(head_patch, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) + 4
    blue, green, red = cv2.split(half_size_patch)
    luminance = (blue + green + red) / 3
    centre = slice(3 * len(luminance) // 8, 5 * len(luminance) // 8)
    skin_luminance = luminance[centre, centre].mean()
    scale = luminance + 0.3 * skin_luminance
    channels = np.dstack(
        [np.log(luminance / skin_luminance), (red - green) / scale, (blue - green) / scale]
    )
    fractions = (channels - MIN_COLOUR_VALUES) / (MAX_COLOUR_VALUES - MIN_COLOUR_VALUES)
    bin_positions = fractions.clip(0, 1) * (COLOUR_BIN_COUNT - 1)
    # Shape (band, pixel, channel, bin).
    assignments = _compute_soft_assignments(
        np.arange(COLOUR_BIN_COUNT, dtype=np.float32),
        bin_positions.reshape(COLOUR_BAND_COUNT, -1, 3),
        sigma=0.5,
    )
    pixel_weights = _COLOUR_PIXEL_WEIGHTS.reshape(COLOUR_BAND_COUNT, -1, 1)
    luminance_votes = (assignments[:, :, 0] * pixel_weights).transpose(0, 2, 1)
    histograms = [luminance_votes @ assignments[:, :, channel] for channel in (1, 2)]
    return np.sqrt(np.stack(histograms)).ravel()


def compute_appearance_descriptor(image: np.ndarray, roi: RotatedRoi) -> np.ndarray:
    """Return a unit-length float16 descriptor of the head whose face is at `roi` in `image`."""
    head_roi = roi.translate_and_scale(0, HEAD_PATCH_Y_OFFSET, HEAD_PATCH_SCALE)
    head_patch = head_roi.extract_patch(image, HEAD_PATCH_SIDE, max_supersampling=4)
    head_patch = head_patch.astype(np.float32)
    gradient_features = normalize_l2(_compute_gradient_histograms(head_patch))
    colour_features = normalize_l2(_compute_colour_histograms(head_patch))
    descriptor = np.concatenate([gradient_features, np.sqrt(COLOUR_WEIGHT) * colour_features])
    return normalize_l2(descriptor).astype(np.float16)


def compute_cosine_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return 1 minus the cosine of `first` and `second`: 0 to 1 for descriptors or their sums."""
    cosine = normalize_l2(first.astype(np.float32)) @ normalize_l2(second.astype(np.float32))
    return 1 - float(cosine)


def extract_smoothed_patch(image: np.ndarray, roi: RotatedRoi) -> np.ndarray:
    """Return `roi` of `image` as grey float32, blurred to suppress noise and sampling error."""
    patch = roi.extract_patch(image, SMOOTHED_PATCH_SIDE, max_supersampling=4)
    grey_patch = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey_patch, (0, 0), max(0.8, SMOOTHED_PATCH_SIDE / roi.side))


def measure_deformation(reference_patch: np.ndarray, current_patch: np.ndarray) -> float:
    """Return 1 minus the correlation of `reference_patch` and the affinely aligned `current_patch`.

    It is near 0 for a photograph that moves or is relit, and 1 if the alignment does not converge.
    """
    interior = slice(3, -3)
    initial_warp = np.array([[1, 0, interior.start], [0, 1, interior.start]], np.float32)
    termination_criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-4
    try:
        correlation, _ = cv2.findTransformECC(
            reference_patch[interior, interior],
            current_patch,
            initial_warp,
            cv2.MOTION_AFFINE,
            termination_criteria,
            np.ones(current_patch.shape, np.uint8),
            1,
        )
    except cv2.error:
        return 1.0
    return 1 - correlation
