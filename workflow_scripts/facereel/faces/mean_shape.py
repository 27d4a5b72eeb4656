"""Warp a face onto the mean face shape, which removes much of its pose and expression."""

from functools import cache

import cv2
import numpy as np

from facereel.faces.alignment import estimate_alignment_transform, warp_image
from facereel.faces.face import Face

# Each entry is a landmark index on the image's left, the index of its mirror image, and their
# position in the mean face, in inter-ocular distances: x from the midline, and y down from the
# origin of `MEAN_ANCHORS`.
# fmt: off
_SYMMETRIC_LANDMARKS = (
    (70, 300, 0.92, -0.77), (105, 334, 0.67, -0.91), (107, 336, 0.23, -0.87),
    (33, 263, 0.74, -0.55), (133, 362, 0.28, -0.52), (98, 327, 0.29, 0.17),
    (61, 291, 0.46, 0.53), (168, 168, 0.00, -0.60), (4, 4, 0.00, 0.01),
    (0, 0, 0.00, 0.44), (205, 425, 0.66, 0.12), (172, 397, 0.90, 0.74),
    (234, 454, 1.12, -0.24), (199, 199, 0.00, 1.13), (151, 151, 0.00, -1.14),
    (159, 386, 0.54, -0.62), (145, 374, 0.51, -0.48), (17, 17, 0.00, 0.78),
    (13, 13, 0.00, 0.53), (152, 152, 0.00, 1.32), (10, 10, 0.00, -1.40),
    (149, 378, 0.51, 1.14), (67, 297, 0.57, -1.34), (132, 361, 1.07, 0.26),
    (54, 284, 0.97, -1.10), (126, 355, 0.29, -0.15), (118, 347, 0.72, -0.24),
    (204, 424, 0.45, 0.82), (192, 416, 0.89, 0.47), (108, 337, 0.27, -1.14),
    (195, 195, 0.00, -0.25), (180, 404, 0.24, 0.67), (109, 338, 0.31, -1.39),
    (143, 372, 1.01, -0.46), (93, 323, 1.10, 0.00), (9, 9, 0.00, -0.85),
    (171, 396, 0.22, 1.22), (216, 436, 0.61, 0.36), (169, 394, 0.66, 0.92),
    (201, 421, 0.17, 0.99), (69, 299, 0.51, -1.13), (103, 332, 0.81, -1.24),
    (65, 295, 0.44, -0.81), (2, 2, 0.00, 0.22), (39, 269, 0.27, 0.44),
    (36, 266, 0.50, -0.00), (187, 411, 0.88, 0.21), (21, 251, 1.06, -0.91),
)
# fmt: on
_LEFT_INDICES = [left_index for left_index, _, _, _ in _SYMMETRIC_LANDMARKS]
_RIGHT_INDICES = [right_index for _, right_index, _, _ in _SYMMETRIC_LANDMARKS]
MEAN_SHAPE_IMAGE_WIDTH = 4.4  # in inter-ocular distances
# The (x, y) of each landmark index in the warped image, as fractions of its side.
MEAN_SHAPE_POSITIONS = {
    index: (0.5 + signed_x / MEAN_SHAPE_IMAGE_WIDTH, 0.5 + y / MEAN_SHAPE_IMAGE_WIDTH)
    for left_index, right_index, x, y in _SYMMETRIC_LANDMARKS
    for index, signed_x in ((left_index, -x), (right_index, x))
}
# The spline is evaluated at this many points a side, and interpolated between them.
_SPLINE_GRID_SIDE = 32
# Added to the kernel's diagonal, so that the spline need not pass through the landmarks exactly.
_SPLINE_REGULARIZATION = 0.01


def warp_to_mean_shape(face: Face, size: int) -> np.ndarray:
    """Return `face` as a square of `size` pixels, with its landmarks at `MEAN_SHAPE_POSITIONS`."""
    transform = estimate_alignment_transform(face, size, 1 / MEAN_SHAPE_IMAGE_WIDTH)
    landmarks = face.get_landmark_points(list(MEAN_SHAPE_POSITIONS))
    aligned_landmarks = landmarks @ transform[:, :2].T + transform[:, 2]
    source_points = (_build_spline_matrix() @ aligned_landmarks).astype(np.float32)
    source_grid = source_points.reshape(_SPLINE_GRID_SIDE, _SPLINE_GRID_SIDE, 2)
    map_x, map_y = (cv2.resize(plane, (size, size)) for plane in cv2.split(source_grid))
    aligned_image = warp_image(face.image, transform, size)
    return cv2.remap(aligned_image, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def compute_yaw_sine(face: Face) -> float:
    """Return the sine of the yaw of `face`: positive if its image-left side is the nearer."""
    assert face.landmarks is not None
    lateral_axis = (face.landmarks[_RIGHT_INDICES] - face.landmarks[_LEFT_INDICES]).sum(axis=0)
    return float(lateral_axis[2] / np.linalg.norm(lateral_axis))


@cache
def _build_spline_matrix() -> np.ndarray:
    """Return the thin-plate spline that maps values at `MEAN_SHAPE_POSITIONS` to the grid.

    Its shape is (_SPLINE_GRID_SIDE ** 2, knot_count).
    """
    knots = np.array(list(MEAN_SHAPE_POSITIONS.values()))
    knot_count = len(knots)

    def evaluate_basis(points: np.ndarray) -> np.ndarray:
        squared_distances = np.square(points[:, None] - knots).sum(axis=2)
        kernel = squared_distances * np.log(squared_distances + 1e-12)
        return np.c_[kernel, np.ones(len(points)), points]

    system = np.zeros((knot_count + 3, knot_count + 3))
    regularization = _SPLINE_REGULARIZATION * np.eye(knot_count, knot_count + 3)
    system[:knot_count] = evaluate_basis(knots) + regularization
    system[knot_count:, :knot_count] = system[:knot_count, knot_count:].T
    coordinates = (np.arange(_SPLINE_GRID_SIDE) + 0.5) / _SPLINE_GRID_SIDE
    grid = np.stack(np.meshgrid(coordinates, coordinates), axis=-1).reshape(-1, 2)
    return evaluate_basis(grid) @ np.linalg.inv(system)[:, :knot_count]
