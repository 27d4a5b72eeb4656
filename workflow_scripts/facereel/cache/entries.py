"""The cached files and the targets with face data that exist under a results directory."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from facereel.cache.build_records import (
    get_build_record_path,
    partition_by_modification,
    read_json_sidecar,
)
from facereel.datasets.source import LineageEntry
from facereel.storage.cache_files import SHARD_FILE_PATTERN, get_lineage_path
from facereel.storage.deletion import delete_paths

SETTINGS_DIRECTORY_GLOBS = ("*/*/" + "[0-9a-f]" * 12, "*/templates/*/" + "[0-9a-f]" * 12)
# What a settings directory holds beside cached files. Version 2 caches also have the second.
SETTINGS_DIRECTORY_FILES = {"settings.json", "route.json"}
IMAGE_TARGET_GLOBS = "*/faces/*.png", "*/contact_sheets/*.pdf", "*/crops"
MODEL_TARGET_GLOBS = "*/models/*.h5", "*/*/models/*/*.h5"


class CacheEntry(NamedTuple):
    """One job's cached file, with its sidecars and its log."""

    source_name: str
    base_path: Path
    """The cached file's path without its suffix."""
    files: list[Path]
    lineage: list[LineageEntry] | None
    """None if its sidecar is corrupt or absent, as in a version 1 cache."""


class TargetEntry(NamedTuple):
    """A target that shows faces or holds face data."""

    path: Path
    record_path: Path
    record: dict[str, Any]

    @property
    def lineage(self) -> list[LineageEntry]:
        return _parse_lineage(self.record.get("origins")) or []

    def list_deletable_files(self) -> tuple[list[Path], int]:
        """Return the files that a job wrote, and the number of those that a user wrote."""
        unchanged_files, modified_files = partition_by_modification(self.path, self.record)
        return [*unchanged_files, self.record_path], len(modified_files)


def _parse_lineage(sidecar: Any) -> list[LineageEntry] | None:
    with suppress(TypeError):
        lineage = [LineageEntry(*fields) for fields in sidecar]
        if all(re.fullmatch(r"\d+of[1-9]\d*", entry.shard) for entry in lineage):
            return lineage
    return None


def iter_cache_entries(results_directory: Path) -> Iterator[CacheEntry]:
    """Yield each cached file under `results_directory`, whichever config produced it."""
    files_by_stem: dict[Path, list[Path]] = {}
    for root in (results_directory / "cache", results_directory / "logs"):
        for pattern in SETTINGS_DIRECTORY_GLOBS:
            for path in root.glob(f"{pattern}/*"):
                if match := SHARD_FILE_PATTERN.fullmatch(path.name):
                    stem = path.parent.relative_to(root) / match[1]
                    files_by_stem.setdefault(stem, []).append(path)
    for stem, files in sorted(files_by_stem.items()):
        base_path = results_directory / "cache" / stem
        lineage = _parse_lineage(read_json_sidecar(get_lineage_path(base_path)))
        yield CacheEntry(stem.parts[0], base_path, files, lineage)


def iter_target_entries(results_directory: Path, patterns: Iterable[str]) -> Iterator[TargetEntry]:
    """Yield each target under `results_directory` that matches a glob in `patterns`."""
    for path in sorted(path for pattern in patterns for path in results_directory.glob(pattern)):
        record_path = get_build_record_path(results_directory, path)
        if isinstance(record := read_json_sidecar(record_path), dict):
            yield TargetEntry(path, record_path, record)


def delete_result_files(
    results_directory: Path, paths: Iterable[Path], description: str, report: Callable[[str], None]
) -> None:
    """Delete `paths`, and the directories under `results_directory` that are then empty.

    `description` and `report` are passed to `delete_paths`.
    """
    deleted_paths = dict.fromkeys(paths)
    directories = {path.parent for path in deleted_paths}
    for directory in directories:
        if re.fullmatch("[0-9a-f]{12}", directory.name) and directory.is_dir():
            remaining_names = {
                path.name for path in directory.iterdir() if path not in deleted_paths
            }
            if remaining_names <= SETTINGS_DIRECTORY_FILES:
                deleted_paths |= dict.fromkeys(directory / name for name in remaining_names)
    delete_paths(deleted_paths, description, report)
    for directory in directories:
        with suppress(OSError):
            while results_directory in directory.parents:
                directory.rmdir()
                directory = directory.parent
