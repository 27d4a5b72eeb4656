"""Build records: the key and checksums of a target's last build.

A target's path does not change with its settings, so only this record shows whether it is current.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from facereel.storage.atomic import write_json
from facereel.storage.digests import DigestCache, hash_file, hash_text

BUILD_RECORD_DIRECTORY = ".made_from"


def get_build_record_path(results_directory: Path, target_path: Path) -> Path:
    """Return the path of the build record of `target_path`, under `results_directory`."""
    relative_path = target_path.relative_to(results_directory)
    return results_directory / BUILD_RECORD_DIRECTORY / f"{relative_path}.json"


def read_json_sidecar(path: Path) -> Any:
    """Return the parsed JSON file at `path`, or None if it is absent or corrupt."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())
    return None


class BuildRecord(NamedTuple):
    path: Path
    key: str
    """A hash of the job's code, its spec, and the names of its cached inputs."""
    input_paths: list[Path]
    """Only the inputs that are targets themselves, whose paths do not identify their content."""
    output_paths: list[Path]
    lineage: list[Any]
    """The source shards whose faces the outputs contain, if any."""
    subject_hashes: Mapping[str, list[str]]
    """By source name, the hashed subjects whose face data a saved model holds."""

    def is_current(self, digest_cache: DigestCache) -> bool:
        """Return whether the stored record has this key, and the files on disk match its digests.

        `digest_cache` hashes the inputs, and the outputs that are not directories.
        """
        record = read_json_sidecar(self.path)
        if not isinstance(record, dict) or record.get("key") != self.key:
            return False
        directories, output_files = self.partition_output_paths()
        files = [*self.input_paths, *output_files]
        if not all(file.is_file() for file in files):
            return False
        listings = list(map(_DirectoryListing, directories))
        digests = [*digest_cache.hash_files(files), *(listing.digest for listing in listings)]
        if record.get("digests") != digests:
            return False
        return not any(self._has_edited_member(listing, record) for listing in listings)

    def _has_edited_member(self, listing: _DirectoryListing, record: dict[str, Any]) -> bool:
        """Only the files that changed since `record` was written are read."""
        written_digests = set(record.get("member_digests", "").split())
        record_mtime_ns = self.path.stat().st_mtime_ns
        return any(
            ctime_ns >= record_mtime_ns and hash_file(file) not in written_digests
            for file, ctime_ns in zip(listing.files, listing.ctimes_ns, strict=True)
        )

    def partition_output_paths(self) -> tuple[list[Path], list[Path]]:
        """Return the output directories, and the other outputs."""
        directories = list(filter(Path.is_dir, self.output_paths))
        return directories, list(filterfalse(Path.is_dir, self.output_paths))


class _DirectoryListing:
    """The non-hidden files of a directory tree, from a single walk.

    There may be a million, so `digest` covers only their names and sizes.
    """

    def __init__(self, directory: Path) -> None:
        self.files = sorted(path for path in directory.rglob("[!.]*") if path.is_file())
        self.ctimes_ns: list[int] = []
        names_and_sizes = []
        for file in self.files:
            status = file.stat()
            self.ctimes_ns.append(status.st_ctime_ns)
            names_and_sizes.append((str(file.relative_to(directory)), status.st_size))
        self.digest = hash_text(repr(names_and_sizes))


@contextmanager
def record_build(build_record: BuildRecord | None) -> Iterator[None]:
    """Write `build_record`, unless it is None, after the block has written its outputs."""
    if build_record is None:
        yield
        return
    input_digests = list(map(hash_file, build_record.input_paths))
    yield
    directories, files = build_record.partition_output_paths()
    listing_digests = [_DirectoryListing(directory).digest for directory in directories]
    member_files = (file for directory in directories for file in _list_files(directory))
    record = {
        "key": build_record.key,
        "digests": [*input_digests, *map(hash_file, files), *listing_digests],
        # The purge also reads this key in the records of earlier releases.
        "origins": build_record.lineage,
        "subject_hashes": build_record.subject_hashes,
        "member_digests": " ".join(map(hash_file, member_files)),
    }
    write_json(build_record.path, record)


def _list_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())


def partition_by_modification(output_path: Path, record: Any) -> tuple[list[Path], list[Path]]:
    """Split the files at `output_path`, a file or directory, by whether a job wrote their content.

    `record` is the target's parsed build record, or None. Return the files that are unchanged
    since the job wrote them, and then those that a user added or edited.
    """
    record = record if isinstance(record, dict) else {}
    written_digests = {*record.get("digests", ()), *record.get("member_digests", "").split()}
    if output_path.is_symlink() or not output_path.exists():
        return [], []
    files = _list_files(output_path) if output_path.is_dir() else [output_path]
    # A record of a version 2 cache has no member digests, only that of the directory's listing.
    matches_listing = (
        output_path.is_dir()
        and "member_digests" not in record
        and _DirectoryListing(output_path).digest in written_digests
    )
    unchanged_files: list[Path] = []
    modified_files: list[Path] = []
    for file in files:
        # Snakemake adds its timestamp file to a directory after the job has ended.
        is_unchanged = file.name == ".snakemake_timestamp" or (
            not file.is_symlink() and (matches_listing or hash_file(file) in written_digests)
        )
        (unchanged_files if is_unchanged else modified_files).append(file)
    return unchanged_files, modified_files
