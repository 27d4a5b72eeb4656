import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.feature import local_binary_pattern

from facereel.errors import InputError
from facereel.features.binary_patterns import compute_cell_histograms, compute_uniform_lbp_codes


def compute_reference_label(bits):
    set_bit_count = sum(bits)
    run_starts = [i for i in range(8) if bits[i] and not bits[i - 1]]
    if len(run_starts) == 1:
        return 1 + 8 * (set_bit_count - 1) + -run_starts[0] % 8
    return {0: 0, 8: 57}.get(set_bit_count, 58)


def compute_reference_codes(image, radius):
    """Ojala's operator in rational arithmetic."""
    height, width = image.shape

    def get_pixel(y, x):
        return int(image[min(max(y, 0), height - 1), min(max(x, 0), width - 1)])

    def interpolate_neighbour(y, x, angle):
        top, y_fraction = divmod(y - Fraction(f"{radius * math.sin(angle):.5f}"), 1)
        left, x_fraction = divmod(x + Fraction(f"{radius * math.cos(angle):.5f}"), 1)
        upper = (1 - x_fraction) * get_pixel(top, left) + x_fraction * get_pixel(top, left + 1)
        lower = (1 - x_fraction) * get_pixel(top + 1, left) + x_fraction * get_pixel(
            top + 1, left + 1
        )
        return (1 - y_fraction) * upper + y_fraction * lower

    codes = np.empty_like(image)
    for y, x in np.ndindex(image.shape):
        bits = [interpolate_neighbour(y, x, i * math.pi / 4) >= get_pixel(y, x) for i in range(8)]
        codes[y, x] = compute_reference_label(bits)
    return codes


@given(
    arrays(
        np.uint8,
        array_shapes(min_dims=2, max_dims=2, max_side=7),
        elements=st.sampled_from([0, 1, 2, 3, 128, 254, 255]),
        fill=st.nothing(),
    ),
    st.integers(1, 5),
)
def test_codes_match_reference_at_ties_extremes_and_borders(image, radius):
    np.testing.assert_array_equal(
        compute_uniform_lbp_codes(image, radius), compute_reference_codes(image, radius)
    )


@pytest.mark.parametrize("radius", [1, 2, 3])
def test_near_ties_are_compared_exactly(radius):
    image = np.random.default_rng(radius).integers(100, 105, (24, 40), np.uint8)
    np.testing.assert_array_equal(
        compute_uniform_lbp_codes(image, radius), compute_reference_codes(image, radius)
    )


@pytest.mark.parametrize("radius", [1, 2, 3, 8])
def test_interior_labels_match_scikit_image(radius):
    image = np.random.default_rng(0).integers(0, 256, (120, 131), np.uint8)
    interior = np.s_[radius:-radius, radius:-radius]
    expected = local_binary_pattern(image, 8, radius, "nri_uniform")[interior]
    assert len(np.unique(expected)) == 59
    np.testing.assert_array_equal(compute_uniform_lbp_codes(image, radius)[interior], expected)


def test_constant_image_has_the_same_label_at_every_grey_level():
    for level in range(256):
        assert (compute_uniform_lbp_codes(np.full((5, 6), level, np.uint8), 2) == 57).all()


def test_local_maximum_has_label_zero():
    image = np.zeros((5, 5), np.uint8)
    image[2, 2] = 1
    assert compute_uniform_lbp_codes(image, 2)[2, 2] == 0


def test_non_contiguous_input_matches_contiguous_copy():
    view = np.random.default_rng(0).integers(0, 256, (40, 30), np.uint8).T[::-1, ::2]
    np.testing.assert_array_equal(
        compute_uniform_lbp_codes(view, 2), compute_uniform_lbp_codes(view.copy(), 2)
    )
    np.testing.assert_array_equal(
        compute_cell_histograms(view, 5, 4, 256), compute_cell_histograms(view.copy(), 5, 4, 256)
    )


def test_cells_are_in_row_major_order():
    codes = np.array([[0, 0, 1, 2], [2, 2, 1, 1]], np.uint8)
    counts = compute_cell_histograms(codes, 1, 2, 3)
    assert counts.dtype == np.uint16
    assert counts.reshape(4, 3).tolist() == [[2, 0, 0], [0, 1, 1], [0, 0, 2], [0, 2, 0]]


@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 33), st.integers(1, 33))
def test_histograms_match_bincount(row_count, column_count, height, width):
    shape = (row_count * height, column_count * width)
    codes = np.random.default_rng(0).integers(0, 59, shape, np.uint8)
    grid = codes.reshape(row_count, height, column_count, width).swapaxes(1, 2)
    cells = grid.reshape(row_count * column_count, -1)
    expected = np.concatenate([np.bincount(cell, minlength=59) for cell in cells])
    np.testing.assert_array_equal(compute_cell_histograms(codes, height, width, 59), expected)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda image: compute_uniform_lbp_codes(image, 0), "radius"),
        (lambda image: compute_uniform_lbp_codes(image / 2, 1), "uint8"),
        (lambda image: compute_uniform_lbp_codes(image[None], 1), "height, width"),
        (lambda image: compute_uniform_lbp_codes(image[:0], 1), "non-empty"),
        (lambda image: compute_cell_histograms(image, 3, 4, 59), "do not tile"),
        (lambda image: compute_cell_histograms(image, 4, 0, 59), "do not tile"),
        (lambda image: compute_cell_histograms(image, 256, 256, 59), "65,535"),
        (lambda image: compute_cell_histograms(image, 4, 4, 9), "Code 9"),
    ],
)
def test_invalid_input_is_rejected(function, message):
    with pytest.raises(InputError, match=message):
        function(np.full((256, 256), 9, np.uint8))
