"""Uniform circular local binary patterns (LBP; Ojala et al. 2002) and their per-cell histograms."""

import math

import cv2
import numpy as np
from numpy import int32, uint8

from facereel.errors import InputError
from facereel.numerics.compilation import compile_kernel

UNIFORM_LABEL_COUNT = 59
# Fixed-point units per pixel. scikit-image rounds neighbour coordinates to five decimals.
_SUBPIXEL_SCALE = 100_000
# (dy, dx) of neighbours 0 to 7: east first, then anticlockwise.
_DIRECTIONS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


def compute_uniform_lbp_codes(image: np.ndarray, radius: int) -> np.ndarray:
    """Return the uniform LBP label of each pixel of `image`. Both are uint8, (height, width).

    The 8 neighbours lie on a circle of `radius` pixels and are interpolated bilinearly. A bit is
    set if the neighbour is at least as bright as the centre. Labels are those of scikit-image's
    `nri_uniform`: 0 for no bit set, 1 to 56 for one contiguous run, 57 for all bits, and 58 for
    non-uniform patterns. Unlike scikit-image, this compares exactly and replicates the border.
    """
    _check_uint8_image(image, "image")
    if radius < 1:
        raise InputError(f"The pattern radius must be at least 1 pixel, not {radius}.")
    diagonal_offset = round(radius * math.sqrt(0.5) * _SUBPIXEL_SCALE)
    diagonal_pixels, diagonal_fraction = divmod(diagonal_offset, _SUBPIXEL_SCALE)
    padded = cv2.copyMakeBorder(image, radius, radius, radius, radius, cv2.BORDER_REPLICATE)
    patterns = np.zeros((image.shape[0], padded.shape[1]), np.uint8)
    _label_pixels(
        padded.ravel(),
        padded.shape[1],
        radius,
        diagonal_pixels,
        diagonal_fraction,
        patterns.ravel(),
    )
    return np.ascontiguousarray(patterns[:, : image.shape[1]])


def compute_cell_histograms(
    codes: np.ndarray, cell_height: int, cell_width: int, bin_count: int
) -> np.ndarray:
    """Return the concatenated histograms of `codes`, uint8 of shape (height, width).

    Cells of `cell_height` by `cell_width` pixels must tile `codes` exactly. The result is uint16 of
    shape (cell_count * `bin_count`,), with cells in row-major order.
    """
    _check_uint8_image(codes, "codes")
    height, width = codes.shape
    if min(cell_height, cell_width) < 1 or height % cell_height or width % cell_width:
        raise InputError(
            f"Cells {cell_width} wide and {cell_height} high do not tile a {width}x{height} crop. "
            "Choose a cell size that divides the crop size."
        )
    if cell_height * cell_width > np.iinfo(np.uint16).max:
        raise InputError("A cell may hold at most 65,535 pixels. Choose a smaller cell size.")
    if codes.max() >= bin_count:
        raise InputError(f"Code {codes.max()} does not fit in {bin_count} bins. Use more bins.")
    counts = np.zeros((height // cell_height, width // cell_width, bin_count), np.uint16)
    _count_codes(np.ascontiguousarray(codes), cell_height, cell_width, counts)
    return counts.ravel()


def _check_uint8_image(array: np.ndarray, name: str) -> None:
    if array.dtype != np.uint8 or array.ndim != 2 or array.size == 0:
        raise InputError(
            f"`{name}` must be a non-empty uint8 array of shape (height, width), "
            f"not {array.dtype} {array.shape}."
        )


# The kernels use casts and ufuncs because Numba's operators widen integers to 64 bits, which fits
# fewer pixels in a SIMD register. They index slices from 0, so that no index can be negative.


@compile_kernel()
def _label_pixels(
    pixels: np.ndarray,
    stride: int,
    radius: int,
    diagonal_pixels: int,
    diagonal_fraction: int,
    patterns: np.ndarray,
) -> None:
    """Write the labels of the flattened, padded image `pixels` to `patterns`.

    In the flattened image each neighbour is at a constant offset. A diagonal neighbour is
    `diagonal_pixels + diagonal_fraction / _SUBPIXEL_SCALE` pixels away along each axis.
    """
    origin = radius * stride + radius
    patterns = patterns[: len(pixels) - 2 * origin]
    centre = pixels[origin:]
    for neighbour in range(8):
        dy, dx = _DIRECTIONS[neighbour]
        step = dy * stride + dx
        bit = uint8(1 << neighbour)
        if dy == 0 or dx == 0:
            sample = pixels[origin + radius * step :]
            for i in range(len(patterns)):
                patterns[i] |= bit if sample[i] >= centre[i] else uint8(0)
        else:
            near_offset = origin + diagonal_pixels * step
            near, far = pixels[near_offset:], pixels[near_offset + step :]
            side_x, side_y = pixels[near_offset + dx :], pixels[near_offset + dy * stride :]
            for i in range(len(patterns)):
                side_sum = int32(side_x[i] + side_y[i])
                is_set = _is_diagonal_bit_set(
                    centre[i], near[i], side_sum, far[i], diagonal_fraction
                )
                patterns[i] |= bit if is_set else uint8(0)
    for i in range(len(patterns)):
        patterns[i] = _compute_uniform_label(patterns[i])


@compile_kernel()
def _is_diagonal_bit_set(
    centre: uint8, near: uint8, side_sum: int32, far: uint8, fraction: int
) -> bool:
    """Return whether a bilinear sample on the diagonal of a 2x2 block is at least `centre`.

    `near` and `far` are the pixels on that diagonal, and `side_sum` is the sum of the other two.
    With f = `fraction` / _SUBPIXEL_SCALE, the sample minus `centre` is
    constant + linear * f + quadratic * f^2, whose sign is computed exactly in 32-bit integers.
    """
    constant = int32(int32(near) - int32(centre))
    linear = int32(int32(side_sum) - 2 * int32(near))
    quadratic = int32(int32(near) + int32(far) - int32(side_sum))
    square_high = int32(fraction * fraction // _SUBPIXEL_SCALE)
    square_low = int32(fraction * fraction % _SUBPIXEL_SCALE)
    high_sum = np.multiply(constant, int32(_SUBPIXEL_SCALE))
    high_sum = np.add(high_sum, np.multiply(linear, int32(fraction)))
    high_sum = np.add(high_sum, np.multiply(quadratic, square_high))
    # Since |quadratic| <= 510, the low term is under 512. Clamping keeps the product in 32 bits.
    high_sum = min(max(high_sum, int32(-512)), int32(512))
    return np.multiply(high_sum, int32(-_SUBPIXEL_SCALE)) <= np.multiply(quadratic, square_low)


@compile_kernel()
def _compute_uniform_label(pattern: uint8) -> uint8:
    """Return the label of the 8-bit `pattern`. A 256-entry lookup table would not vectorise."""
    run_starts = uint8(pattern & ~uint8(pattern << 1 | pattern >> 7))
    pair_sums = uint8(pattern - (pattern >> 1 & 0x55))
    nibble_sums = uint8((pair_sums & 0x33) + (pair_sums >> 2 & 0x33))
    set_bit_count = uint8(nibble_sums + (nibble_sums >> 4) & 0x0F)
    # The masks give the bits of (8 - position) % 8 for the start of a single run.
    rotation = uint8(_has_any_bit(run_starts, 0xAA) + 2 * _has_any_bit(run_starts, 0x66))
    rotation = uint8(rotation + 4 * _has_any_bit(run_starts, 0x1E))
    label = uint8(8 * set_bit_count - 7 + rotation) if pattern else uint8(0)
    return uint8(UNIFORM_LABEL_COUNT - 1) if _has_any_bit(run_starts, run_starts - 1) else label


@compile_kernel()
def _has_any_bit(bits: uint8, mask: int | uint8) -> uint8:
    return min(np.bitwise_and(uint8(bits), uint8(mask)), uint8(1))


@compile_kernel()
def _count_codes(codes: np.ndarray, cell_height: int, cell_width: int, counts: np.ndarray) -> None:
    for cell_row in range(counts.shape[0]):
        for y in range(cell_row * cell_height, (cell_row + 1) * cell_height):
            for cell_column in range(counts.shape[1]):
                left = np.uint64(cell_column * cell_width)
                for x in range(np.uint64(cell_width)):
                    counts[cell_row, cell_column, codes[y, left + x]] += 1
