"""Select the readers of a dataset's layout from its config entry."""

from dataclasses import replace
from pathlib import Path

from facereel.config.schema import (
    EmbeddingsConfig,
    LfwConfig,
    ManifestConfig,
    StoredDatasetConfig,
    YtfConfig,
)
from facereel.datasets.box_annotations import add_annotated_boxes
from facereel.datasets.embeddings import list_embedding_files
from facereel.datasets.folders import list_labelled_videos, list_unlabelled_videos
from facereel.datasets.lfw import add_lfw_pairs, list_lfw
from facereel.datasets.manifest import read_manifest
from facereel.datasets.model import Dataset, Note
from facereel.datasets.recordings import find_recordings
from facereel.datasets.ytf import find_ytf_pairs, list_ytf
from facereel.datasets.ytf_pairs import add_pairs_from_file
from facereel.errors import InputError
from facereel.protocols.fold_generation import generate_fold_pairs

LICENCE_HINT_BY_DATASET = {
    "mbgc": "Ask NIST for a licence to the Multiple Biometric Grand Challenge's version 1 videos.",
    "focs": "Ask NIST for a licence to the Face and Ocular Challenge Series' UT Dallas videos.",
}


def list_dataset(name: str, entry: StoredDatasetConfig) -> Dataset:
    """List the videos of the dataset `name`, which `entry` configures, without pairs."""
    root = Path(entry.root).expanduser()
    if name in LICENCE_HINT_BY_DATASET and not root.exists():
        raise InputError(
            f"{root} does not exist. {LICENCE_HINT_BY_DATASET[name]} Put its videos there, or set "
            f"datasets.{name}.root; docs/datasets.md describes the manifest that lists them."
        )
    if isinstance(entry, YtfConfig):
        return list_ytf(root, images=entry.images, boxes=bool(entry.boxes))
    if isinstance(entry, LfwConfig):
        return list_lfw(root)
    has_embeddings = isinstance(entry, EmbeddingsConfig)
    if isinstance(entry, ManifestConfig | EmbeddingsConfig) and entry.manifest:
        column_filters = {
            column: [values] if isinstance(values, str) else values
            for column, values in entry.where.items()
        }
        manifest = Path(entry.manifest).expanduser()
        return read_manifest(root, manifest, where=column_filters, has_embeddings=has_embeddings)
    if has_embeddings:
        return list_embedding_files(root)
    return list_labelled_videos(root, photographs=entry.photographs)


def list_probes(root: Path, entry: StoredDatasetConfig) -> Dataset:
    """List the unlabelled videos under `root`, in the form of the dataset that `entry` sets."""
    if isinstance(entry, EmbeddingsConfig):
        return list_embedding_files(root, is_labelled=False)
    return list_unlabelled_videos(root, photographs=entry.photographs)


def annotate_dataset(dataset: Dataset, *, entry: StoredDatasetConfig, seed: int) -> Dataset:
    """Return `dataset` with the pairs, boxes and folds of `entry`. `seed` seeds generated folds."""
    root = Path(entry.root).expanduser()
    pairs_path = Path(entry.pairs).expanduser() if entry.pairs else None
    if isinstance(entry, YtfConfig):
        pairs_path = pairs_path or find_ytf_pairs(root)
    if isinstance(entry, LfwConfig):
        dataset = add_lfw_pairs(dataset, root, pairs_path)
    elif pairs_path:
        dataset = add_pairs_from_file(dataset, pairs_path)
    if isinstance(entry.boxes, str):
        dataset = add_annotated_boxes(dataset, Path(entry.boxes).expanduser())
    if not (entry.compare_within_recordings or isinstance(entry, YtfConfig | LfwConfig)):
        dataset = replace(dataset, recording_by_video=find_recordings(dataset))
    if not entry.folds:
        return dataset
    generated_pairs = generate_fold_pairs(
        dataset.videos,
        fold_count=entry.folds,
        seed=seed,
        recording_by_video=dataset.recording_by_video,
    )
    notes = (*dataset.notes, Note(f"The folds were drawn with seed {seed}"))
    return replace(
        dataset, pairs=generated_pairs, is_official=False, has_generated_pairs=True, notes=notes
    )
