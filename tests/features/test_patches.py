import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from facereel.datasets.model import Box
from facereel.errors import InputError
from facereel.faces.face import Face
from facereel.features.landmark_patches import expand, extract
from facereel.features.patches import extract_augmented_patches

PAPER_SETTINGS = {
    "size": 20,
    "patches": [5, 7],
    "shifts": [1, 2],
    "angles": [5],
    "normalise": "centred",
    "merge_nested": False,
}


def compute_reference_vector(image, points, shift, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    coordinates = [
        (y + shift[1] + sin * u + cos * v, x + shift[0] + cos * u - sin * v)
        for radius in (2, 3)
        for x, y in points
        for v in range(-radius, radius + 1)
        for u in range(-radius, radius + 1)
    ]
    vector = map_coordinates(image, np.transpose(coordinates), order=1, mode="nearest")
    return (vector - vector.mean()) / np.linalg.norm(vector - vector.mean())


@given(st.integers(0, 2**32 - 1))
def test_every_augmentation_matches_scipy_interpolation(seed):
    rng = np.random.default_rng(seed)
    image = rng.uniform(0, 255, (20, 20))
    points = rng.uniform(-2, 22, (3, 2))
    shifts = [(s * x, s * y) for s in (1, 2) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
    transforms = [((0, 0), 0), *((shift, 0) for shift in shifts), ((0, 0), 5), ((0, 0), -5)]
    actual = extract_augmented_patches(image[None], points[None], [5, 7], [1, 2], [5], "centred")[0]
    expected = [compute_reference_vector(image, points, *transform) for transform in transforms]
    np.testing.assert_allclose(actual, expected, atol=2e-6)


def test_patch_is_centred_on_its_landmark():
    image = np.zeros((120, 120), np.uint8)
    image[48:52, 64:68] = 255  # one pixel of the 20x20 face, whose box starts at (20, 20)
    landmarks = np.tile(np.float32([65.5, 49.5, 0]), (468, 1))
    face = Face("0", Box(30, 30, 80, 80), Box(10, 10, 120, 120), image, landmarks)
    row = extract(face, size=20)[None]
    augmented = expand(row, True, **PAPER_SETTINGS | {"normalise": "unit"})
    assert augmented.shape == (1, 19, 1924)
    assert np.flatnonzero(augmented[0, 0, :25]).tolist() == [12]
    np.testing.assert_array_equal(
        expand(row, False, **PAPER_SETTINGS), expand(row, True, **PAPER_SETTINGS)[:, :1]
    )


def test_missing_landmarks_error_suggests_the_mesh_cropper():
    box = Box(0, 0, 40, 40)
    with pytest.raises(InputError, match="use: mesh"):
        extract(Face("0", box, box, np.zeros((40, 40), np.uint8)), size=20)


def test_merging_nested_patches_preserves_inner_products():
    rng = np.random.default_rng(0)
    rows = np.hstack([rng.uniform(0, 255, (2, 400)), rng.uniform(0, 19, (2, 52))])
    merge_settings = PAPER_SETTINGS | {"merge_nested": True}
    unmerged = np.vstack(expand(rows, True, **PAPER_SETTINGS))
    merged = np.vstack(expand(rows, True, **merge_settings))
    assert merged.shape == (38, 1274)
    np.testing.assert_allclose(merged @ merged.T, unmerged @ unmerged.T, atol=1e-5)
    np.testing.assert_array_equal(expand(rows, False, **merge_settings)[:, 0], merged[::19])
