import math

import pytest

from default_faces import detect_largest_face
from facereel.errors import InputError
from facereel.faces.boxes import compute_iou
from facereel.faces.haar import HaarDetector
from facereel.faces.roi import RotatedRoi
from faces.astronaut import make_square, matches_box, render_frame

SETTINGS = {"cascade": "frontalface_alt2", "scale_step": 1.1, "min_neighbours": 3, "min_face": 24}
DETECTOR = HaarDetector(**SETTINGS)
FACE_BOX = make_square(100, 80, 80)


@pytest.mark.parametrize("side", [45, 70, 110])
def test_refined_box_matches_detect_multi_scale(side):
    face_box = make_square(150, 70, side)
    frame = render_frame(face_box)
    refined_roi = DETECTOR.refine_roi(frame, RotatedRoi.from_box(face_box))
    assert compute_iou(refined_roi.box, detect_largest_face(frame)) > 0.88


@pytest.mark.parametrize("override", [{"min_face": 160}, {"min_neighbours": 1000}])
def test_strict_setting_rejects_face(override):
    detector = HaarDetector(**SETTINGS | override)
    assert detector.refine_roi(render_frame(FACE_BOX), RotatedRoi.from_box(FACE_BOX)) is None


@pytest.mark.parametrize(
    "initial_box", [make_square(110, 70, 80), make_square(92, 72, 96), make_square(100, 96, 66)]
)
def test_refined_box_is_not_biased_towards_initial_box(initial_box):
    assert compute_iou(initial_box, FACE_BOX) < 0.7
    refined_roi = DETECTOR.refine_roi(render_frame(FACE_BOX), RotatedRoi.from_box(initial_box))
    assert compute_iou(refined_roi.box, FACE_BOX) > 0.82


@pytest.mark.parametrize(
    "initial_box", [make_square(150, 80, 80), make_square(-900, 5000, 80), make_square(0, 0, 0.4)]
)
def test_face_outside_roi_is_ignored(initial_box):
    assert DETECTOR.refine_roi(render_frame(FACE_BOX), RotatedRoi.from_box(initial_box)) is None


def test_face_across_frame_border_is_detected():
    face_box = make_square(-8, 60, 80)
    refined_box = DETECTOR.refine_roi(render_frame(face_box), RotatedRoi.from_box(face_box)).box
    assert matches_box(refined_box, face_box)
    assert refined_box.x < 0


@pytest.mark.parametrize("roll", [-35, 50, 90, 180])
def test_search_uses_roll_of_roi(roll):
    frame = render_frame(FACE_BOX, roll=roll)
    assert not matches_box(detect_largest_face(frame), FACE_BOX)
    refined_roi = DETECTOR.refine_roi(frame, RotatedRoi.from_box(FACE_BOX, -math.radians(roll)))
    assert matches_box(refined_roi.box, FACE_BOX)


def test_unknown_cascade_error_lists_valid_names():
    with pytest.raises(InputError, match=r"'frontal'.*frontalface_alt2"):
        HaarDetector(**SETTINGS | {"cascade": "frontal"})
