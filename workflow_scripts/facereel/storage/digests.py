"""File digests, cached by each file's size, times and inode, as in git's index.

Every Snakemake invocation runs this on every frame of a dataset, so paths are plain strings.
"""

import errno
import json
import marshal
import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64, xxh3_64_hexdigest

from facereel.errors import build_read_error
from facereel.storage.atomic import write_text

READ_CHUNK_BYTES = 2**18
# With coarse timestamps, a file younger than this could change again and keep its ctime.
MIN_FILE_AGE_NS = 2 * 10**9
# Disks read small files much faster with concurrent requests.
READER_THREAD_COUNT = 4
PROGRESS_DELAY_SECONDS = 1
TERMINAL_PROGRESS_INTERVAL_SECONDS = 0.2
LOG_PROGRESS_INTERVAL_SECONDS = 10
DANGLING_LINK_ERRNOS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class StatSignature(NamedTuple):
    """The metadata of a set of files. If it is unchanged, their content is taken as unchanged."""

    digest: str
    size: int
    max_ctime_ns: int
    non_regular_paths: list[str]
    """The paths without content: dangling symlinks, and anything else but regular files."""


class ContentDigest(NamedTuple):
    digest: str
    size: int
    file_digests: str = ""
    """The concatenated digests of the non-empty files."""

    @property
    def file_count(self) -> int:
        return len(self.file_digests) // len(hash_text(""))


def hash_text(text: str) -> str:
    """Return the 64-bit XXH3 hex digest of `text`, which may be an undecodable file name."""
    return xxh3_64_hexdigest(os.fsencode(text))


def compute_stat_signature(paths: Sequence[str]) -> StatSignature:
    """Return the signature of `paths`, without reading their content."""
    rows = []
    non_regular_paths = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            if error.errno not in DANGLING_LINK_ERRNOS or not os.path.islink(path):  # noqa: PTH114
                raise build_read_error(path, error) from None
            status = os.lstat(path)
        if stat.S_ISREG(status.st_mode):
            rows.append((status.st_size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino))
        else:
            non_regular_paths.append(path)
    # marshal serializes tuples fastest. Unlike later versions, 2 depends only on their values.
    digest = xxh3_64_hexdigest(marshal.dumps((list(paths), non_regular_paths, rows), 2))
    total_size = sum(row[0] for row in rows)
    max_ctime_ns = max((row[1] for row in rows), default=0)
    return StatSignature(digest, total_size, max_ctime_ns, non_regular_paths)


def hash_file(path: str | Path) -> str:
    """Return the 64-bit XXH3 hex digest of the file at `path`."""
    digest = xxh3_64()
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            while chunk := file.read(READ_CHUNK_BYTES):
                digest.update(chunk)
    except OSError as error:
        raise build_read_error(path, error) from None
    return digest.hexdigest()


class DigestCache:
    """A persistent map from stat signatures to digests.

    It stores no file or subject names, and deleting it only causes rehashing.
    """

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _entries(self) -> dict[str, list]:
        with suppress(OSError, ValueError):
            checksum, _, text = self._path.read_text(encoding="ascii").partition("\n")
            if checksum == hash_text(text):
                return dict(json.loads(text))
        return {}

    def hash_items[Item](
        self,
        items: Mapping[str, Item],
        compute_signature: Callable[[Item], StatSignature],
        hash_content: Callable[[Item, StatSignature], ContentDigest],
        *,
        evict_unlisted: bool = False,
    ) -> list[ContentDigest]:
        """Return the digest of each of `items`, which are given by cache key.

        `hash_content` is called only if the result of `compute_signature` differs from the cached
        one. With `evict_unlisted`, the entries of all other keys are deleted.
        """
        keys = list(map(hash_text, items))
        entries = self._entries
        cache_misses: dict[str, tuple[Item, StatSignature]] = {}
        ctime_cutoff_ns = time.time_ns() - MIN_FILE_AGE_NS
        for key, item in zip(keys, items.values(), strict=True):
            signature = compute_signature(item)
            if key not in entries or entries[key][0] != signature.digest:
                cache_misses[key] = item, signature
        evicted_keys = entries.keys() - keys if evict_unlisted else set()
        for key in evicted_keys:
            del entries[key]
        try:
            contents = _hash_concurrently(hash_content, list(cache_misses.values()))
            for (key, (_, signature)), content in zip(cache_misses.items(), contents, strict=True):
                is_reliable = signature.max_ctime_ns < ctime_cutoff_ns
                entries[key] = [signature.digest if is_reliable else "", *content]
        finally:
            if cache_misses or evicted_keys:
                self._save()
        return [ContentDigest(*entries[key][1:]) for key in keys]

    def hash_files(self, paths: Iterable[str | Path]) -> list[str]:
        """Return the digest of each of `paths`. It is empty for anything but a regular file."""

        def hash_content(path: str, signature: StatSignature) -> ContentDigest:
            digest = "" if signature.non_regular_paths else hash_file(path)
            return ContentDigest(digest, signature.size)

        path_strings = list(map(str, paths))
        items = {path: path for path in path_strings}
        contents = self.hash_items(items, lambda path: compute_stat_signature([path]), hash_content)
        content_by_path = dict(zip(items, contents, strict=True))
        return [content_by_path[path].digest for path in path_strings]

    def _save(self) -> None:
        text = json.dumps(self._entries)
        # Planning must also work on a read-only results directory.
        with suppress(OSError):
            write_text(self._path, f"{hash_text(text)}\n{text}")


def _hash_concurrently[Item](
    hash_content: Callable[[Item, StatSignature], ContentDigest],
    tasks: Sequence[tuple[Item, StatSignature]],
) -> Iterable[ContentDigest]:
    if not tasks:
        return
    from tqdm import tqdm

    interval = TERMINAL_PROGRESS_INTERVAL_SECONDS if os.isatty(2) else LOG_PROGRESS_INTERVAL_SECONDS
    progress_bar = tqdm(
        desc="Hashing new files",
        total=sum(signature.size for _, signature in tasks),
        unit="B",
        unit_scale=True,
        delay=PROGRESS_DELAY_SECONDS,
        mininterval=interval,
    )
    with progress_bar, ThreadPoolExecutor(READER_THREAD_COUNT) as pool:
        for content in pool.map(lambda task: hash_content(*task), tasks):
            progress_bar.update(content.size)
            yield content
