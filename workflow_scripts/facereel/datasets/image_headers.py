"""Inspect the header of an image file with Pillow, without decoding its pixels."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from facereel.datasets.limits import MAX_IMAGE_PIXELS, make_pixel_limit_error
from facereel.errors import InputError, build_read_error

MULTIPAGE_SUFFIXES = (".gif", ".webp", ".tif", ".tiff", ".png", ".apng")
MULTIPAGE_FORMATS = ("GIF", "WEBP", "TIFF", "PNG")
# The EXIF tag of a rotation or flip.
EXIF_ORIENTATION_TAG = 274


class CorruptImageError(Exception):
    """Pillow cannot parse an image file's content."""


@contextmanager
def open_image(path: Path, formats: tuple[str, ...] = MULTIPAGE_FORMATS) -> Iterator[Any]:
    """Yield the Pillow image at `path`, which must be in one of `formats`.

    A parse error inside the block becomes CorruptImageError, and an I/O error InputError.
    """
    from PIL import Image

    try:
        with Image.open(path, formats=formats) as image:
            yield image
    except Image.DecompressionBombError:
        raise make_pixel_limit_error(path, MAX_IMAGE_PIXELS) from None
    except MemoryError, InputError:
        raise
    # Pillow's parsers raise errors of many types, and a corrupt offset makes a seek invalid.
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise build_read_error(path, error) from None
        raise CorruptImageError from None


def has_multiple_pages(path: Path) -> bool:
    """Return whether the file at `path` is an animation or a multi-page TIFF."""
    if not path.name.lower().endswith(MULTIPAGE_SUFFIXES) or not path.is_file():
        return False
    try:
        with open_image(path) as image:
            return bool(image.is_animated)
    except CorruptImageError:
        return False


def read_header_shape(path: Path) -> tuple[int, int] | None:
    """Return the height and width in the header of `path`, or None if only decoding can tell."""
    if not path.is_file():
        return None
    try:
        with open_image(path, (*MULTIPAGE_FORMATS, "JPEG", "BMP")) as image:
            is_upright = image.getexif().get(EXIF_ORIENTATION_TAG, 1) == 1
            return (image.height, image.width) if is_upright else None
    except CorruptImageError:
        return None
