"""Decide from their thumbnails whether two images, or two videos, are near-duplicates.

Differences are in standard deviations of each image's grey levels. The difference of two images is
their largest pixel difference, so that a small figure in a static scene is enough to separate them.
"""

import math
from typing import NamedTuple

import numpy as np

# Ordinary re-encoding changes no pixel by this many SDs. A second recording of a seated speaker
# changes some by more.
MAX_DUPLICATE_IMAGE_DIFFERENCE = 0.45
# Two videos are near-duplicates if they satisfy either pair of a maximum image difference, in SDs,
# and a minimum correlation of their motion.
DUPLICATE_VIDEO_THRESHOLDS = ((MAX_DUPLICATE_IMAGE_DIFFERENCE, 0.55), (1.0, 0.85))
# An image whose SD is below this many grey levels is blank, and so matches nothing.
MAX_BLANK_IMAGE_STD = 2.0
ALIGNMENT_KEYFRAME_COUNT = 32
# The fewest frames in which motion is compared.
MIN_MOTION_FRAME_COUNT = 3
# Motion whose root mean square is below this many SDs is indistinguishable from encoder noise.
MIN_MOTION_RMS = 0.01
# The number of blocks along each side of a coarse descriptor.
DESCRIPTOR_GRID_SIZE = 4
# A video's background is the median of at most this many of its frames.
MAX_BACKGROUND_FRAMES = 256
# The sampling weight, in squared SDs, of a frame that equals the background.
BASE_KEYFRAME_WEIGHT = 0.01


class TemporalAlignment(NamedTuple):
    """Corresponding frames of two videos, as arrays of equal length."""

    first_frame_indices: np.ndarray
    second_frame_indices: np.ndarray


def standardize_thumbnails(thumbnails: np.ndarray) -> np.ndarray:
    """Return `thumbnails` as float32 rows of mean 0 and SD 1, shape (image_count, pixel_count).

    A blank image becomes all zeros.
    """
    pixels = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    pixels -= pixels.mean(axis=1, keepdims=True)
    std = pixels.std(axis=1, keepdims=True)
    return pixels / np.where(std < MAX_BLANK_IMAGE_STD, np.inf, std)


def compute_coarse_descriptors(images: np.ndarray) -> np.ndarray:
    """Return the block means of the standardised `images`, shape (image_count, 16).

    That dimension is low enough for a k-d tree.
    """
    block_size = int(images.shape[1] ** 0.5) // DESCRIPTOR_GRID_SIZE
    blocks = images.reshape(-1, DESCRIPTOR_GRID_SIZE, block_size, DESCRIPTOR_GRID_SIZE, block_size)
    return blocks.mean(axis=(2, 4)).reshape(-1, DESCRIPTOR_GRID_SIZE**2)


def mirror_images(images: np.ndarray) -> np.ndarray:
    """Return `images`, whose rows are flattened square images or descriptors, mirrored."""
    side = math.isqrt(images.shape[1])
    return images.reshape(-1, side, side)[:, :, ::-1].reshape(images.shape)


def compute_max_abs_difference(first_images: np.ndarray, second_images: np.ndarray) -> np.ndarray:
    """Return the Chebyshev distance between each row of `first_images` and of `second_images`."""
    return np.abs(first_images - second_images).max(axis=-1)


def sample_keyframes(frames: np.ndarray, sample_count: int) -> np.ndarray:
    """Return `sample_count` sorted indices into the standardised `frames`, possibly with repeats.

    Each frame is weighted by its difference from the background, because an empty scene is the same
    in every video from one camera. Blank frames are never sampled, so the result may be empty.
    """
    background = np.median(frames[:: len(frames) // MAX_BACKGROUND_FRAMES + 1], axis=0)
    differences = compute_max_abs_difference(frames, background)
    weights = (differences**2 + BASE_KEYFRAME_WEIGHT) * frames.any(axis=1)
    if not weights.any():
        return np.empty(0, int)
    quantiles = (np.arange(sample_count) + 0.5) / sample_count
    return np.searchsorted(np.cumsum(weights), quantiles * weights.sum())


def _find_best_alignment(
    short_frames: np.ndarray, long_frames: np.ndarray, frame_rate_ratio: float
) -> TemporalAlignment | None:
    """Return the alignment at the time offset with the least mean correlation distance.

    `long_frames` has `frame_rate_ratio` frames to each of `short_frames`, and must overlap more
    than half of its keyframes.
    """
    keyframes = sample_keyframes(short_frames, ALIGNMENT_KEYFRAME_COUNT)
    if not len(keyframes):
        return None
    scaled_keyframes = np.rint(keyframes * frame_rate_ratio).astype(int)
    offsets = np.arange(-scaled_keyframes.max(), len(long_frames) - scaled_keyframes.min())
    # Indices into `long_frames`, shape (offset_count, keyframe_count).
    long_indices = offsets[:, None] + scaled_keyframes
    is_in_range = (long_indices >= 0) & (long_indices < len(long_frames))
    distances = 1 - short_frames[keyframes] @ long_frames.T / short_frames.shape[1]
    clipped_indices = long_indices.clip(0, len(long_frames) - 1)
    totals = (distances[np.arange(len(keyframes)), clipped_indices] * is_in_range).sum(axis=1)
    overlap_counts = is_in_range.sum(axis=1)
    has_enough_overlap = overlap_counts * 2 > len(keyframes)
    best_row = np.where(has_enough_overlap, totals / overlap_counts.clip(1), np.inf).argmin()
    is_aligned = is_in_range[best_row]
    return TemporalAlignment(keyframes[is_aligned], long_indices[best_row, is_aligned])


def _are_near_duplicates(
    first_frames: np.ndarray, second_frames: np.ndarray, frame_count: int
) -> bool:
    """Compare the aligned frames of two videos, the shorter of which has `frame_count` in all."""
    difference = np.median(compute_max_abs_difference(first_frames, second_frames))
    first_motion = first_frames - first_frames.mean(axis=0)
    second_motion = second_frames - second_frames.mean(axis=0)
    first_rms = np.sqrt(np.mean(np.square(first_motion)))
    second_rms = np.sqrt(np.mean(np.square(second_motion)))
    if frame_count < MIN_MOTION_FRAME_COUNT or max(first_rms, second_rms) < MIN_MOTION_RMS:
        return bool(difference < MAX_DUPLICATE_IMAGE_DIFFERENCE)
    correlation = np.mean(first_motion * second_motion) / max(first_rms * second_rms, 1e-9)
    return any(
        difference < max_difference and correlation >= min_correlation
        for max_difference, min_correlation in DUPLICATE_VIDEO_THRESHOLDS
    )


def find_duplicate_alignment(
    first_frames: np.ndarray, second_frames: np.ndarray
) -> TemporalAlignment | None:
    """Return the alignment of the standardised `first_frames` and `second_frames`, or None unless
    most of the shorter video is duplicated in the longer.

    Two recordings of one scene may look alike, but only a duplicate has the same motion.
    """
    if len(first_frames) > len(second_frames):
        swapped = find_duplicate_alignment(second_frames, first_frames)
        if swapped is None:
            return None
        return TemporalAlignment(swapped.second_frame_indices, swapped.first_frame_indices)
    # The shorter video is either an excerpt, or the whole video at a lower frame rate.
    for frame_rate_ratio in dict.fromkeys((1, len(second_frames) / len(first_frames))):
        alignment = _find_best_alignment(first_frames, second_frames, frame_rate_ratio)
        if alignment and _are_near_duplicates(
            first_frames[alignment.first_frame_indices],
            second_frames[alignment.second_frame_indices],
            len(first_frames),
        ):
            return alignment
    return None
