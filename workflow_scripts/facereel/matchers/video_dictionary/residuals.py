"""Reconstruction errors of probe frames on gallery dictionaries (Chen et al., equations 3-5)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from facereel.features.templates import Template
from facereel.numerics.normalization import normalize_l2

# Large enough for efficient matrix products, and small enough to stay in the CPU cache.
FRAMES_PER_BATCH = 128
VIDEOS_PER_BATCH = 16


def compute_explained_energy(samples: np.ndarray, bases: Sequence[np.ndarray]) -> np.ndarray:
    """Return the squared norm of the projection of each of `samples` on each of `bases`.

    A basis has orthonormal rows. The shape is (sample_count, basis_count).
    """
    projections = np.concatenate(bases) @ samples.T
    blocks = np.split(projections, np.cumsum([len(basis) for basis in bases[:-1]], dtype=int))
    return np.stack([np.einsum("ij,ij->j", block, block) for block in blocks], axis=1)


def compute_frame_residuals(probe: Template, gallery: Sequence[Template]) -> np.ndarray:
    """Return ||q - D D^+ q|| (equation 3) for each frame q of `probe` and each D of `gallery`.

    Each is the minimum over the frame's augmentations. The shape is (frame_count, gallery_count).
    """
    squared_residuals = np.empty((probe.frame_count, len(gallery)), np.float32)
    for first_frame in range(0, probe.frame_count, FRAMES_PER_BATCH):
        frames = slice(first_frame, first_frame + FRAMES_PER_BATCH)
        augmented = probe.get_augmented_features(frames).astype(np.float32, copy=False)
        samples = augmented.reshape(-1, augmented.shape[2])
        energies = np.einsum("ij,ij->i", samples, samples)[:, None]
        for first_video in range(0, len(gallery), VIDEOS_PER_BATCH):
            videos = slice(first_video, first_video + VIDEOS_PER_BATCH)
            bases = [video["basis"] for video in gallery[videos]]
            errors = energies - compute_explained_energy(samples, bases)
            squared_residuals[frames, videos] = errors.reshape(*augmented.shape[:2], -1).min(axis=1)
    return np.sqrt(np.maximum(squared_residuals, 0))


def compute_mean_residual(probe: Template, gallery_template: Template) -> float:
    """Return the distance from the mean direction of `probe` to a half of a dictionary's span.

    That is the half-space which contains the mean of `gallery_template`. For centred features the
    whole span would also reconstruct the negative of a face.
    """
    basis = gallery_template["basis"]
    query = _compute_mean_direction(probe["features"]) @ basis.T
    normal = _compute_mean_direction(gallery_template["features"] @ basis.T)
    return float(np.sqrt(max(1 - query @ query + min(query @ normal, 0) ** 2, 0)))


def _compute_mean_direction(rows: np.ndarray) -> np.ndarray:
    return normalize_l2(rows.mean(axis=0, dtype=np.float64))


def score(
    probe: Template, gallery: Sequence[Template], *, pooling: Literal["least", "mean"]
) -> np.ndarray:
    """Return minus the residuals of `probe` on each `gallery` dictionary.

    If `pooling` is "least", as in the paper, there is one row per frame: frames vote in
    identification (equation 4), and the minimum residual verifies (equation 5). If it is "mean",
    each gallery video has the single score of `compute_mean_residual`.
    """
    if pooling == "mean":
        return -np.array([compute_mean_residual(probe, video) for video in gallery])
    return -compute_frame_residuals(probe, gallery)
