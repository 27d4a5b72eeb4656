"""A video as a linear subspace, and the principal angles between two of them."""

from collections.abc import Sequence

import numpy as np
from pydantic import PositiveInt

from facereel.features.templates import Template
from facereel.matchers.video_dictionary.subspaces import RANK_TOLERANCE, compute_leading_directions
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays

VIDEOS_PER_BATCH = 64


def subspace(video: Template, *, dimensions: PositiveInt) -> Arrays:
    """Return an orthonormal basis of `video`, float32 (`dimensions`, feature_count), and its rank.

    Subspace distances depend on rank, so if the frames span too few directions, their augmentations
    supply more. Rows beyond the rank are zero.
    """
    basis = compute_leading_directions(video["features"], dimensions)
    if 0 < len(basis) < dimensions:
        frame_indices = sample_even_indices(video.frame_count, dimensions)
        augmented = video.get_augmented_features(frame_indices).astype(np.float64)
        augmented = augmented.reshape(-1, basis.shape[1])
        residuals = augmented - augmented @ basis.T @ basis
        extra_directions = compute_leading_directions(residuals, dimensions - len(basis))
        singular_values = np.linalg.norm(residuals @ extra_directions.T, axis=0)
        is_significant = singular_values > RANK_TOLERANCE * np.linalg.norm(augmented)
        basis = np.concatenate([basis, extra_directions[is_significant]])
    padded = np.pad(basis, ((0, dimensions - len(basis)), (0, 0)))
    return {"subspace": padded, "subspace_rank": np.array(len(basis))}


def compute_subspace_products(
    probe: Template, gallery: Sequence[Template]
) -> tuple[np.ndarray, np.ndarray]:
    """Return U V' for each basis U of `gallery` and V of `probe`, and each pair's angle count.

    The shapes are (gallery_count, dimensions, dimensions) and (gallery_count,). Both bases are
    truncated to the lower rank, or a larger subspace would be nearer to everything. An empty
    subspace has one angle, a right angle, with any other.
    """
    probe_basis = probe["subspace"]
    products = np.empty((len(gallery), len(probe_basis), len(probe_basis)))
    for start in range(0, len(gallery), VIDEOS_PER_BATCH):
        batch = slice(start, start + VIDEOS_PER_BATCH)
        gallery_bases = np.array([video["subspace"] for video in gallery[batch]])
        products[batch] = gallery_bases @ probe_basis.T
    ranks = np.minimum([int(video["subspace_rank"]) for video in gallery], probe["subspace_rank"])
    rank_mask = np.arange(len(probe_basis)) < ranks[:, None]
    return products * rank_mask[:, None] * rank_mask[:, :, None], np.maximum(ranks, 1)
