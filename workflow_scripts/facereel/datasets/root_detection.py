"""Detect a root that is above the subjects' directories, as after unpacking an archive.

Such a root would be read as one subject, so no evaluation subject could be excluded from training.
"""

from collections.abc import Collection, Iterable
from pathlib import Path

from facereel.errors import InputError

# A directory with one of these names is a partition of a dataset, not a subject.
PARTITION_NAMES = {
    *("train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"),
    *("gallery", "probe", "probes"),
}


def find_wrapper_directory(relative_paths: Iterable[str]) -> str:
    """Return the directory that holds the subjects, relative to the root, or "" for the root.

    `relative_paths` are of all videos or images. A directory is a wrapper if it is the only one
    with any of them, and most of those are in two or more directories below it.
    """
    paths = [path.split("/") for path in relative_paths if "/" in path]
    wrapper_components: list[str] = []
    while len({components[0] for components in paths}) == 1:
        nested_paths = [components[1:] for components in paths if len(components) > 2]
        if 2 * len(nested_paths) <= len(paths):
            return ""
        wrapper_components.append(paths[0][0])
        paths = nested_paths
    return "/".join(wrapper_components)


def reject_wrapper_directory(root: Path, relative_paths: list[str]) -> None:
    """Raise if the videos at `relative_paths` are too deep below `root` to name subjects."""
    if wrapper := find_wrapper_directory(relative_paths):
        raise InputError(
            f"All videos of {root} are under {root / wrapper}, so they would be one subject. Set "
            f"the dataset's `root` to {root / wrapper}. If they are one subject, list them in a "
            "manifest."
        )
    reject_partition_directories(root, {path.partition("/")[0] for path in relative_paths})


def reject_partition_directories(root: Path, subjects: Collection[str]) -> None:
    """Raise if half of `subjects`, the directories of `root`, are named like train or test."""
    names = sorted(name for name in subjects if name.casefold() in PARTITION_NAMES)
    if names and 2 * len(names) >= len(subjects):
        raise InputError(
            f"{root / names[0]} would be one subject, but is named like a dataset partition. Set "
            "`root` to the directory that holds one directory for each subject, such as that one. "
            "If it is one subject, rename it."
        )
