import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.datasets.model import Box
from facereel.faces.boxes import (
    compute_box_centre,
    compute_box_offset,
    compute_box_side,
    compute_iou,
    map_box_to_image,
)

BOXES = st.builds(Box, st.integers(-9, 9), st.integers(-9, 9), st.integers(1, 9), st.integers(1, 9))


def list_pixels(box):
    return {(box.x + i, box.y + j) for i in range(box.width) for j in range(box.height)}


@given(BOXES, BOXES)
def test_iou_matches_pixel_counts(first, second):
    intersection = list_pixels(first) & list_pixels(second)
    union = list_pixels(first) | list_pixels(second)
    assert compute_iou(first, second) == pytest.approx(len(intersection) / len(union))


def test_centre_and_equal_area_side_of_rectangle():
    assert compute_box_centre(Box(1, 2, 4, 16)) == (3, 10)
    assert compute_box_side(Box(1, 2, 4, 16)) == 8


def test_offset_is_in_sides_of_the_reference():
    assert compute_box_offset(Box(7, 8, 2, 2), Box(0, 0, 10, 10)) == 0.5


def test_map_box_to_image_inverts_scale_then_shift():
    assert map_box_to_image(Box(2, 4, 6, 8), 2, left=10, top=20) == Box(11, 22, 3, 4)
