"""List the still images that videos are ranked against, as one `Video` for each subject."""

import re
from dataclasses import replace
from pathlib import Path

from facereel.datasets.listing import (
    describe_excluded_paths,
    get_natural_sort_key,
    is_image,
    is_metadata_file,
    list_directory,
    walk_files,
)
from facereel.datasets.model import Dataset, Note, Video, normalize_nfc
from facereel.datasets.multipie import find_multipie_directory, list_multipie
from facereel.datasets.root_detection import find_wrapper_directory, reject_partition_directories
from facereel.datasets.shuffling import compute_shuffle_key
from facereel.errors import EmptySourceError, InputError

STILLS_ROOT_HINT = (
    "Set stills.root to CMU Multi-PIE (licensed; the directory that holds data/session01), to a "
    "directory of <subject>/<image> such as LFW, or to null to use the dataset's subjects who "
    "are in no pair."
)
# With more subdirectories like `trip/trip_0001.jpg` than this, a directory is not one subject.
MAX_NAMED_SUBDIRECTORIES = 20


def read_stills(
    root: Path,
    *,
    cameras: list[str] | None,
    lights: list[int] | None,
    recordings: list[int] | None,
    sessions: list[int] | None,
) -> Dataset:
    """List the stills under `root`, which is Multi-PIE or a directory of `<subject>/<image>`.

    `cameras`, `lights`, `recordings` and `sessions` filter only Multi-PIE. None selects all.
    """
    if not root.is_dir():
        raise InputError(
            f"The stills were not found: {root} is not a directory. {STILLS_ROOT_HINT}"
        )
    if multipie_root := find_multipie_directory(root):
        stills, unsupported_paths = list_multipie(
            multipie_root, cameras=cameras, lights=lights, recordings=recordings, sessions=sessions
        )
        top_level_files: list[str] = []
    else:
        stills, unsupported_paths, top_level_files = _list_subject_directories(root)
        if len(stills) == 1 and (wrapper := find_wrapper_directory(_join_paths(stills))):
            root = root / wrapper
            stills, unsupported_paths, wrapper_files = _list_subject_directories(root)
            top_level_files = wrapper_files + top_level_files
        reject_partition_directories(root, stills)
        _reject_nested_lfw(root, stills)
    notes = describe_excluded_paths("Stills outside any subject's directory", top_level_files)
    notes += describe_excluded_paths(
        "Files among the stills that need converting to JPEG or PNG", unsupported_paths
    )
    if not stills:
        raise EmptySourceError(
            " ".join([f"{root} holds no usable stills.", *map(str, notes), STILLS_ROOT_HINT])
        )
    is_centred = _has_lfw_names(stills)
    if is_centred:
        notes.append(
            Note("The stills are named as in LFW, so in those of its size the central face is used")
        )
    # Directories whose names differ only in Unicode normalisation are one subject.
    directories_by_subject: dict[str, list[str]] = {}
    for directory in stills:
        directories_by_subject.setdefault(normalize_nfc(directory), []).append(directory)
    videos = []
    for subject, directories in sorted(directories_by_subject.items()):
        if len(directories) == 1:
            path = multipie_root or root / directories[0]
            names = stills[directories[0]]
        else:
            path = root
            names = _join_paths({directory: stills[directory] for directory in directories})
        videos.append(
            Video(subject, subject, str(path), stills=tuple(names), is_centred=is_centred)
        )
    return Dataset(tuple(videos), notes=tuple(notes))


def limit_stills(dataset: Dataset, limit: int | None, seed: int) -> Dataset:
    """Return `dataset` with at most `limit` stills, sampled round-robin over subjects by `seed`.

    Adding a file displaces at most one still from the sample. A `limit` of None keeps all.
    """
    still_count = sum(len(video.stills or ()) for video in dataset.videos)
    if limit is None or still_count <= limit:
        return dataset
    if limit < 1:
        raise InputError(f"stills.limit must be at least 1, or null for no limit, not {limit}.")
    candidates = []
    for video in dataset.videos:
        subject_key = compute_shuffle_key(seed, video.id)
        shuffled = sorted(
            (compute_shuffle_key(seed, video.id, name), name) for name in video.stills or ()
        )
        for rank, (_, name) in enumerate(shuffled):
            candidates.append((rank, subject_key, video.id, name))
    selected = {(video_id, name) for _, _, video_id, name in sorted(candidates)[:limit]}
    videos = []
    for video in dataset.videos:
        if names := tuple(name for name in video.stills or () if (video.id, name) in selected):
            videos.append(replace(video, stills=names))
    note = Note(f"{limit:,} of {still_count:,} stills were sampled, evenly over subjects")
    return replace(dataset, videos=tuple(videos), notes=(*dataset.notes, note))


def list_unpaired_videos(dataset: Dataset) -> tuple[Video, ...]:
    """Return the videos of `dataset` whose subject is in no pair.

    A dataset without pairs has none, since all its subjects are evaluated.
    """
    if not dataset.pairs:
        return ()
    paired_ids = {video_id for pair in dataset.pairs for video_id in (pair.video_a, pair.video_b)}
    paired_subjects = {video.subject for video in dataset.videos if video.id in paired_ids}
    return tuple(video for video in dataset.videos if video.subject not in paired_subjects)


def _list_subject_directories(root: Path) -> tuple[dict[str, list[str]], list[str], list[str]]:
    """Return the images by subject, their files of unsupported formats, and top-level files."""
    subjects, file_names = list_directory(root)
    stills = {}
    unsupported_paths = []
    for subject in subjects:
        paths = list(walk_files(root / subject, (root.resolve(),), _reject_multipie))
        unsupported_paths += [f"{subject}/{path}" for path in paths if _is_unsupported_file(path)]
        if image_paths := sorted(filter(is_image, paths), key=get_natural_sort_key):
            stills[subject] = image_paths
    top_level_files = [name for name in file_names if is_image(name) or _is_unsupported_file(name)]
    return stills, unsupported_paths, top_level_files


def _join_paths(stills: dict[str, list[str]]) -> list[str]:
    return [f"{directory}/{name}" for directory, names in stills.items() for name in names]


def _reject_nested_lfw(root: Path, stills: dict[str, list[str]]) -> None:
    """Raise if one directory of `root` holds several subjects' photographs under LFW's names."""
    for directory, names in stills.items():
        matches = (re.fullmatch(r"(.*/)?([^/]+)/\2_\d{4}\.\w+", name) for name in names)
        parent_by_subject = {match[2]: match[1] or "" for match in matches if match}
        if len(parent_by_subject) > MAX_NAMED_SUBDIRECTORIES:
            subject_root = root / directory / next(iter(parent_by_subject.values()))
            raise InputError(
                f"{root / directory} would be one subject, but holds the photographs of "
                f"{len(parent_by_subject):,}. Set stills.root to {subject_root}, or move it out "
                f"of {root}."
            )


def _is_unsupported_file(name: str) -> bool:
    """Return whether the file `name` is neither a supported image nor metadata."""
    return not is_image(name) and not is_metadata_file(name)


def _reject_multipie(directory: Path) -> None:
    if directory.name == "multiview" and directory.parent.name.startswith("session"):
        raise InputError(
            f"{directory} is part of Multi-PIE, not a subject's photographs. "
            f"Set stills.root to {directory.parent.parent}."
        )


def _has_lfw_names(stills: dict[str, list[str]]) -> bool:
    """Return whether every file is named like `<subject>/<subject>_0001.jpg`."""
    return all(
        re.fullmatch(rf"{re.escape(subject)}_\d{{4}}\.\w+", name)
        for subject, names in stills.items()
        for name in names
    )
