"""Precomputed embeddings: one .npy or .npz file per video, or rows of a single matrix."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from facereel.datasets.embedding_files import (
    EMBEDDING_SUFFIXES,
    check_finite,
    is_embedding,
    open_embeddings,
    read_embedding_rows,
)
from facereel.datasets.limits import exceeds_frame_limit
from facereel.datasets.listing import resolve_unicode_path
from facereel.datasets.model import Video
from facereel.errors import InputError

# The network that computed the embeddings was trained on external data.
OUTSIDE_DATA = True


def source_file(video: Video, *, root: str | None) -> Path:
    """Return the embedding file of `video` under `root`, or the video's path if `root` is None."""
    if root:
        stem = Path(root).expanduser() / video.id.lstrip("/")
        paths = [resolve_unicode_path(Path(f"{stem}{suffix}")) for suffix in EMBEDDING_SUFFIXES]
        existing_paths = [path for path in paths if path.exists()]
        if len(existing_paths) > 1:
            raise InputError(f"Both {existing_paths[0]} and {existing_paths[1]} exist. Remove one.")
        return (existing_paths or paths)[0]
    if not is_embedding(video.path):
        raise InputError(
            f"{video.path} is not a .npy file. Set `root` of the features `stored` to a directory "
            "with <person>/<video>.npy, or give the dataset `layout: embeddings`."
        )
    return Path(video.path)


def read(path: Path, rows: Sequence[int] | None = None) -> np.ndarray:
    """Return the `rows` of the file at `path`, or all of them: floats, (frame_count, dimension)."""
    return read_embedding_rows(path, rows)


def check_files(paths: Iterable[Path]) -> None:
    """Raise InputError unless all `paths` are readable, and their vectors have one dimension."""
    dimension_by_path = {}
    for path in dict.fromkeys(paths):
        array = open_embeddings(path)
        # A file that is longer than any video is a matrix, whose rows are checked when hashed.
        if exceeds_frame_limit(len(array)) or check_finite(path, array).any():
            dimension_by_path[path] = array.shape[1]
    file_counts = Counter(dimension_by_path.values())
    if len(file_counts) > 1:
        (expected, _), (actual, _) = file_counts.most_common(2)
        first_path_by_dimension = {size: path for path, size in reversed(dimension_by_path.items())}
        raise InputError(
            f"The vectors in {first_path_by_dimension[actual]} have {actual:,} values, but those "
            f"in {first_path_by_dimension[expected]} have {expected:,}. Compute them with one "
            "network, and save each file as (frames, values)."
        )
