"""A video's dictionary: one K-SVD dictionary per partition (Chen et al., equations 1 and 2)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from facereel.features.templates import Template
from facereel.matchers.video_dictionary.ksvd import learn_ksvd_dictionary
from facereel.matchers.video_dictionary.subspaces import compute_leading_directions
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays


def iter_partition_samples(template: Template, max_samples: int) -> Iterator[np.ndarray]:
    """Yield the augmented features of each partition of `template`, as float32 rows.

    Frames are sampled evenly to give at most `max_samples` rows, but at least one frame is used.
    """
    _, augmentation_count, dimension = template.get_augmented_features(slice(1)).shape
    max_frames = max(max_samples // augmentation_count, 1)
    labels = template["partitions"]
    for label in range(labels.max() + 1):
        frame_indices = np.flatnonzero(labels == label)
        frame_indices = frame_indices[sample_even_indices(len(frame_indices), max_frames)]
        samples = template.get_augmented_features(frame_indices).reshape(-1, dimension)
        yield samples.astype(np.float32, copy=False)


def video_dictionary(
    video: Template,
    rng: np.random.Generator,
    *,
    learner: Literal["ksvd", "svd"],
    atoms: PositiveInt,
    sparsity: PositiveInt,
    iterations: PositiveInt,
    max_samples: PositiveInt,
) -> Arrays:
    """Learn up to `atoms` atoms per partition of `video`, from at most `max_samples` samples each.

    If `learner` is "ksvd", equation 1 is solved with T0 = `sparsity` in `iterations` iterations.
    If it is "svd", the atoms are the leading singular vectors. Residuals need only `basis`, an
    orthonormal basis of the atoms' span. The atoms (equation 2) are `atom_coordinates @ basis`.
    """
    sub_dictionaries = [
        learn_ksvd_dictionary(
            samples, rng, atom_count=atoms, sparsity=sparsity, iteration_count=iterations
        )
        if learner == "ksvd"
        else compute_leading_directions(samples, atoms)
        for samples in iter_partition_samples(video, max_samples)
    ]
    dictionary = np.concatenate(sub_dictionaries)
    basis = compute_leading_directions(dictionary)
    atom_counts = [len(sub_dictionary) for sub_dictionary in sub_dictionaries]
    return {
        "basis": basis,
        "atom_coordinates": dictionary @ basis.T,
        "atom_partitions": np.repeat(np.arange(len(sub_dictionaries)), atom_counts),
    }
