"""Hash the content of a video: its files' names and bytes, and its lines of a box file."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

from facereel.datasets.embedding_files import is_embedding, read_embedding_rows
from facereel.datasets.limits import MAX_VIDEOS_PER_SHARED_IMAGE
from facereel.datasets.listing import is_single_file, list_image_names
from facereel.datasets.model import Video
from facereel.datasets.ytf_boxes import read_ytf_box_lines
from facereel.errors import InputError
from facereel.storage.digests import (
    ContentDigest,
    StatSignature,
    compute_stat_signature,
    hash_file,
    hash_text,
)

EMPTY_FILE_DIGEST = hash_text("")


def _list_file_paths(video: Video) -> list[str]:
    if is_single_file(video):
        return [video.path]
    return [f"{video.path}/{name}" for name in list_image_names(video)]


def compute_video_stat_signature(video: Video) -> StatSignature:
    """Return the stat signature of the files of `video`. Its size excludes any box file."""
    media_signature = compute_stat_signature(_list_file_paths(video))
    if video.box_file is None:
        return media_signature
    box_signature = compute_stat_signature([video.box_file])
    return media_signature._replace(
        digest=media_signature.digest + box_signature.digest,
        max_ctime_ns=max(media_signature.max_ctime_ns, box_signature.max_ctime_ns),
    )


def _hash_embeddings(video: Video, file_size: int) -> ContentDigest:
    """Hash each non-zero row as one file, so that a duplicate matches in any format or dtype."""
    vectors = read_embedding_rows(Path(video.path), video.row_indices)
    row_digests = "".join(map(xxh3_64_hexdigest, vectors[vectors.any(axis=1)].astype(np.float32)))
    size = vectors.nbytes if video.row_indices else file_size
    return ContentDigest(hash_text(row_digests), size, row_digests)


def hash_video_content(video: Video, stat_signature: StatSignature) -> ContentDigest:
    """Return the content digest of `video`, whose current signature is `stat_signature`.

    It does not depend on the dataset's location, or on other videos' lines of a box file.
    """
    if is_embedding(video.path) and is_single_file(video) and not stat_signature.non_regular_paths:
        return _hash_embeddings(video, stat_signature.size)
    missing_paths = set(stat_signature.non_regular_paths)
    digest_by_name = {
        path.removeprefix(video.path): "" if path in missing_paths else hash_file(path)
        for path in _list_file_paths(video)
    }
    box_lines = ""
    if video.box_file is not None:
        box_lines = os.fsdecode(read_ytf_box_lines(Path(video.box_file), video.id))
    file_digests = digest_by_name.values()
    video_digest = hash_text("\0".join([*digest_by_name, *file_digests, box_lines]))
    nonempty_digests = "".join(digest for digest in file_digests if digest != EMPTY_FILE_DIGEST)
    return ContentDigest(video_digest, stat_signature.size, nonempty_digests)


@contextmanager
def verify_video_unchanged(video: Video, expected_digest: str | None) -> Iterator[Video]:
    """Yield `video` with its missing paths, and raise if its files change before the block ends.

    Also raise at once if its content differs from `expected_digest`, unless that is None.
    """
    signature = compute_video_stat_signature(video)
    if expected_digest is None or hash_video_content(video, signature).digest == expected_digest:
        yield replace(video, missing_paths=tuple(signature.non_regular_paths))
        if compute_video_stat_signature(video) == signature:
            return
    raise InputError(
        f"{video.path} changed during the run. Run the same command again once nothing writes to "
        "it. If this repeats, `touch` its files, so that they are hashed again."
    )


def parse_file_digests(content: ContentDigest) -> np.ndarray:
    """Return the digest of each file or embedding in `content`, as uint64."""
    return np.frombuffer(bytes.fromhex(content.file_digests), np.uint64)


def find_stills_with_shared_files(
    still_contents: Mapping[str, ContentDigest], evaluation_contents: Iterable[ContentDigest]
) -> list[str]:
    """Return the ids in `still_contents` that have a file equal to one in `evaluation_contents`.

    File names are ignored, and so is a file in more than MAX_VIDEOS_PER_SHARED_IMAGE videos.
    """
    still_digests = np.unique(
        np.concatenate([np.empty(0, np.uint64), *map(parse_file_digests, still_contents.values())])
    )
    if not len(still_digests):
        return []
    video_counts: Counter[int] = Counter()
    for digests in map(parse_file_digests, evaluation_contents):
        is_still = still_digests.take(still_digests.searchsorted(digests), mode="clip") == digests
        video_counts.update(set(digests[is_still].tolist()))
    shared_digests = {
        digest for digest, count in video_counts.items() if count <= MAX_VIDEOS_PER_SHARED_IMAGE
    }
    return [
        video_id
        for video_id, content in still_contents.items()
        if not shared_digests.isdisjoint(parse_file_digests(content).tolist())
    ]
