"""Google's full-range BlazeFace detector, run on one square region of an image."""

import math
from typing import NamedTuple

import numpy as np

from facereel.faces.mediapipe_network import NETWORK_INPUT_SIDE, MediaPipeNetwork
from facereel.faces.roi import RotatedRoi

ANCHOR_STRIDE = 4  # in input pixels
_ANCHOR_COORDINATES = np.arange(ANCHOR_STRIDE / 2, NETWORK_INPUT_SIDE, ANCHOR_STRIDE)
ANCHOR_CENTRES = np.dstack(np.meshgrid(_ANCHOR_COORDINATES, _ANCHOR_COORDINATES)).reshape(-1, 2)
# The threshold on an anchor's logit. It is low, since Face Mesh validates every candidate.
MIN_CANDIDATE_LOGIT = -0.75
# Non-maximum suppression merges boxes whose centres are within this many box sides.
MAX_NMS_OFFSET = 0.4
# These convert its box to the Haar cascade's framing: a downward shift in sides, then a scaling.
HAAR_BOX_Y_OFFSET = -0.06
HAAR_BOX_SCALE = 1.05


class FaceCandidate(NamedTuple):
    """A detector's proposal, before validation."""

    roi: RotatedRoi
    logit: float


class BlazeFace:
    def __init__(self, model: bytes) -> None:
        """`model` is the content of the .tflite file."""
        self._network = MediaPipeNetwork(model, min_input_value=-1)

    def detect_faces(self, image: np.ndarray, search_roi: RotatedRoi) -> list[FaceCandidate]:
        """Return the roughly upright faces in `search_roi` of `image`, by descending logit."""
        regressions, logits = self._network.run_inference(image, search_roi, max_supersampling=2)
        logits = logits.ravel()
        anchor_indices = np.flatnonzero(logits > MIN_CANDIDATE_LOGIT)
        anchor_indices = anchor_indices[np.argsort(-logits[anchor_indices], kind="stable")]
        # The first columns are the box centre relative to its anchor, the box size and both eyes.
        boxes = regressions[0, anchor_indices, :8].astype(float)
        boxes[:, :2] += ANCHOR_CENTRES[anchor_indices]
        logits = logits[anchor_indices]
        candidates = []
        # Weighted non-maximum suppression: the best box is averaged with its neighbours.
        while len(boxes):
            distances = np.hypot(*(boxes[:, :2] - boxes[0, :2]).T)
            is_merged = distances <= MAX_NMS_OFFSET * abs(boxes[0, 2])
            weights = np.exp(logits[is_merged])
            mean_box = weights @ boxes[is_merged] / weights.sum() / NETWORK_INPUT_SIDE
            x, y, side, _, left_eye_x, left_eye_y, right_eye_x, right_eye_y = mean_box.tolist()
            if side > 0:
                eye_angle = math.atan2(right_eye_y - left_eye_y, right_eye_x - left_eye_x)
                roi = search_roi.translate_and_scale(x - 0.5, y - 0.5, side)
                roi = roi._replace(roll=roi.roll + eye_angle)
                roi = roi.translate_and_scale(0, HAAR_BOX_Y_OFFSET, HAAR_BOX_SCALE)
                candidates.append(FaceCandidate(roi, float(logits[0])))
            boxes, logits = boxes[~is_merged], logits[~is_merged]
        return candidates
