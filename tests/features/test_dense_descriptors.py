from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.feature import local_binary_pattern

from facereel.datasets.model import Box
from facereel.errors import InputError
from facereel.faces import mean_shape
from facereel.faces.alignment import estimate_alignment_transform, warp_image
from facereel.faces.face import Face
from facereel.faces.landmarks import LEFT_EYE, RIGHT_EYE
from facereel.features import landmark_fusion, landmark_lbp, patch_histograms
from facereel.method.components import get_setting_parameters

IMAGE_SIZE = 236
LBP_SETTINGS = {"sizes": [128, 90, 64], "eye_share": 0.29, "cells": 3, "cell": 8, "radius": 1}
FUSION_SETTINGS = {
    "gradient_sizes": [236, 168],
    "pattern_sizes": [168],
    "phase_sizes": [168],
    "colour": True,
    "near_side_weight": 0.7,
}


def make_mean_shape_face(image=None, yaw=0.0):
    if image is None:
        noise = np.random.default_rng(0).integers(
            256, size=(IMAGE_SIZE, IMAGE_SIZE, 3), dtype=np.uint8
        )
        image = cv2.GaussianBlur(noise, (0, 0), 1)
    points = np.zeros((468, 3))
    for index, position in mean_shape.MEAN_SHAPE_POSITIONS.items():
        points[index, :2] = np.multiply(position, IMAGE_SIZE) - 0.5
    for eye in (LEFT_EYE, RIGHT_EYE):
        points[[eye[i] for i in (1, 2, 4, 5)]] = points[[eye[0], eye[3]]].mean(axis=0)
    points[:, 2] = yaw * points[:, 0]
    box = Box(0, 0, IMAGE_SIZE, IMAGE_SIZE)
    return Face("0", box, box, image, points)


def test_landmark_lbp_matches_scikit_image():
    face = make_mean_shape_face()
    transform = estimate_alignment_transform(face, 128, 0.29)
    view = warp_image(face.grey, transform, 128)
    left, right = face.get_landmark_points([70, 300]) @ transform[:, :2].T + transform[:, 2]
    expected = 0
    for image, centre in ((view, left), (view[:, ::-1], right * (-1, 1) + (127, 0))):
        x, y = np.rint(centre - 11.5).astype(int)
        codes = local_binary_pattern(image, 8, 1, "nri_uniform")[y : y + 24, x : x + 24]
        cells = codes.astype(int).reshape(3, 8, 3, 8).swapaxes(1, 2).reshape(9, 64)
        expected += np.sqrt([np.bincount(cell, minlength=59) for cell in cells]).ravel()
    values = landmark_lbp.extract(face, **LBP_SETTINGS)
    assert (values.shape, values.dtype) == ((25_488,), np.uint8)
    # Rounding decides a few ties in scikit-image.
    assert np.mean(np.abs(values[:531] - expected * 255 / 16) < 0.51) > 0.95


def test_mean_shape_warp_undoes_shear():
    y, x = np.indices((IMAGE_SIZE, IMAGE_SIZE), dtype=np.uint8)
    face = make_mean_shape_face(np.dstack([x, y, x]))
    face.landmarks[:, 0] = 0.8 * face.landmarks[:, 0] + 0.2 * face.landmarks[:, 1]
    view = mean_shape.warp_to_mean_shape(face, IMAGE_SIZE)
    expected = np.dstack([0.8 * x + 0.2 * y, y])
    assert np.abs(view[..., :2] - expected)[60:180, 60:180].max() < 1.5


def test_fusion_is_invariant_to_mirroring():
    face = make_mean_shape_face(yaw=0.4)
    values = landmark_fusion.extract(face, **FUSION_SETTINGS)
    mirrored_face = make_mean_shape_face(cv2.flip(face.image, 1), yaw=-0.4)
    assert (values.shape, values.dtype) == ((31_515,), np.uint8)
    assert (
        np.corrcoef(values, landmark_fusion.extract(mirrored_face, **FUSION_SETTINGS))[0, 1] > 0.99
    )


@pytest.mark.parametrize(("yaw", "is_occlusion_near"), [(1, False), (-1, True)])
def test_near_side_weight_of_one_ignores_the_far_half(yaw, is_occlusion_near):
    face = make_mean_shape_face(make_mean_shape_face().grey, yaw)
    occluded_image = face.grey.copy()
    occluded_image[:, 150:] = 0
    settings = FUSION_SETTINGS | {"colour": False, "near_side_weight": 1}
    original = landmark_fusion.extract(face, **settings)
    occluded = landmark_fusion.extract(make_mean_shape_face(occluded_image, yaw), **settings)
    assert np.array_equal(original, occluded) != is_occlusion_near


@pytest.mark.parametrize(("dx", "dy", "bin_index"), [(4, 0, 0), (0, 4, 3), (-4, 0, 6), (0, -4, 9)])
def test_linear_ramp_fills_one_orientation_bin(dx, dy, bin_index):
    y, x = np.indices((30, 30))
    ramp = (128 + dx * x + dy * y).astype(np.uint8)
    cells = patch_histograms.compute_gradient_histograms(ramp[None]).reshape(4, 4, 12)
    # 36 pixels, each with a Sobel response of 8 * 4.
    assert cells[1, 2] == pytest.approx(36 * 32**0.5 * np.eye(12)[bin_index], abs=1e-3)


def test_lpq_codes_are_signs_of_fourier_coefficients():
    patches = np.random.default_rng(0).integers(256, size=(2, 30, 30), dtype=np.uint8)
    expected = np.zeros((2, 2, 2, 256), int)
    for n, y, x in np.ndindex(2, 24, 24):
        spectrum = np.fft.fft2(np.fft.ifftshift(patches[n, y : y + 7, x : x + 7])).conj()
        low_frequencies = spectrum[[0, 1, 1, -1], [1, 0, 1, 1]]
        expected[n, y // 12, x // 12, np.packbits(low_frequencies.view(float) > 0.01)[0]] += 1
    assert np.array_equal(patch_histograms.compute_lpq_histograms(patches), expected.reshape(2, -1))


@pytest.mark.parametrize(
    ("module", "settings"), [(landmark_lbp, LBP_SETTINGS), (landmark_fusion, FUSION_SETTINGS)]
)
def test_landmarks_are_required(module, settings):
    with pytest.raises(InputError, match="need landmarks"):
        module.extract(replace(make_mean_shape_face(), landmarks=None), **settings)


def test_inconsistent_settings_are_rejected():
    with pytest.raises(ValueError, match="does not fit"):
        landmark_lbp.check_settings(sizes=[20], cells=3, cell=8)
    with pytest.raises(ValueError, match="no descriptor is enabled"):
        landmark_fusion.check_settings(
            gradient_sizes=[], pattern_sizes=[], phase_sizes=[], colour=False
        )


@pytest.mark.parametrize(
    ("module", "settings", "landmark_indices"),
    [
        # At the default sizes, neighbouring landmarks' patches would contain the whole occlusion.
        (landmark_lbp, LBP_SETTINGS | {"sizes": [200, 180]}, landmark_lbp.LBP_LANDMARK_INDICES),
        (landmark_fusion, FUSION_SETTINGS, landmark_fusion.FUSION_LANDMARK_INDICES),
    ],
)
def test_occluding_a_landmark_changes_its_region_most(module, settings, landmark_indices):
    face = make_mean_shape_face()
    positions = [mean_shape.MEAN_SHAPE_POSITIONS[index] for index in landmark_indices]
    region_settings = {key: settings[key] for key in get_setting_parameters(module.value_regions)}
    regions = module.value_regions(**region_settings)
    original = module.extract(face, **settings).astype(float)
    for region, (expected_x, expected_y) in enumerate(positions):
        x, y = np.rint(np.multiply(positions[region], IMAGE_SIZE)).astype(int)
        occluded_image = face.image.copy()
        occluded_image[y - 12 : y + 12, x - 12 : x + 12] = 128
        difference = module.extract(make_mean_shape_face(occluded_image), **settings) - original
        change_by_region = np.bincount(regions, difference**2)[: len(positions)]
        actual_x, actual_y = positions[change_by_region.argmax()]
        # A landmark and its mirror image contribute to the same values.
        assert abs(actual_x - 0.5) == pytest.approx(abs(expected_x - 0.5)), region
        assert actual_y == expected_y
