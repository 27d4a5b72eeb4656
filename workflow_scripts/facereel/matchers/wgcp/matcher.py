"""WGCP (Turaga et al., 2011): wrapped Gaussians in the tangent space of a common pole."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256

import numpy as np
from pydantic import PositiveFloat

from facereel.features.templates import Template
from facereel.matchers.pm.video_subspaces import compute_subspace_products, subspace
from facereel.matchers.wgcp.grassmann import (
    compute_chordal_mean,
    compute_exp_map,
    compute_karcher_mean,
    compute_log_map,
    compute_principal_angles,
)
from facereel.storage.records import Arrays


def fingerprint(video: Template) -> Arrays:
    """Return the SHA-256 of the subspace of `video`, for an order-independent cache key."""
    return {"fingerprint": np.frombuffer(sha256(video["subspace"].tobytes()).digest(), np.uint8)}


STEPS = (subspace, fingerprint)
SYMMETRIC = True


def score(probe: Template, gallery: Sequence[Template]) -> np.ndarray:
    """Return minus the mean squared principal angle between `probe` and each `gallery` video.

    This is the rule of `rank` for a gallery of one video.
    """
    products, ranks = compute_subspace_products(probe, gallery)
    angles = compute_principal_angles(np.linalg.eigvalsh(products.mT @ products))[:, ::-1]
    rank_mask = np.arange(angles.shape[1]) < ranks[:, None]
    return -np.square(angles * rank_mask).sum(axis=1) / ranks


@dataclass(frozen=True)
class _VideoSet:
    """Videos that are hashed and compared by their sorted fingerprints."""

    fingerprints: tuple[bytes, ...]
    videos: Sequence[Template] = field(compare=False)


@lru_cache(maxsize=8)
def _compute_set_mean(video_set: _VideoSet, tolerance: float) -> np.ndarray:
    points = np.array([video["subspace"] for video in video_set.videos])
    return compute_karcher_mean(points, compute_chordal_mean(points), tolerance)[0]


def _estimate_gallery_mean(
    probe: Template, gallery: Sequence[Template], tolerance: float
) -> np.ndarray:
    """Return an initial estimate of the Karcher mean of `gallery`.

    The mean of `gallery` and `probe` together is the same for every leave-one-out probe, and so is
    cached. A first-order step then removes the contribution of `probe`.
    """
    videos = sorted([probe, *gallery], key=lambda video: video["fingerprint"].tobytes())
    fingerprints = tuple(video["fingerprint"].tobytes() for video in videos)
    joint_mean = _compute_set_mean(_VideoSet(fingerprints, videos), tolerance / 2)
    (probe_tangent,) = compute_log_map(joint_mean, probe["subspace"][None])
    return compute_exp_map(joint_mean, -probe_tangent / len(gallery))


def rank(
    probe: Template,
    gallery: Sequence[Template],
    people: np.ndarray,
    scores: np.ndarray,
    *,
    tolerance: PositiveFloat,
) -> np.ndarray:
    """Return minus the squared distance from `probe` to each `gallery` video's subject mean.

    `people` has each video's subject. Distances are in the tangent space at the gallery's Karcher
    mean, computed to `tolerance` radians. They order subjects by likelihood under one isotropic
    covariance. The mean of n videos adds variance / n to the expected distance. That is subtracted,
    or subjects with many videos would always rank first. `scores` is unused.
    """
    points = np.array([video["subspace"] for video in gallery])
    initial_pole = _estimate_gallery_mean(probe, gallery, tolerance)
    pole, tangents = compute_karcher_mean(points, initial_pole, tolerance)
    tangents -= compute_log_map(pole, probe["subspace"][None])
    offsets = tangents.reshape(len(gallery), -1)
    _, subject_indices, video_counts = np.unique(people, return_inverse=True, return_counts=True)
    sums = np.zeros((len(video_counts), offsets.shape[1]), offsets.dtype)
    for subject_index, offset in zip(subject_indices, offsets, strict=True):
        sums[subject_index] += offset
    distances = np.vecdot(sums, sums) / video_counts**2
    scatter = np.vecdot(offsets, offsets).sum(dtype=np.float64) - video_counts @ distances
    variance = scatter / max(len(gallery) - len(video_counts), 1)
    return (variance / video_counts - distances)[subject_indices]
