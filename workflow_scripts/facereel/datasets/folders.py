"""The `folders` layout: `<subject>/<video file, or directory of frames>`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from facereel.datasets.image_headers import has_multiple_pages
from facereel.datasets.listing import (
    describe_excluded_paths,
    is_image,
    is_metadata_file,
    is_video,
    list_directory,
)
from facereel.datasets.model import UNLABELLED_ID_PREFIX, Dataset, Note, Video
from facereel.datasets.root_detection import reject_wrapper_directory
from facereel.errors import EmptySourceError, InputError

FOLDERS_LAYOUT_HINT = (
    "Put each video at <root>/<subject>/<video>.mp4, or its frames in <root>/<subject>/<video>/, "
    "or correct the dataset's `root`. See docs/datasets.md."
)
TOP_LEVEL_MEDIA_SUMMARY = "Videos and images outside any subject's directory"
UNASSIGNED_IMAGES_SUMMARY = "Images outside any directory of frames"
UNKNOWN_FORMAT_SUMMARY = "Files that are not in a known video format"
EMPTY_DIRECTORIES_SUMMARY = "Directories without videos"

# Paths relative to the root, by the summary of the note that reports their exclusion.
ExcludedPaths = dict[str, list[str]]


def list_labelled_videos(root: Path, *, photographs: bool = False) -> Dataset:
    """List the videos at any depth under each subject's directory in `root`, without decoding.

    With `photographs`, each image directly in a subject's directory is a video of one frame.
    """
    if not root.is_dir():
        raise InputError(
            f"The videos were not found: {root} is not a directory. {FOLDERS_LAYOUT_HINT}"
        )
    subjects, file_names = list_directory(root)
    excluded_paths: ExcludedPaths = {
        TOP_LEVEL_MEDIA_SUMMARY: [],
        UNASSIGNED_IMAGES_SUMMARY: [],
        UNKNOWN_FORMAT_SUMMARY: [],
        EMPTY_DIRECTORIES_SUMMARY: [],
    }
    _exclude_files("", file_names, excluded_paths, media_summary=TOP_LEVEL_MEDIA_SUMMARY)
    videos = []
    for subject in subjects:
        id_by_path = dict(
            _iter_videos(root, subject, (root.resolve(),), excluded_paths, photographs)
        )
        if not id_by_path:
            excluded_paths[EMPTY_DIRECTORIES_SUMMARY].append(subject)
        for path, video_id in _resolve_id_collisions(id_by_path).items():
            videos.append(Video(video_id, subject, str(root / path)))
    notes = _describe_exclusions(excluded_paths)
    if not videos:
        raise EmptySourceError(
            " ".join([f"{root} holds no videos.", *map(str, notes), FOLDERS_LAYOUT_HINT])
        )
    # With `photographs`, a directory of images may be that of a subject, one level too deep.
    relative_paths = [
        f"{video.id}/image" if photographs and Path(video.path).is_dir() else video.id
        for video in videos
    ]
    reject_wrapper_directory(root, relative_paths)
    if nested_ids := [video.id for video in videos if video.id.count("/") > 1]:
        summary = "Videos in subdirectories, labelled with the name of their top-level directory"
        notes.append(Note(f"{summary}: {len(nested_ids):,}", nested_ids[0]))
    return Dataset(tuple(sorted(videos, key=lambda video: video.id)), notes=tuple(notes))


def list_unlabelled_videos(root: Path, *, photographs: bool = False) -> Dataset:
    """List the videos at any depth under `root`, with no subject and with their paths as ids.

    With `photographs`, each image directly in `root` is a video of one frame.
    """
    if not root.is_dir():
        raise InputError(f"{root} is not a directory. Correct the dataset's `probes`.")
    excluded_paths: ExcludedPaths = {UNASSIGNED_IMAGES_SUMMARY: [], UNKNOWN_FORMAT_SUMMARY: []}
    id_by_path = dict(_iter_videos(root, ".", (), excluded_paths, photographs))
    notes = _describe_exclusions(excluded_paths)
    if not id_by_path:
        hint = "Put video files there, or a directory of frames for each video."
        raise EmptySourceError(" ".join([f"{root} holds no videos.", *map(str, notes), hint]))
    videos = [
        Video(UNLABELLED_ID_PREFIX + video_id.removeprefix("./"), "", str(root / path))
        for path, video_id in _resolve_id_collisions(id_by_path).items()
    ]
    return Dataset(tuple(sorted(videos, key=lambda video: video.id)), notes=tuple(notes))


def _resolve_id_collisions(id_by_path: dict[str, str]) -> dict[str, str]:
    """Replace each id that is not unique with its path, which includes the extension."""
    # The new id can collide in turn, as with a.mp4, a.avi and a.mp4.mkv.
    while True:
        id_counts = Counter(id_by_path.values())
        if len(id_counts) == len(id_by_path):
            return id_by_path
        id_by_path = {
            path: path if id_counts[video_id] > 1 else video_id
            for path, video_id in id_by_path.items()
        }


def _iter_videos(
    root: Path,
    directory: str,
    ancestors: tuple[Path, ...],
    excluded_paths: ExcludedPaths,
    photographs: bool,
) -> Iterator[tuple[str, str]]:
    """Yield each video's path from `root`, with and without its extension.

    `directory` is relative to `root`, and is skipped if it links to one of its `ancestors`.
    Files that belong to no video are added to `excluded_paths`.
    """
    real_path = (root / directory).resolve()
    if real_path in ancestors:
        return
    subdirectories, file_names = list_directory(root / directory)
    is_top_level = "/" not in directory
    video_names = _select_video_files(
        file_names, root / directory, is_top_level=is_top_level, photographs=photographs
    )
    for name in sorted(video_names):
        path = f"{directory}/{name}"
        yield path, str(PurePosixPath(path).with_suffix(""))
    other_names = [name for name in file_names if name not in video_names]
    # Images beside video files are thumbnails. An empty directory is a video with no frames.
    is_empty = not (file_names or subdirectories)
    if not is_top_level and not video_names and (is_empty or any(map(is_image, file_names))):
        yield directory, directory
        other_names = [name for name in other_names if not is_image(name)]
    _exclude_files(
        f"{directory}/", other_names, excluded_paths, media_summary=UNASSIGNED_IMAGES_SUMMARY
    )
    for name in subdirectories:
        yield from _iter_videos(
            root, f"{directory}/{name}", (*ancestors, real_path), excluded_paths, photographs
        )


def _select_video_files(
    file_names: list[str], directory: Path, *, is_top_level: bool, photographs: bool
) -> set[str]:
    """Return the `file_names` in `directory` that are each a whole video."""
    video_names = set(filter(is_video, file_names))
    image_names = filter(is_image, file_names)
    if is_top_level and photographs:
        return {*video_names, *image_names}
    # Below the top level, a directory with no video file holds frames, which are not opened.
    if not (is_top_level or video_names):
        return set()
    # An animation with the same stem as a video file is its preview.
    video_stems = {PurePosixPath(name).stem for name in video_names}
    candidates = (name for name in image_names if PurePosixPath(name).stem not in video_stems)
    return video_names | {name for name in candidates if has_multiple_pages(directory / name)}


def _exclude_files(
    prefix: str, file_names: list[str], excluded_paths: ExcludedPaths, media_summary: str
) -> None:
    """Add `file_names` to `excluded_paths`, with images and videos under `media_summary`."""
    for name in file_names:
        if not is_metadata_file(name):
            summary = media_summary if is_image(name) or is_video(name) else UNKNOWN_FORMAT_SUMMARY
            excluded_paths[summary].append(prefix + name)


def _describe_exclusions(excluded_paths: ExcludedPaths) -> list[Note]:
    return [
        note
        for summary, paths in excluded_paths.items()
        for note in describe_excluded_paths(summary, paths)
    ]
