"""The pixel grid of a portrait, and drawing primitives whose coordinates are in face units."""

import cv2
import numpy as np

PIXELS_PER_UNIT = 44
CANVAS_WIDTH, CANVAS_HEIGHT = 224, 256
CANVAS_ORIGIN = np.array([CANVAS_WIDTH / 2, 92], dtype=np.float32)

# Face coordinates of the pixels, as a row and a column that broadcast to the canvas's shape.
GRID_X = (np.arange(CANVAS_WIDTH, dtype=np.float32)[None, :] - CANVAS_ORIGIN[0]) / PIXELS_PER_UNIT
GRID_Y = (np.arange(CANVAS_HEIGHT, dtype=np.float32)[:, None] - CANVAS_ORIGIN[1]) / PIXELS_PER_UNIT

_SUBPIXEL_BITS = 4


def make_gaussian(x: float, y: float, scale_x: float, scale_y: float) -> np.ndarray:
    """Return a canvas-sized Gaussian of peak 1 at (`x`, `y`).

    It falls to 1/e at distances `scale_x` and `scale_y`.
    """
    return _compute_gaussian((GRID_X - x) / scale_x) * _compute_gaussian((GRID_Y - y) / scale_y)


def make_gaussian_pair(x: float, y: float, scale_x: float, scale_y: float) -> np.ndarray:
    """Return `make_gaussian(x, y, scale_x, scale_y)` plus its mirror image about x = 0."""
    return make_gaussian(x, y, scale_x, scale_y) + make_gaussian(-x, y, scale_x, scale_y)


def make_soft_mask(signed_distance: np.ndarray, edge_width: float = 0.03) -> np.ndarray:
    """Return a mask that rises from 0 to 1 over `edge_width`, centred on `signed_distance` 0."""
    return np.clip(signed_distance / edge_width + 0.5, 0, 1)


def sample_smooth_noise(rng: np.random.Generator, size_x: float, size_y: float) -> np.ndarray:
    """Return canvas-sized noise of about unit variance, drawn from `rng`.

    `size_x` and `size_y` are its correlation lengths.
    """
    shape = (
        round(CANVAS_HEIGHT / PIXELS_PER_UNIT / size_y),
        round(CANVAS_WIDTH / PIXELS_PER_UNIT / size_x),
    )
    coarse_noise = rng.standard_normal(shape, dtype=np.float32)
    return cv2.resize(coarse_noise, (CANVAS_WIDTH, CANVAS_HEIGHT), interpolation=cv2.INTER_CUBIC)


def fill_polygon(image: np.ndarray, vertices: np.ndarray, colour: np.ndarray) -> None:
    """Fill the polygon `vertices`, shape (2, n), with `colour` on the uint8 `image`."""
    cv2.fillPoly(
        image, [_convert_to_fixed_point(vertices)], colour.tolist(), cv2.LINE_AA, _SUBPIXEL_BITS
    )


def draw_polyline(
    image: np.ndarray, vertices: np.ndarray, colour: np.ndarray, thickness: int = 1
) -> None:
    """Draw the open polyline `vertices`, shape (2, n), in `colour` on the uint8 `image`.

    `thickness` is in pixels.
    """
    points = [_convert_to_fixed_point(vertices)]
    cv2.polylines(image, points, False, colour.tolist(), thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def _compute_gaussian(offset: np.ndarray) -> np.ndarray:
    # The cap keeps products of two Gaussians clear of denormal floats, which are very slow.
    return np.exp(-np.minimum(offset**2, 25))


def _convert_to_fixed_point(points: np.ndarray) -> np.ndarray:
    pixels = points.T * PIXELS_PER_UNIT + CANVAS_ORIGIN
    return np.rint(pixels * 2**_SUBPIXEL_BITS).astype(np.int32, order="C")
