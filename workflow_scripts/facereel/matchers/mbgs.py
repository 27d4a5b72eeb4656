"""Matched background similarity (Wolf, Hassner and Maoz, CVPR 2011).

A video's SVM does not depend on the other video of a pair, and a linear function's mean over
frames is its value at the mean frame. So each video is fitted once, and a pair is two dot products.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from facereel.errors import InputError
from facereel.features.templates import Template
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays

SYMMETRIC = True


def fit(
    training: Sequence[Template], rng: np.random.Generator, *, pool_size: PositiveInt
) -> Arrays:
    """Return the background `pool`: up to `pool_size` random frames, evenly from `training`."""
    if len(training) == 0:
        raise InputError(
            "MBGS has no videos for its background. Give the dataset folds, or set `stills.root`."
        )
    videos = [training[i] for i in rng.permutation(len(training))[:pool_size].tolist()]
    frame_counts = [video.frame_count for video in videos]
    video_indices = np.repeat(np.arange(len(videos)), frame_counts)
    frame_indices = np.concatenate([np.arange(count) for count in frame_counts])
    round_robin_order = np.argsort(frame_indices, kind="stable")
    sample_counts = np.bincount(video_indices[round_robin_order[:pool_size]])
    samples = [
        video.get_augmented_features(rng.choice(video.frame_count, count, replace=False))[:, 0]
        for video, count in zip(videos, sample_counts, strict=True)
    ]
    return {"pool": np.concatenate(samples)}


def select_matched_background(
    frames: np.ndarray, pool: np.ndarray, background_size: int
) -> np.ndarray:
    """Return the sorted indices of the `background_size` rows of `pool` that match `frames`.

    Both arrays are floats, (row_count, dimension). Every frame's nearest row by L2 distance is
    selected, then every frame's second nearest, and so on until the set is full or the pool is
    exhausted. Within a neighbour rank, nearer rows come first, and ties go to the lower index.
    """
    distances = np.einsum("pd,pd->p", pool, pool) - 2 * (frames @ pool.T)
    distances += np.einsum("nd,nd->n", frames, frames)[:, None]
    nearest = np.argsort(distances, axis=1)[:, : background_size + 1]
    # A stable sort is several times as slow, and only ties need one.
    has_tie = (np.diff(np.take_along_axis(distances, nearest, 1)) == 0).any(axis=1)
    nearest[has_tie] = np.argsort(distances[has_tie], kind="stable")[:, : background_size + 1]
    nearest = nearest[:, :background_size]
    neighbour_ranks = np.indices(nearest.shape)[1].ravel()
    neighbour_distances = np.take_along_axis(distances, nearest, 1).ravel()
    pool_indices = nearest.ravel()
    candidates = pool_indices[np.lexsort((pool_indices, neighbour_distances, neighbour_ranks))]
    _, first_occurrences = np.unique(candidates, return_index=True)
    return np.sort(candidates[np.sort(first_occurrences)[:background_size]])


def background_svm(
    video: Template,
    model: Arrays,
    *,
    background_size: PositiveInt,
    cost: PositiveFloat,
    max_samples: PositiveInt,
) -> Arrays:
    """Train a linear SVM on `video` against its `background_size` matched rows of `model`'s pool.

    The SVM has C = `cost`, and uses at most `max_samples` evenly spaced frames. Return its
    `weights`, (dimension,), its `bias`, (1,), and the `mean` of all the frames, (dimension,).
    """
    from sklearn import config_context
    from sklearn.svm import SVC

    features = video["features"]
    frames = features[sample_even_indices(len(features), max_samples)].astype(np.float64)
    pool = model["pool"].astype(np.float64)
    background_indices = select_matched_background(frames, pool, background_size)
    samples = np.concatenate([frames, pool[background_indices]])
    # Centring does not change the SVM, but preserves precision in libsvm's float32 kernel cache.
    centre = samples.mean(axis=0)
    samples -= centre
    # One matrix product is far faster than libsvm's dot products.
    svm = SVC(kernel="precomputed", C=cost)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm.fit(samples @ samples.T, np.arange(len(samples)) < len(frames))
    weights = svm.dual_coef_[0] @ samples[svm.support_]
    return {
        "weights": weights,
        "bias": svm.intercept_ - weights @ centre,
        "mean": features.mean(axis=0, dtype=np.float64),
    }


STEPS = (background_svm,)


def vectors(video: Template) -> tuple[np.ndarray, np.ndarray]:
    """Return the probe and gallery vectors of `video`.

    For two videos, their dot product averages each one's mean decision value under the other's SVM.
    """
    svm = np.append(video["weights"], video["bias"])
    mean = np.append(video["mean"], 1)
    return np.append(svm, mean) / 2, np.append(mean, svm)
