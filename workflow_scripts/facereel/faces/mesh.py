"""Fit Google's Face Mesh landmark model to one image.

Images are BGR uint8, shape (height, width, 3). Integer coordinates are pixel centres. The network
is not a detector: it needs a region of interest (ROI) around a face.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np

from facereel.faces.mediapipe_network import NETWORK_INPUT_SIDE, MediaPipeNetwork
from facereel.faces.roi import RotatedRoi
from facereel.pretrained.face_networks import FACE_MESH_MODEL, read_mediapipe_model

# The network was trained on upright patches this many times as wide as the mesh.
MESH_INPUT_MARGIN = 1.5
# Bounds on the distance, in ROI sides, between the ROI of a pass and the one that its fit implies:
# for convergence, and for accepting the first pass on a face whose position was predicted.
CONVERGENCE_TOLERANCE = 0.015
EARLY_STOP_TOLERANCE = 0.03
MAX_FIT_ITERATIONS = 4
# Further passes do not recover a fit whose presence logit is below this.
ABORT_LOGIT = -12.0
# Tiny or blurred faces have presence logits as low as this.
WEAK_FACE_LOGIT = -6.0
# This presence logit suffices if a detector or a track also indicates a face.
FACE_PRESENT_LOGIT = 0.0

OUTER_EYE_CORNERS = 33, 263
# Forehead, temples, cheeks, eye corners and nose, which speech and expression do not move.
RIGID_LANDMARKS = np.array(
    [10, 67, 297, 21, 251, 127, 356, 234, 454, 93, 323, 33, 263, 133, 362, 168, 4, 2]
)
# The Haar cascade's box is centred on the mean of these, on the nose ridge and below the eyes.
BOX_CENTRE_LANDMARKS = np.array([195, 5, 118, 347])
# The side of that box on a frontal face, divided by the RMS radius of `RIGID_LANDMARKS`.
BOX_SIDE_PER_RADIUS = 2.55


def compute_mesh_input_roi(face_roi: RotatedRoi) -> RotatedRoi:
    """Return the network's input ROI for `face_roi`, which is framed like a Haar cascade's box."""
    return face_roi.translate_and_scale(0, 0.065, 1.45)


@dataclass(frozen=True)
class MeshFit:
    landmarks: np.ndarray
    """Shape (468, 3): x, y and depth in image pixels. Depth increases away from the camera."""
    presence: float
    """The logit that the input ROI contained a face."""
    gain: float = 1.0
    """The brightness gain of the input ROI."""

    @cached_property
    def _eye_vector(self) -> list[float]:
        left_index, right_index = OUTER_EYE_CORNERS
        return (self.landmarks[right_index] - self.landmarks[left_index]).tolist()

    @property
    def roll(self) -> float:
        """The clockwise in-plane rotation of the head, in radians."""
        return math.atan2(self._eye_vector[1], self._eye_vector[0])

    @property
    def yaw(self) -> float:
        """In degrees: positive if the eye on the upright face's image-left is nearer the camera."""
        x, y, depth = self._eye_vector
        return math.degrees(math.atan2(depth, math.hypot(x, y)))

    @cached_property
    def input_roi(self) -> RotatedRoi:
        """The ROI that frames these landmarks as in the network's training data."""
        cos, sin = math.cos(self.roll), math.sin(self.roll)
        upright_points = np.array([[cos, sin, 0], [-sin, cos, 0]]) @ self.landmarks.T
        left, top = upright_points.min(axis=1).tolist()
        right, bottom = upright_points.max(axis=1).tolist()
        side = MESH_INPUT_MARGIN * max(right - left, bottom - top)
        unit_roi = RotatedRoi(0, 0, 1, self.roll, self.gain)
        return unit_roi.translate_and_scale((left + right) / 2, (top + bottom) / 2, side)

    @cached_property
    def face_roi(self) -> RotatedRoi:
        """A square like the Haar cascade's box. It is sized in 3D, so pose does not change it."""
        rigid_points = self.landmarks.take(RIGID_LANDMARKS, axis=0)
        rigid_points -= rigid_points.sum(axis=0) / len(RIGID_LANDMARKS)
        rms_radius = math.sqrt(np.vdot(rigid_points, rigid_points) / len(RIGID_LANDMARKS))
        x_sum, y_sum, _ = self.landmarks.take(BOX_CENTRE_LANDMARKS, axis=0).sum(axis=0).tolist()
        x, y = x_sum / len(BOX_CENTRE_LANDMARKS), y_sum / len(BOX_CENTRE_LANDMARKS)
        return RotatedRoi(x, y, BOX_SIDE_PER_RADIUS * rms_radius, self.roll, self.gain)


class FaceMesh:
    def __init__(self, model: bytes) -> None:
        """`model` is the content of the .tflite file."""
        self._network = MediaPipeNetwork(model, min_input_value=0)

    def fit_single_pass(self, image: np.ndarray, input_roi: RotatedRoi) -> MeshFit:
        """Run the network once, on `input_roi` of `image`."""
        patch_points, presence = self._network.run_inference(image, input_roi, math.inf)
        (xx, xy, x), (yx, yy, y) = input_roi.compute_patch_transform(NETWORK_INPUT_SIDE).tolist()
        # The network's origin is the corner of the first pixel, not its centre.
        patch_to_image = np.array(
            [
                [xx, xy, 0, x - (xx + xy) / 2],
                [yx, yy, 0, y - (yx + yy) / 2],
                [0, 0, input_roi.side / NETWORK_INPUT_SIDE, 0],
            ]
        )
        image_points = cv2.transform(patch_points.reshape(-1, 1, 3).astype(float), patch_to_image)
        return MeshFit(image_points[:, 0], presence.item(), input_roi.gain)

    def fit_landmarks(
        self, image: np.ndarray, input_roi: RotatedRoi, *, early_stop_tolerance: float = 0.0
    ) -> MeshFit:
        """Fit `image` from `input_roi`, then from each fit's ROI in turn, until that converges.

        The first pass is final if it finds a face within `early_stop_tolerance` ROI sides.
        """
        fit = self.fit_single_pass(image, input_roi)
        if (
            fit.presence > FACE_PRESENT_LOGIT
            and input_roi.compute_distance(fit.input_roi) < early_stop_tolerance
        ):
            return fit
        for _ in range(MAX_FIT_ITERATIONS - 1):
            if fit.presence < ABORT_LOGIT:
                break
            input_roi = fit.input_roi
            fit = self.fit_single_pass(image, input_roi)
            if input_roi.compute_distance(fit.input_roi) < CONVERGENCE_TOLERANCE:
                break
        return fit


@cache
def load_face_mesh(networks_path: Path) -> FaceMesh:
    """Return the Face Mesh model in the archive at `networks_path`, loaded once per process."""
    return FaceMesh(read_mediapipe_model(networks_path, FACE_MESH_MODEL))
