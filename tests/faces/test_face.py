import numpy as np

from facereel.datasets.model import Box
from facereel.faces.face import crop_to_box, crop_to_roi
from facereel.faces.roi import RotatedRoi

IMAGE = np.arange(100, dtype=np.uint8).reshape(10, 10)


def test_crop_to_box_does_not_interpolate():
    np.testing.assert_array_equal(crop_to_box(IMAGE, Box(2.2, 3, 4, 5)), IMAGE[3:8, 2:6])


def test_crop_to_box_replicates_border():
    expected = IMAGE[[8, 9, 9]][:, [0, 0, 0, 1]]
    np.testing.assert_array_equal(crop_to_box(IMAGE, Box(-2, 8, 4, 3)), expected)


def test_crop_to_roi_downscales_to_max_side():
    _, crop = crop_to_roi(IMAGE, RotatedRoi(4.5, 4.5, 10), max_side=4)
    assert crop.shape == (4, 4)
