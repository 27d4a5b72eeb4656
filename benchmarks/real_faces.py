"""Real face crops and their UCLBP features, at the settings of Bhatt et al., for benchmarks."""

from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from default_faces import detect_largest_face
from facereel.errors import InputError
from facereel.features.binary_patterns import (
    UNIFORM_LABEL_COUNT,
    compute_cell_histograms,
    compute_uniform_lbp_codes,
)

# The crop's size, the LBP radius and the side of a histogram cell, in pixels.
CROP_WIDTH, CROP_HEIGHT = 192, 224
LBP_RADIUS = 2
CELL_SIDE = 32


def compute_uclbp(crop: np.ndarray) -> np.ndarray:
    """Return the 2,478 histogram counts of the grey `crop`, shape (HEIGHT, WIDTH)."""
    codes = compute_uniform_lbp_codes(crop, LBP_RADIUS)
    return compute_cell_histograms(codes, CELL_SIDE, CELL_SIDE, UNIFORM_LABEL_COUNT)


def compute_features(crops: Iterable[np.ndarray]) -> np.ndarray:
    """Return the histogram counts of `crops`: uint16, shape (crop_count, 2478)."""
    return np.stack([compute_uclbp(crop) for crop in crops])


def load_face_crops(directory: Path, count: int) -> list[np.ndarray]:
    """Return a crop from each of the first `count` images under `directory` that have a face."""
    crops = []
    for image in _iter_grey_images(directory):
        if box := detect_largest_face(image):
            rows = slice(max(round(box.y), 0), round(box.y + box.height))
            columns = slice(max(round(box.x), 0), round(box.x + box.width))
            crops.append(cv2.resize(image[rows, columns], (CROP_WIDTH, CROP_HEIGHT)))
        if len(crops) == count:
            return crops
    raise InputError(f"{directory} has {len(crops)} frames with a face, but {count} are required.")


def iter_jittered_stills(directory: Path, count: int) -> Iterator[np.ndarray]:
    """Yield `count` distinct crops, by random similarity transforms of the stills in `directory`.

    The stills must already be cropped to the face.
    """
    rng = np.random.default_rng(0)
    for still in islice(cycle(_iter_grey_images(directory)), count):
        height, width = still.shape
        degrees = rng.uniform(-8, 8)
        scale = rng.uniform(0.95, 1.15)
        transform = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
        transform = np.diag([CROP_WIDTH / width, CROP_HEIGHT / height]) @ transform
        transform[:, 2] += rng.uniform(-8, 8, 2)
        yield cv2.warpAffine(
            still, transform, (CROP_WIDTH, CROP_HEIGHT), borderMode=cv2.BORDER_REFLECT
        )


def _iter_grey_images(directory: Path) -> Iterator[np.ndarray]:
    paths = sorted(directory.rglob("*.jpg"))
    if not paths:
        raise InputError(f"{directory} contains no .jpg files. Give a directory of face images.")
    for path in paths:
        image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        if image is None:
            raise InputError(f"{path} is not a readable image. Remove or replace it.")
        yield image
