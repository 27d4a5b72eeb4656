"""Align a face to a canonical position with a similarity transform of its landmarks."""

import cv2
import numpy as np

from facereel.faces.face import Face, resize_image
from facereel.faces.landmarks import LEFT_EYE, MOUTH_CORNERS, RIGHT_EYE

# The (x, y) of the eye centres and mouth corners of the mean face, in inter-ocular distances.
MEAN_ANCHORS = np.array([[-0.5, -0.5], [0.5, -0.5], [-0.41, 0.6], [0.41, 0.6]])


def compute_anchor_points(face: Face) -> np.ndarray:
    """Return the eye centres and mouth corners of `face`, shape (4, 2), as in `MEAN_ANCHORS`."""
    eye_centres = [face.get_landmark_points(eye).mean(axis=0) for eye in (LEFT_EYE, RIGHT_EYE)]
    return np.array([*eye_centres, *face.get_landmark_points(MOUTH_CORNERS)])


def estimate_similarity_transform(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the least-squares similarity transform, shape (2, 3), from `source` to `target`.

    Both are corresponding points of shape (point_count, 2).
    """
    # With points as complex numbers, rotation and scaling are one multiplication.
    complex_source, complex_target = source @ [1, 1j], target @ [1, 1j]
    centred_source = complex_source - complex_source.mean()
    factor = np.vdot(centred_source, complex_target) / np.vdot(centred_source, centred_source)
    shift = complex_target.mean() - factor * complex_source.mean()
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )


def warp_image(image: np.ndarray, transform: np.ndarray, size: int) -> np.ndarray:
    """Warp `image` by the similarity `transform` (2, 3) to a square of `size` pixels a side.

    The result is anti-aliased, and border pixels are replicated.
    """
    # Sample at about the source's resolution, then downscale by averaging.
    supersampling = max(1, round(1 / np.hypot(*transform[0, :2])))
    dense_transform = transform * supersampling + [0, 0, (supersampling - 1) / 2]
    dense_side = size * supersampling
    warped = cv2.warpAffine(
        image, dense_transform, (dense_side, dense_side), borderMode=cv2.BORDER_REPLICATE
    )
    return warped if supersampling == 1 else resize_image(warped, size, size)


def estimate_alignment_transform(face: Face, size: int, eye_distance_fraction: float) -> np.ndarray:
    """Return the transform (2, 3) that centres `face` upright in a square of `size` pixels.

    The inter-ocular distance becomes about `eye_distance_fraction` of `size`.
    """
    target_points = MEAN_ANCHORS * eye_distance_fraction * size + (size - 1) / 2
    return estimate_similarity_transform(compute_anchor_points(face), target_points)
