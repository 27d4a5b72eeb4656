"""Frames that show a real face, scikit-image's astronaut, in known boxes."""

from functools import cache

import cv2
import numpy as np
from skimage.data import astronaut

from facereel.datasets.model import Box
from facereel.faces.boxes import compute_iou

# The face in `load_portrait()`, in pixels. The centre has equal x and y.
PORTRAIT_FACE_CENTRE = 72
PORTRAIT_FACE_SIDE = 96
MIN_MATCH_IOU = 0.7


@cache
def load_portrait():
    return cv2.cvtColor(astronaut(), cv2.COLOR_RGB2GRAY)[42:186, 152:296]


def make_square(x, y, side):
    return Box(x, y, side, side)


def render_frame(*face_boxes, shape=(240, 320), roll=0):
    """Return a grey frame with a face in each of `face_boxes`, `roll` degrees anticlockwise."""
    frame = np.full(shape, 150, np.uint8)
    centre = PORTRAIT_FACE_CENTRE
    for box in face_boxes:
        scale = box.width / PORTRAIT_FACE_SIDE
        portrait = cv2.GaussianBlur(load_portrait(), (0, 0), 0.4 / scale)
        transform = cv2.getRotationMatrix2D((centre, centre), roll, scale)
        transform[:, 2] += box.x + box.width / 2 - centre, box.y + box.height / 2 - centre
        cv2.warpAffine(
            portrait, transform, shape[::-1], dst=frame, borderMode=cv2.BORDER_TRANSPARENT
        )
    return frame


def matches_box(actual_box, expected_box):
    return actual_box is not None and compute_iou(actual_box, expected_box) > MIN_MATCH_IOU
