"""Decode the frames of a video one at a time, each with any annotated box of the target face."""

from collections.abc import Callable, Container, Generator, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facereel.datasets.image_headers import has_multiple_pages, read_header_shape
from facereel.datasets.limits import check_frame_count
from facereel.datasets.listing import (
    get_natural_sort_key,
    is_image,
    is_single_file,
    list_frame_names,
)
from facereel.datasets.model import Box, Video, normalize_nfc
from facereel.datasets.ytf_boxes import read_ytf_boxes
from facereel.errors import CorruptVideoError, InputError
from facereel.media.canvas import FrameShape, transfer_box
from facereel.media.image_files import convert_to_uint8, infer_bit_depth, read_image_file
from facereel.media.in_memory_videos import FrameCachingVideo, InMemoryVideo
from facereel.media.multipage_images import read_pages

# The side of a centred face as a fraction of the image's: Haar's median on aligned_images_DB.
CENTRED_FACE_FRACTION = 0.39
LFW_IMAGE_SHAPE = 250, 250


class Frame(NamedTuple):
    """`image` is uint8, (height, width) grey or (height, width, 3) BGR; None if unreadable."""

    name: str
    image: np.ndarray | None
    annotation_box: Box | None


def read_frames(
    video: Video,
    *,
    colour: bool,
    selected_names: Container[str] | None = None,
    on_unused_streams: Callable[[str], object] | None = None,
) -> Generator[Frame]:
    """Yield the frames of `video` in playback order: all, or those in `selected_names`.

    Images are BGR if `colour` and otherwise grey, with any EXIF orientation applied.

    The frames of a video file are named by their 0-based index. If it is corrupt,
    CorruptVideoError follows those that could be decoded. `on_unused_streams` is called with a
    description of any video streams that are not read.

    In a directory, frames are named by their file, with `#1`, `#2` and so on for later pages. A
    frame that only the box file lists is unreadable if it lies between two existing frames.
    Otherwise it is skipped, because the clip was only trimmed.
    """
    with closing(_iter_frames(video, colour, selected_names, on_unused_streams)) as frames:
        for frame in _attach_annotated_boxes(video, frames) if video.annotated_boxes else frames:
            if selected_names is None or frame.name in selected_names:
                yield frame


def _attach_annotated_boxes(video: Video, frames: Iterator[Frame]) -> Iterator[Frame]:
    """A box for all frames is in the first frame's pixels, and is mapped to other frame shapes."""
    default_box, box_by_index = _resolve_annotated_boxes(video)
    index = -1
    first_shape = None
    for index, frame in enumerate(frames):
        box = box_by_index.get(index, default_box)
        if default_box and frame.image is not None and video.stills is None:
            shape = frame.image.shape[:2]
            if first_shape is None:
                first_shape = _read_first_shape(video, shape) if index else shape
            box = box_by_index.get(index, transfer_box(default_box, first_shape, shape))
        yield frame._replace(annotation_box=box)
    if 0 <= index < max(box_by_index, default=0):
        raise _make_missing_frame_error(video, max(box_by_index))


def _resolve_annotated_boxes(video: Video) -> tuple[Box | None, dict[int, Box]]:
    """Return any box for all frames of `video`, and the other boxes by 0-based frame index."""
    has_file_names = any(name and not name.isdecimal() for name, *_ in video.annotated_boxes)
    index_by_name = {}
    if has_file_names and not is_single_file(video):
        index_by_name = _compute_first_frame_indices(video)
    default_box = None
    box_by_index = {}
    for name, *coordinates in video.annotated_boxes:
        if not name:
            default_box = Box(*coordinates)
        elif name in index_by_name:
            box_by_index[index_by_name[name]] = Box(*coordinates)
        elif name.isdecimal():
            box_by_index[int(name)] = Box(*coordinates)
        else:
            raise _make_missing_frame_error(video, name)
    return default_box, box_by_index


def _read_first_shape(video: Video, expected_shape: FrameShape) -> FrameShape:
    """Return the shape of the first readable frame, which a sampled pass may have skipped.

    Nothing is decoded if the header of the first file confirms `expected_shape`.
    """
    if not is_single_file(video):
        first_path = Path(video.path, list_frame_names(video)[0])
        if read_header_shape(first_path) == expected_shape:
            return expected_shape
    with closing(_iter_frames(video, colour=False)) as frames:
        return next(frame.image.shape[:2] for frame in frames if frame.image is not None)


def _compute_first_frame_indices(video: Video) -> dict[str, int]:
    """Return the index of the first frame in each file of `video`, by file name."""
    index_by_name = {}
    frame_count = 0
    for name in list_frame_names(video):
        index_by_name[normalize_nfc(name)] = frame_count
        path = Path(video.path, name)
        frame_count += sum(1 for _ in read_pages(path)) if has_multiple_pages(path) else 1
    return index_by_name


def _make_missing_frame_error(video: Video, frame: object) -> InputError:
    return InputError(
        f"A box is given for frame {frame} of {video.path}, which has no such frame. Give the "
        "name of its file, or its 0-based index."
    )


def _iter_frames(
    video: Video,
    colour: bool,
    selected_names: Container[str] | None = None,
    on_unused_streams: Callable[[str], object] | None = None,
) -> Generator[Frame]:
    """Yield every frame, so that indices hold. Those not in `selected_names` may have no image."""
    if isinstance(video, InMemoryVideo):
        for index, image in enumerate(video.frames):
            image = convert_to_uint8(np.ascontiguousarray(image), 8, colour=colour)
            yield Frame(str(index), image, None)
    elif is_single_file(video) and not is_image(video.path):
        yield from _iter_video_file_frames(video, colour, on_unused_streams)
    else:
        yield from _iter_image_file_frames(video, colour, selected_names)


def _iter_video_file_frames(
    video: Video, colour: bool, on_unused_streams: Callable[[str], object] | None
) -> Generator[Frame]:
    from facereel.media.video_files import read_video_file

    path = Path(video.path)
    if video.missing_paths:
        raise CorruptVideoError("not a regular file" if path.exists() else "missing file")
    frame_cache = video.frame_cache if isinstance(video, FrameCachingVideo) else None
    images = read_video_file(
        path, colour=colour, frame_cache=frame_cache, on_unused_streams=on_unused_streams
    )
    # Closing raises any deferred I/O error, even if the caller stops early.
    with closing(images):
        for index, image in enumerate(images):
            yield Frame(str(index), image, _get_centred_box(video, image))


def _iter_image_file_frames(
    video: Video, colour: bool, selected_names: Container[str] | None
) -> Generator[Frame]:
    box_by_name = {}
    if video.box_file is not None:
        box_by_name = read_ytf_boxes(Path(video.box_file), video.id)

    @cache
    def infer_video_bit_depth() -> int:
        """All frames share one depth, or the dark ones would be brightened."""
        return infer_bit_depth(image for _, image in _iter_raw_images(video, box_by_name, colour))

    raw_images = _iter_raw_images(video, box_by_name, colour, selected_names)
    for frame_count, (name, image) in enumerate(raw_images, 1):
        if video.stills is None:
            check_frame_count(video.path, frame_count)
        if image is not None:
            if video.stills is not None or image.dtype == np.uint8:
                bit_depth = infer_bit_depth([image])
            else:
                bit_depth = infer_video_bit_depth()
            image = convert_to_uint8(image, bit_depth, colour=colour)
        yield Frame(name, image, _get_centred_box(video, image) or box_by_name.get(name))


def _iter_raw_images(
    video: Video,
    box_by_name: dict[str, Box],
    colour: bool,
    selected_names: Container[str] | None = None,
) -> Iterator[tuple[str, np.ndarray | None]]:
    """Yield the name and unconverted image of each frame in an image file or a directory."""
    if is_single_file(video):
        images = [None] if video.missing_paths else read_image_file(Path(video.path), colour=colour)
        yield from ((str(index), image) for index, image in enumerate(images))
        return
    names = list_frame_names(video)
    missing_names = {path.removeprefix(f"{video.path}/") for path in video.missing_paths}
    if names and (box_only_names := box_by_name.keys() - names):
        first_key, last_key = get_natural_sort_key(names[0]), get_natural_sort_key(names[-1])
        gaps = [
            name for name in box_only_names if first_key < get_natural_sort_key(name) < last_key
        ]
        names = sorted(names + gaps, key=get_natural_sort_key)
        missing_names.update(gaps)
    for name in names:
        path = Path(video.path, name)
        is_selected = selected_names is None or name in selected_names
        # A multi-page file is always decoded, since its page count shifts the later indices.
        is_skipped = (not is_selected and not has_multiple_pages(path)) or name in missing_names
        images = [None] if is_skipped else read_image_file(path, colour=colour)
        for page_index, image in enumerate(images):
            yield (f"{name}#{page_index}" if page_index else name), image


def _get_centred_box(video: Video, image: np.ndarray | None) -> Box | None:
    """Return the box at the centre of `image`, if the face of `video` is known to be there."""
    if image is None or not video.is_centred:
        return None
    height, width = image.shape[:2]
    # LFW stills are recognised by their file names, which other datasets may share.
    if video.stills and (height, width) != LFW_IMAGE_SHAPE:
        return None
    side = CENTRED_FACE_FRACTION * min(height, width)
    return Box((width - side) / 2, (height - side) / 2, side, side)
