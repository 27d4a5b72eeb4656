"""List directories, and the files that make up a video.

Every Snakemake invocation lists every frame of a dataset, so paths stay plain strings for speed.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from facereel.datasets.limits import check_frame_count
from facereel.datasets.model import Note, Video, normalize_nfc
from facereel.errors import InputError

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".jp2", ".png", ".apng", ".bmp", ".gif"),
    *(".pgm", ".ppm", ".pnm", ".tif", ".tiff", ".webp"),
)
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".flv", ".wmv", ".asf"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".m2v", ".vob", ".dv", ".mxf", ".ogv"),
    *(".nut", ".ivf", ".y4m", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
)
METADATA_SUFFIXES = (".txt", ".md", ".csv", ".json", ".xml", ".xmp", "readme", "license")
SYSTEM_FILE_NAMES = {"__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini"}


def list_directory(directory: str | Path) -> tuple[list[str], list[str]]:
    """Return the sorted names of the subdirectories and of the files in `directory`.

    Hidden and system files are skipped. Symlinks are followed, and a broken one counts as a file.
    """
    subdirectories: list[str] = []
    files: list[str] = []
    try:
        with os.scandir(directory) as entries:
            for entry in entries:
                name = entry.name
                if name[0] != "." and name not in SYSTEM_FILE_NAMES:
                    (subdirectories if entry.is_dir() else files).append(name)
    except OSError as error:
        raise InputError(
            f"Cannot list {error.filename}: {error.strerror}. Check the path and its permissions."
        ) from None
    return sorted(subdirectories), sorted(files)


def walk_files(
    directory: Path,
    ancestors: tuple[Path, ...] = (),
    check_directory: Callable[[Path], None] | None = None,
) -> Iterator[str]:
    """Yield the relative path of each file at any depth under `directory`.

    Symlinks are followed, except to one of `ancestors`, the resolved directories above this one.
    `check_directory` is called with each directory before it is listed.
    """
    real_path = directory.resolve()
    if real_path in ancestors:
        return
    if check_directory:
        check_directory(directory)
    subdirectories, files = list_directory(directory)
    yield from files
    for subdirectory in subdirectories:
        for path in walk_files(directory / subdirectory, (*ancestors, real_path), check_directory):
            yield f"{subdirectory}/{path}"


def resolve_unicode_path(path: Path) -> Path:
    """Return `path` with each component in the Unicode form that is on disk, or else unchanged."""
    if str(path).isascii() or os.path.lexists(path):
        return path
    existing_paths = [Path()]
    for name in path.parts:
        spellings = dict.fromkeys((name, normalize_nfc(name), unicodedata.normalize("NFD", name)))
        candidates = (parent / spelling for parent in existing_paths for spelling in spellings)
        existing_paths = list(filter(os.path.lexists, candidates))
    return existing_paths[0] if existing_paths else path


def is_image(name: str) -> bool:
    """Return whether the file `name` has an image extension."""
    return name.lower().endswith(IMAGE_SUFFIXES)


def is_video(name: str) -> bool:
    """Return whether the file `name` has a video extension."""
    return name.lower().endswith(VIDEO_SUFFIXES)


def is_metadata_file(name: str) -> bool:
    """Return whether the file `name` is documentation or metadata, which is skipped silently."""
    return name.lower().endswith(METADATA_SUFFIXES)


def is_single_file(video: Video) -> bool:
    """Return whether `video` is one file, possibly missing, and not a set of images."""
    return video.stills is None and not os.path.isdir(video.path)  # noqa: PTH112


def describe_excluded_paths(description: str, paths: list[str]) -> list[Note]:
    """Return a note with `description` and the number of `paths`, if there are any."""
    return [Note(f"{description}, excluded: {len(paths):,}", paths[0])] if paths else []


def get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a key for `name` that sorts `0.99.jpg` before `0.100.jpg`.

    The name itself breaks ties, as between `01` and `1`.
    """
    tokens = re.split(r"(\d+)", name.casefold())
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], name


def list_frame_names(video: Video) -> list[str]:
    """Return the image paths of `video` in playback order, relative to `video.path`."""
    names = list_image_names(video)
    return names if video.stills is not None else sorted(names, key=get_natural_sort_key)


def list_image_names(video: Video) -> list[str]:
    """Return the image paths of `video` in a fixed order that is cheaper than playback order."""
    if video.stills is not None:
        return list(video.stills)
    names = [name for name in list_directory(video.path)[1] if is_image(name)]
    check_frame_count(video.path, len(names))
    return names


def may_exceed_frame_count(video: Video, max_frames: int) -> bool:
    """Return whether `video` may have more than `max_frames` frames, without decoding it."""
    if video.stills is not None:
        return False
    if is_single_file(video):
        return not is_image(video.path)
    return len(list_image_names(video)) > max_frames


def can_sample_frames(video: Video, max_frames: int) -> bool:
    """Return whether a sample of `max_frames` frames of `video` can be read without the rest.

    That needs a longer directory of frames, and boxes that locate the target face.
    """
    return (
        video.has_boxes and not is_single_file(video) and may_exceed_frame_count(video, max_frames)
    )
