"""KSRV (Chen, Patel, Shekhar, Chellappa and Phillips, FG 2013): kernel joint sparse coding."""

from collections.abc import Sequence

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from facereel.features.templates import Template
from facereel.matchers.ksrv.joint_coding import (
    compute_class_residuals,
    compute_gaussian_kernel,
    solve_joint_sparse_codes,
)
from facereel.matchers.video_dictionary.partition_step import partitions
from facereel.matchers.voting import count_votes
from facereel.numerics.normalization import normalize_l2
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays

VIDEOS_PER_BATCH = 64
# Added to the diagonal of the kernel matrix, so that duplicate frames leave it invertible.
KERNEL_RIDGE = 1e-3


def sub_dictionaries(video: Template, *, atoms: PositiveInt, width: PositiveFloat) -> Arrays:
    """Return up to `atoms` evenly spaced, L2-normalised frames of each partition of `video`.

    `whitening` is the inverse Cholesky factor of their Gaussian kernel matrix, of that `width`.
    """
    labels = video["partitions"]
    indices_by_partition = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    frame_indices = np.concatenate(
        [indices[sample_even_indices(len(indices), atoms)] for indices in indices_by_partition]
    )
    rows = normalize_l2(video["features"][frame_indices].astype(np.float64))
    gram = compute_gaussian_kernel(rows, rows, width) + KERNEL_RIDGE * np.eye(len(rows))
    return {
        "atoms": rows.astype(np.float32),
        "atom_partitions": labels[frame_indices],
        "whitening": np.linalg.inv(np.linalg.cholesky(gram)).astype(np.float32),
    }


STEPS = (partitions, sub_dictionaries)


def _compute_partition_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Average the columns of `values`, (n, sample_count), by `labels`: (partition_count, n)."""
    return np.stack([values[:, labels == label].mean(axis=1) for label in np.unique(labels)])


def score(probe: Template, gallery: Sequence[Template], *, width: PositiveFloat) -> np.ndarray:
    """Return minus the residual of `probe` on the span of each `gallery` video's atoms.

    It is the mean squared residual of the probe's best partition, in the feature space of a
    Gaussian kernel of `width`.
    """
    atom_counts = np.array([len(video["whitening"]) for video in gallery])
    residuals = np.empty((len(gallery), len(probe["atoms"])))
    for atom_count in np.unique(atom_counts):
        # Only videos with equal numbers of atoms can be stacked.
        indices = np.flatnonzero(atom_counts == atom_count)
        for batch in np.split(indices, range(VIDEOS_PER_BATCH, len(indices), VIDEOS_PER_BATCH)):
            videos = [gallery[i] for i in batch.tolist()]
            atoms = np.array([video["atoms"] for video in videos])
            whitening = np.array([video["whitening"] for video in videos])
            projections = whitening @ compute_gaussian_kernel(atoms, probe["atoms"], width)
            residuals[batch] = 1 - np.square(projections).sum(axis=1)
    return -_compute_partition_means(residuals, probe["atom_partitions"]).min(axis=0)


def rank(
    probe: Template,
    gallery: Sequence[Template],
    people: np.ndarray,
    scores: np.ndarray,
    *,
    width: PositiveFloat,
    penalty: PositiveFloat,
    tolerance: PositiveFloat,
    shortlist: PositiveInt | None,
) -> np.ndarray:
    """Return a ranking score for each `gallery` video, where higher is a better match.

    Each partition of `probe` is coded over the `shortlist` videos with the highest `scores`, and
    votes for the subject in `people` with the minimum residual. Summed residuals break ties. Videos
    that tie for the last position of the shortlist are all included, and the rest follow in order
    of `scores`. `width` is the kernel's; `penalty` and `tolerance` are those of the solver.
    """
    best_first = np.argsort(-scores, kind="stable")
    min_score = scores[best_first[:shortlist][-1]]
    shortlisted = best_first[scores[best_first] >= min_score]
    _, subject_indices = np.unique(people[shortlisted], return_inverse=True)
    atoms_by_video = [gallery[i]["atoms"] for i in shortlisted]
    atoms = np.concatenate(atoms_by_video)
    atom_subjects = np.repeat(subject_indices, list(map(len, atoms_by_video)))
    partition_labels = probe["atom_partitions"]

    gram = compute_gaussian_kernel(atoms, atoms, width)
    cross_gram = compute_gaussian_kernel(atoms, probe["atoms"], width)
    codes = solve_joint_sparse_codes(gram, cross_gram, partition_labels, penalty, tolerance)
    residuals = compute_class_residuals(gram, cross_gram, codes, atom_subjects)
    votes = count_votes(-_compute_partition_means(residuals, partition_labels))

    # These are negative, so videos outside the shortlist rank below any number of votes.
    ranking_scores = np.unique(scores, return_inverse=True)[1] / len(scores) - 1
    ranking_scores[shortlisted] = votes[subject_indices]
    return ranking_scores
