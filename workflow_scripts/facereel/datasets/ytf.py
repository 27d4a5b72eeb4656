"""The `ytf` layout: YouTube Faces, as its archives unpack."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from facereel.datasets.listing import is_image, list_directory, walk_files
from facereel.datasets.model import Dataset, Note, Video
from facereel.datasets.root_detection import find_wrapper_directory
from facereel.errors import EmptySourceError, InputError

YTF_URL = "https://www.cs.tau.ac.il/~wolf/ytfaces/"
YTF_IMAGE_DIRECTORIES = {"frames": "frame_images_DB", "aligned": "aligned_images_DB"}
YTF_PAIR_FILE_NAMES = ("splits.txt", "splits_corrected.txt", "meta_and_splits.mat")


def list_ytf(root: Path, *, images: Literal["auto", "frames", "aligned"], boxes: bool) -> Dataset:
    """List the videos under `root`, with their box files if `boxes`, without opening any frame.

    With `images` set to `auto`, frames are preferred to aligned images.
    """
    videos, notes = _list_videos(_find_image_directory(root, images), boxes)
    return Dataset(videos, notes=notes)


def read_aligned_images(root: Path, image_by_video: Mapping[str, str], dataset: Dataset) -> Dataset:
    """Return a one-frame video for each aligned image under `root` that `image_by_video` names.

    Missing images, and those of videos that are not in `dataset`, are skipped.
    """
    directory = root / YTF_IMAGE_DIRECTORIES["aligned"]
    subject_by_video = dataset.subject_by_video
    videos = []
    for video_id, image_name in image_by_video.items():
        path = directory / image_name
        if video_id in subject_by_video and path.is_file():
            image_id = image_name.rpartition(".")[0]
            videos.append(Video(image_id, subject_by_video[video_id], str(path), is_centred=True))
    if not videos:
        raise InputError(
            f"{directory} holds none of the gallery's images, such as "
            f"{min(image_by_video.values())}. Unpack YouTube Faces' aligned images there "
            f"({YTF_URL})."
        )
    return Dataset(tuple(sorted(videos, key=lambda video: video.id)))


def _find_image_directory(root: Path, images: str) -> Path:
    names = [name for kind, name in YTF_IMAGE_DIRECTORIES.items() if images in ("auto", kind)]
    for name in names:
        if (root / name).is_dir():
            return root / name
    problem = f"{root} has no {' or '.join(names)}" if root.exists() else f"{root} does not exist"
    hint = "or set the dataset's `root` to where it is"
    candidates = [path for name in names for path in (root, *root.glob(f"*/{name}"))]
    if matches := [path for path in candidates if path.name in names and path.is_dir()]:
        hint = f"or set the dataset's `root` to {matches[0].parent}, which holds {matches[0].name}"
    elif any((root / name).is_dir() for name in YTF_IMAGE_DIRECTORIES.values()):
        hint = "or set the dataset's `images` to auto"
    raise InputError(
        f"YouTube Faces was not found: {problem}. Request it at {YTF_URL} and unpack it so that "
        f"{root / names[0]} and {root / YTF_PAIR_FILE_NAMES[0]} exist, {hint}."
    )


def _reject_nested_archive(image_directory: Path) -> None:
    """Raise if the subjects are one directory too deep, so that each would be read as a video."""
    video_paths = {
        path.rpartition("/")[0] for path in walk_files(image_directory) if is_image(path)
    }
    if wrapper := find_wrapper_directory(video_paths):
        subject_root = image_directory / wrapper
        hint = f"Move them up into {image_directory}"
        if subject_root.name in YTF_IMAGE_DIRECTORIES.values():
            hint = f"Set the dataset's `root` to {subject_root.parent}"
        raise InputError(f"The subjects of YouTube Faces are in {subject_root}. {hint}.")


def _list_videos(directory: Path, use_boxes: bool) -> tuple[tuple[Video, ...], tuple[Note, ...]]:
    is_aligned = directory.name == YTF_IMAGE_DIRECTORIES["aligned"]
    subjects, top_level_files = list_directory(directory)
    box_files = set(top_level_files) if use_boxes and not is_aligned else set()
    videos = []
    stray_image_count = sum(map(is_image, top_level_files))
    for subject in subjects:
        box_file = f"{subject}.labeled_faces.txt"
        box_path = str(directory / box_file) if box_file in box_files else None
        video_names, subject_files = list_directory(directory / subject)
        stray_image_count += sum(map(is_image, subject_files))
        for name in video_names:
            path = str(directory / subject / name)
            videos.append(
                Video(f"{subject}/{name}", subject, path, box_path, is_centred=is_aligned)
            )
    if not videos:
        raise EmptySourceError(
            f"{directory} holds no videos. Unpack YouTube Faces ({YTF_URL}) so that frames are at "
            f"{directory}/<subject>/<video>/<frame>.jpg."
        )
    if len({video.subject for video in videos}) == 1:
        _reject_nested_archive(directory)
    notes = []
    if is_aligned:
        notes.append(Note("The dataset's aligned images were used"))
    if stray_image_count:
        notes.append(Note(f"Images outside any video's directory, excluded: {stray_image_count:,}"))
    unannotated_count = sum(video.box_file is None for video in videos)
    if 0 < unannotated_count < len(videos):
        notes.append(Note(f"Videos without a box file: {unannotated_count:,}"))
    return tuple(sorted(videos, key=lambda video: video.id)), tuple(notes)


def find_ytf_pairs(root: Path) -> Path | None:
    """Return the first of YTF_PAIR_FILE_NAMES in `root` or its meta_data directory, or None."""
    directories = root, root / "meta_data"
    paths = (directory / name for name in YTF_PAIR_FILE_NAMES for directory in directories)
    return next((path for path in paths if path.exists() or path.is_symlink()), None)
