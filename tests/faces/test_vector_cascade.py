from functools import cache
from typing import get_args

import cv2
import pytest
from skimage import data

from facereel.faces.croppers.haar import CascadeName
from facereel.faces.haar import get_cascade_path, scan_with_opencv
from facereel.faces.vector_cascade import VectorCascade

# The (patch side, minimum size, maximum size) of sparse and dense scales, and of an empty range.
SCAN_RANGES = [(84, 40, 73), (153, 40, 116), (57, 20, 57), (70, 41, 41)]
# At the lower gains, some or all windows have too little contrast.
GAINS = 1, 0.22, 0


@cache
def load_vector_cascade(name):
    return VectorCascade(get_cascade_path(name))


@pytest.mark.parametrize("name", get_args(CascadeName))
@pytest.mark.parametrize("scale_step", [1.05, 1.1, 1.41, 2])
def test_hits_equal_those_of_opencv(name, scale_step):
    face_image = cv2.cvtColor(data.astronaut()[40:200, 145:305], cv2.COLOR_RGB2GRAY)
    hit_count = 0
    for side, min_size, max_size in SCAN_RANGES:
        for gain in GAINS:
            patch = cv2.convertScaleAbs(cv2.resize(face_image, (side, side)), alpha=gain)
            expected = scan_with_opencv(name, patch, scale_step, min_size, max_size)
            actual = load_vector_cascade(name).scan_patch(patch, scale_step, min_size, max_size)
            assert sorted(actual) == sorted(expected)
            hit_count += len(expected)
    assert hit_count > 10
