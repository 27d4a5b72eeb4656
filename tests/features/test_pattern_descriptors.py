import numpy as np
import pytest
from scipy.io import savemat
from scipy.ndimage import map_coordinates
from skimage.feature import local_binary_pattern

from facereel.datasets.model import Box, Video
from facereel.errors import InputError
from facereel.faces.face import Face
from facereel.features import cslbp, fplbp, lbp, ytf_descriptors
from facereel.features.binary_patterns import compute_uniform_lbp_codes
from facereel.features.pattern_grid import (
    check_settings,
    compute_grid_histograms,
    normalize_cell_histograms,
)

ANGLES = np.arange(8) * np.pi / 4


def make_noise_image(level_count):
    return np.random.default_rng(0).integers(level_count, size=(11, 14), dtype=np.uint8)


@pytest.mark.parametrize("radius", [1, 2, 3])
@pytest.mark.parametrize("level_count", [8, 256])
def test_cslbp_matches_its_definition(radius, level_count):
    image = make_noise_image(level_count)
    expected = np.zeros_like(image)
    for y, x in np.ndindex(image.shape):
        circle = [y - radius * np.sin(ANGLES), x + radius * np.cos(ANGLES)]
        neighbours = map_coordinates(image / 255, circle, order=1, mode="nearest")
        expected[y, x] = sum(2**i for i in range(4) if neighbours[i] - neighbours[i + 4] > 0.01)
    assert np.array_equal(cslbp.compute_cslbp_codes(image, radius, 0.01), expected)


@pytest.mark.parametrize(
    ("inner_radius", "outer_radius", "level_count"), [(4, 5, 32), (4, 5, 256), (3, 1, 32)]
)
def test_fplbp_matches_its_definition(inner_radius, outer_radius, level_count):
    image = make_noise_image(level_count)
    padded = np.pad(image / 255, 9, mode="edge")

    def get_patch(y, x, radius, i):
        y += 9 - round(radius * np.sin(ANGLES[i % 8]))
        x += 9 + round(radius * np.cos(ANGLES[i % 8]))
        return padded[y - 1 : y + 2, x - 1 : x + 2]

    expected = np.zeros_like(image)
    for y, x in np.ndindex(image.shape):
        distances = [
            np.sum((get_patch(y, x, inner_radius, i) - get_patch(y, x, outer_radius, i + 1)) ** 2)
            for i in range(8)
        ]
        expected[y, x] = sum(2**i for i in range(4) if distances[i] - distances[i + 4] > 0.01)
    assert np.array_equal(
        fplbp.compute_fplbp_codes(image, inner_radius, outer_radius, 0.01), expected
    )


def test_lbp_cells_match_scikit_image_and_exclude_the_remaining_border():
    image = make_noise_image(256)
    codes = local_binary_pattern(image, 8, 1, "nri_uniform").astype(int)
    cells = [codes[y : y + 2, x : x + 2] for y in (1, 3, 5, 7) for x in (2, 4, 6, 8, 10)]
    expected = np.concatenate([np.bincount(cell.ravel(), minlength=59) for cell in cells])
    assert np.array_equal(
        compute_grid_histograms(compute_uniform_lbp_codes(image, 1), [4, 5], 59), expected
    )


@pytest.mark.parametrize(
    ("clip", "square_root", "expected"),
    [
        (1, False, [0.6, 0.8, 0, 1]),
        (1, True, np.sqrt([0.6, 0.8, 0, 1])),
        (0.7, False, [6 / 85**0.5, 7 / 85**0.5, 0, 1]),
    ],
)
def test_cells_are_clipped_and_normalised(clip, square_root, expected):
    counts = np.array([[300, 400, 0, 9]], np.uint16)
    np.testing.assert_allclose(
        normalize_cell_histograms(counts, 2, clip, square_root), [[expected]], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("module", "settings", "cell_count", "length"),
    [
        (lbp, {"grid": [6, 5], "radius": 1}, 30, 1770),
        (cslbp, {"grid": [6, 5], "radius": 1, "threshold": 0.01}, 30, 480),
        (fplbp, {"grid": [7, 5], "inner_radius": 4, "outer_radius": 5, "threshold": 0.01}, 35, 560),
    ],
)
def test_descriptors_have_the_shape_of_the_precomputed_ones(module, settings, cell_count, length):
    rng = np.random.default_rng(0)
    box = Box(0, 0, 64, 64)
    image = rng.integers(256, size=(64, 64, 3), dtype=np.uint8)
    face = Face("0", box, box, image, rng.uniform(0, 64, (468, 3)))
    counts = module.extract(face, size=100, eye_share=0.37, **settings)
    assert (counts.dtype, counts.shape) == (np.uint16, (length,))
    rows = module.expand(counts[None], True, clip=0.2, square_root=False)
    np.testing.assert_allclose(np.linalg.norm(rows.reshape(cell_count, -1), axis=1), 1, rtol=1e-6)


def test_grid_finer_than_the_crop_is_rejected():
    with pytest.raises(ValueError, match="fewer cells"):
        check_settings(size=8, grid=[9, 1])


@pytest.mark.parametrize(("aligned", "name"), [(True, "aligned_video_3"), (False, "video_3")])
def test_descriptor_directory_is_a_sibling_of_the_image_directory(tmp_path, aligned, name):
    video = Video("Ann/3", "Ann", str(tmp_path / "frame_images_DB/Ann/3"))
    expected = tmp_path / f"descriptors_DB/Ann/{name}.mat"
    assert ytf_descriptors.source_file(video, aligned=aligned) == expected


@pytest.mark.parametrize("frame_count", [1, 3])
def test_precomputed_descriptors_are_transposed_to_one_row_per_frame(tmp_path, frame_count):
    columns = np.random.default_rng(0).random((480, frame_count))
    savemat(tmp_path / "v.mat", {"VID_DESCS_CSLBP": columns})
    rows = ytf_descriptors.read(tmp_path / "v.mat", descriptor="CSLBP")
    assert np.array_equal(rows, columns.T.astype(np.float32))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "does not exist"),
        (b"", "Cannot read"),
        (b"not a MATLAB file" * 20, "Cannot read"),
        ({"other": 1}, "no variable"),
        ({"VID_DESCS_LBP": np.ones((3, 1770))}, "not 1770 numbers"),
        ({"VID_DESCS_LBP": np.ones((1770, 0))}, "one or more frames"),
        ({"VID_DESCS_LBP": np.full((1770, 2), np.nan)}, "NaN"),
    ],
)
def test_invalid_descriptor_file_error_names_the_path(tmp_path, contents, message):
    path = tmp_path / "v.mat"
    if isinstance(contents, bytes):
        path.write_bytes(contents)
    elif contents:
        savemat(path, contents)
    with pytest.raises(InputError, match=message) as error_info:
        ytf_descriptors.read(path, descriptor="LBP")
    assert str(path) in str(error_info.value)


@pytest.mark.real_data
@pytest.mark.parametrize(("descriptor", "bin_count"), [("LBP", 59), ("CSLBP", 16), ("FPLBP", 16)])
def test_real_descriptor_cells_are_normalised_and_clipped(real_data, descriptor, bin_count):
    video = Video("", "", str(real_data / "ytf-official/aligned_images_DB/Aaron_Eckhart/1"))
    path = ytf_descriptors.source_file(video, aligned=True)
    cells = np.sort(ytf_descriptors.read(path, descriptor=descriptor).reshape(-1, bin_count))
    np.testing.assert_allclose(np.linalg.norm(cells, axis=1), 1, rtol=1e-5)
    assert np.mean(cells[:, -1] == cells[:, -2]) > 0.4
