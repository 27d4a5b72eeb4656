"""Deletion of completed outputs, which is always reported with its file count and size."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from facereel.storage.atomic import remove_path


def measure_size(path: Path) -> int:
    """Return the size in bytes of the file or directory tree at `path`. Links are not followed."""
    is_tree = path.is_dir() and not path.is_symlink()
    with suppress(FileNotFoundError):
        return sum(file.lstat().st_size for file in (path.rglob("*") if is_tree else [path]))
    return 0


def format_file_total(paths: list[Path]) -> str:
    """Return the number and total size of `paths`, such as "12 files, 3.4 MB"."""
    megabytes = sum(map(measure_size, paths)) / 1e6
    return f"{len(paths):,} {'file' if len(paths) == 1 else 'files'}, {megabytes:,.1f} MB"


def delete_paths(paths: Iterable[Path], description: str, report: Callable[[str], None]) -> None:
    """Delete `paths`, and pass `report` one sentence with their count, size and `description`."""
    if not (distinct_paths := list(dict.fromkeys(paths))):
        return
    total = format_file_total(distinct_paths)
    for path in distinct_paths:
        remove_path(path)
    report(f"Deleted {total}: {description}.")
