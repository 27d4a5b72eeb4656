"""The `embeddings` layout: precomputed vectors, as `<subject>/<video>.npy` or `.npz`."""

from pathlib import Path

from facereel.datasets.embedding_files import is_embedding
from facereel.datasets.listing import describe_excluded_paths, is_metadata_file, walk_files
from facereel.datasets.model import UNLABELLED_ID_PREFIX, Dataset, Video, get_subject
from facereel.datasets.root_detection import reject_wrapper_directory
from facereel.errors import EmptySourceError, InputError

EMBEDDINGS_LAYOUT_HINT = (
    "Save each video's vectors, (frames, values), as <root>/<subject>/<video>.npy, or correct "
    "the path in the config. For one matrix of all videos, give the dataset a `manifest` with the "
    "columns path, subject and row."
)


def list_embedding_files(root: Path, *, is_labelled: bool = True) -> Dataset:
    """List the embedding files at any depth under `root`, without opening them.

    If `is_labelled`, each top-level directory names a subject.
    """
    if not root.is_dir():
        raise InputError(
            f"The embeddings were not found: {root} is not a directory. {EMBEDDINGS_LAYOUT_HINT}"
        )
    id_prefix = "" if is_labelled else UNLABELLED_ID_PREFIX
    videos = []
    excluded_paths = []
    for path in walk_files(root):
        if is_embedding(path) and ("/" in path or not is_labelled):
            video_id = id_prefix + path.rpartition(".")[0]
            videos.append(Video(video_id, get_subject(video_id), f"{root}/{path}"))
        elif not is_metadata_file(path):
            excluded_paths.append(path)
    notes = describe_excluded_paths("Files other than a subject's .npy or .npz", excluded_paths)
    if not videos:
        raise EmptySourceError(
            " ".join([f"{root} holds no embeddings.", *map(str, notes), EMBEDDINGS_LAYOUT_HINT])
        )
    if is_labelled:
        reject_wrapper_directory(root, [video.id for video in videos])
    return Dataset(tuple(sorted(videos, key=lambda video: video.id)), notes=tuple(notes))
