"""Greyscale thumbnails, so small that re-encoding or scaling a video hardly changes them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import batched

import cv2
import numpy as np

from facereel.datasets.model import Video
from facereel.errors import CorruptVideoError
from facereel.media.frames import Frame, read_frames
from facereel.storage.records import Arrays

# The width and height, in pixels.
THUMBNAIL_SIZE = 24
THUMBNAILS_PER_CHUNK = 4096


def make_thumbnail(grey_image: np.ndarray) -> np.ndarray:
    """Return the uint8 `grey_image`, resized by area averaging to a square of `THUMBNAIL_SIZE`."""
    # OpenCV halves an image many times faster than it shrinks it by any other ratio.
    while min(grey_image.shape) >= 4 * THUMBNAIL_SIZE:
        if any(side % 2 for side in grey_image.shape):
            break
        grey_image = cv2.resize(grey_image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(grey_image, (THUMBNAIL_SIZE, THUMBNAIL_SIZE), interpolation=cv2.INTER_AREA)


def _iter_decodable_frames(video: Video) -> Iterator[Frame]:
    """Stop silently at corrupt data, which the faces stage reports."""
    with suppress(CorruptVideoError):
        yield from read_frames(video, colour=False)


def _iter_thumbnails_and_boxes(video: Video) -> Iterator[tuple[np.ndarray, list[float]]]:
    for _, image, box in _iter_decodable_frames(video):
        if image is None:
            continue
        height, width = image.shape
        if box is None:
            relative_box = [np.nan] * 4
        else:
            relative_box = np.divide(box, (width, height, width, height)).tolist()
        yield make_thumbnail(image), relative_box


def iter_thumbnail_chunks(video: Video) -> Iterator[Arrays]:
    """Yield the record of `video` in chunks of frames: their `thumbnails` and `boxes`.

    `boxes` has the shape (frame_count, 4): the x, y, width and height of the annotated face, as
    fractions of the frame, or NaN if there is no annotation.
    """
    for chunk in batched(_iter_thumbnails_and_boxes(video), THUMBNAILS_PER_CHUNK, strict=False):
        thumbnails, boxes = zip(*chunk, strict=True)
        yield {"thumbnails": np.array(thumbnails), "boxes": np.array(boxes, np.float16)}
