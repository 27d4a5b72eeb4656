"""Decode an image file, and convert images of any bit depth to uint8."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from facereel.datasets.image_headers import has_multiple_pages
from facereel.datasets.limits import MAX_IMAGE_PIXELS, make_pixel_limit_error
from facereel.errors import build_read_error
from facereel.media.multipage_images import read_pages

JPEG_MAGIC = b"\xff\xd8"
# Cameras store their 10, 12 or 14 bits in a 16-bit file, and seldom record the true depth.
BIT_DEPTHS = (8, 10, 12, 14, 16)


def read_image_file(path: Path, *, colour: bool) -> Iterator[np.ndarray | None]:
    """Return an iterator over the images in the file at `path`, with None for a corrupt one.

    They are grey or BGR, at their stored bit depth; see `convert_to_uint8`. Only a JPEG is decoded
    directly to the channels that `colour` requests.
    """
    return read_pages(path) if has_multiple_pages(path) else iter([_decode_image(path, colour)])


def _decode_image(path: Path, colour: bool) -> np.ndarray | None:
    try:
        data = path.read_bytes()
        # A JPEG stores luma. Other decoders differ in their grey formula, so they return colour.
        flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        if data.startswith(JPEG_MAGIC):
            flags = cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE
        # Unlike imread, imdecode rejects a truncated JPEG instead of padding it with grey.
        return cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except OSError as error:
        raise build_read_error(path, error) from None
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem:
            raise
        if "CV_IO_MAX_IMAGE" in str(error):
            raise make_pixel_limit_error(path, MAX_IMAGE_PIXELS) from None
        return None


def infer_bit_depth(images: Iterable[np.ndarray | None]) -> int:
    """Return the smallest of BIT_DEPTHS that represents all `images`, or 0 for floats in [0, 1].

    Images that are uint8 or None are ignored.
    """
    bit_depth = 0
    for image in images:
        if image is not None and image.dtype != np.uint8:
            max_value = np.nan_to_num(image).max()
            if image.dtype.kind != "f" or max_value >= 2:
                sufficient_depths = (depth for depth in BIT_DEPTHS if max_value < 2**depth)
                bit_depth = max(bit_depth, next(sufficient_depths, BIT_DEPTHS[-1]))
        if bit_depth == BIT_DEPTHS[-1]:
            break
    return bit_depth


def convert_to_uint8(image: np.ndarray, bit_depth: int, *, colour: bool) -> np.ndarray:
    """Scale `image` from `bit_depth` bits to uint8, in BGR if `colour` and otherwise grey.

    A `bit_depth` of 0 means floats in [0, 1]. A uint8 image is not scaled.
    """
    if image.dtype != np.uint8:
        levels = np.nan_to_num(image.astype(np.float32))
        levels = levels / 2 ** (bit_depth - 8) if bit_depth else np.rint(255 * levels)
        image = levels.clip(0, 255).astype(np.uint8)
    if colour == (image.ndim == 3):
        return image
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if colour else cv2.COLOR_BGR2GRAY)
