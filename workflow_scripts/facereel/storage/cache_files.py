"""Names, checksums and atomic writes of cached files: `<settings hash>/<shard>.<content key>`."""

import logging
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from facereel.errors import InputError
from facereel.storage.atomic import write_atomically, write_json, write_text
from facereel.storage.deletion import delete_paths
from facereel.storage.digests import hash_file, hash_text

# A shard's output or sidecar. A leading dot marks a temporary file that a killed job left.
SHARD_FILE_PATTERN = re.compile(r"\.?(\d+of\d+\.[0-9a-f]{12})(\..*)?")


def build_corruption_error(path: str | Path, cause: object) -> InputError:
    """Return the error for a corrupt cached `path`, with its `cause` and a command to delete it."""
    command = "rm -r" if Path(path).is_dir() else "rm"
    return InputError(
        f"The cached file {path} is corrupt ({cause}). "
        f"Run `{command} {shlex.quote(str(path))}`, then the same command again."
    )


def _parse_content_key(path: Path) -> str:
    return path.name.partition(".")[2].partition(".")[0]


def get_lineage_path(path: str | Path) -> Path:
    """Return the sidecar that lists the source shards from which the cached file `path` derives."""
    shard, key, *_ = Path(path).name.split(".")
    return Path(path).with_name(f"{shard}.{key}.json")


def _compute_checksum(path: Path) -> str:
    if not path.is_dir():
        return hash_file(path)
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
    return hash_text(" ".join(map(hash_file, files)))


def _get_checksum_path(path: Path) -> Path:
    return path / ".digest" if path.is_dir() else path.with_suffix(".digest")


def write_checksum(temporary_path: Path, final_path: Path) -> None:
    """Write the checksum sidecar of `temporary_path`, before it is renamed to `final_path`.

    This is for a directory, or a file whose format has no checksum.
    """
    # A directory contains its sidecar, so the two are renamed together.
    checksum_path = _get_checksum_path(temporary_path if temporary_path.is_dir() else final_path)
    write_text(checksum_path, _compute_checksum(temporary_path))


def verify_checksum(path: Path) -> Path:
    """Return `path` if its content matches its checksum sidecar, and otherwise raise InputError."""
    checksum = _compute_checksum(path)
    # Any other OSError is a system error, and no reason to delete the file.
    with suppress(FileNotFoundError):
        if _get_checksum_path(path).read_bytes() == checksum.encode():
            return path
    raise build_corruption_error(path, "checksum mismatch")


@contextmanager
def write_cache_entry(path: str | Path, provenance: Mapping[str, Any]) -> Iterator[Path]:
    """Yield a temporary path that atomically becomes the cached file `path`.

    Then write `provenance` to settings.json beside it, and delete the shard's superseded files.
    """
    path = Path(path)
    with write_atomically(path) as temporary_path:
        yield temporary_path
    write_json(path.with_name("settings.json"), provenance)
    shard = path.name.partition(".")[0]
    # Other files of this shard and these settings are from older data or code, or a killed job.
    superseded = [
        sibling
        for sibling in (*path.parent.glob(f"{shard}.*"), *path.parent.glob(f".{shard}.*"))
        if SHARD_FILE_PATTERN.fullmatch(sibling.name)
        and not sibling.name.startswith(f"{shard}.{_parse_content_key(path)}")
    ]
    delete_paths(superseded, f"earlier versions of {path}", logging.getLogger("facereel").info)
