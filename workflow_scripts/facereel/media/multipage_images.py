"""Decode image files that hold several frames: animations and multi-page TIFFs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from facereel.datasets.image_headers import CorruptImageError, open_image
from facereel.datasets.limits import MAX_IMAGE_PIXELS, check_frame_count, make_pixel_limit_error

# The lowest bit of this TIFF tag marks a page as a thumbnail of another.
TIFF_SUBFILE_TYPE_TAG = 254


def read_pages(path: Path) -> Iterator[np.ndarray | None]:
    """Yield each page of the file at `path`, as grey at its stored bit depth or as 8-bit BGR.

    If the file is corrupt, a single None replaces all remaining pages.
    """
    from PIL import ImageSequence

    with suppress(CorruptImageError), open_image(path) as image:
        check_frame_count(path, image.n_frames)
    try:
        with open_image(path) as image:
            for page in ImageSequence.Iterator(image):
                if page.width * page.height > MAX_IMAGE_PIXELS:
                    raise make_pixel_limit_error(path, MAX_IMAGE_PIXELS)
                is_thumbnail = getattr(page, "tag_v2", {}).get(TIFF_SUBFILE_TYPE_TAG, 0) & 1
                if not is_thumbnail:
                    yield _convert_to_array(page)
    except CorruptImageError:
        yield None


def _convert_to_array(page: Any) -> np.ndarray:
    if page.mode == "L" or page.mode.startswith(("I", "F")):
        return np.array(page)
    return np.asarray(page.convert("RGB"))[..., ::-1].copy()
