import numpy as np
import pytest

from facereel.faces.face import crop_to_roi
from facereel.faces.roi import QUARTER_TURN_RADIANS, RotatedRoi

NOISE = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)


@pytest.mark.parametrize("quarter_turns", range(4))
def test_patch_of_whole_image_equals_rotated_image(quarter_turns):
    roi = RotatedRoi(3.5, 3.5, 8, quarter_turns * QUARTER_TURN_RADIANS)
    assert np.array_equal(roi.extract_patch(NOISE, 8), np.rot90(NOISE, quarter_turns))


@pytest.mark.parametrize("quarter_turns", range(4))
def test_crop_at_multiple_of_90_degrees_is_not_interpolated(quarter_turns):
    roi = RotatedRoi(3.2, 4.3, 4.6, quarter_turns * QUARTER_TURN_RADIANS)
    window, crop = crop_to_roi(NOISE, roi, max_side=100)
    assert window.box == (1, 2, 5, 5)
    assert np.array_equal(crop, np.rot90(NOISE[2:7, 1:6], quarter_turns))


def test_downscaling_does_not_alias():
    stripes = np.tile(np.uint8([0, 255]), (800, 400))
    assert RotatedRoi(400, 400, 700).extract_patch(stripes, 192).std() < 25


def test_auto_gain_amplifies_only_dark_roi():
    roi = RotatedRoi(3.5, 3.5, 8)
    assert roi.with_auto_gain(NOISE).gain == 1
    dark_image = NOISE // 8
    patch = roi.with_auto_gain(dark_image).extract_patch(dark_image, 8)
    assert 80 < np.percentile(patch, 96) < 115
