"""SANP (Hu, Mian and Owens, CVPR 2011): sparse approximated nearest points of affine hulls."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from facereel.features.templates import Template
from facereel.matchers.sanp.nearest_points import compute_nearest_points_cost
from facereel.matchers.video_dictionary.subspaces import compute_leading_directions
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays

PositiveFraction = Annotated[float, Field(gt=0, le=1)]


def affine_hull(video: Template, *, frames: PositiveInt, variance: PositiveFraction) -> Arrays:
    """Return the affine hull of up to `frames` evenly spaced frames of `video`.

    The rows of `hull` are the `hull_rank` directions that explain the fraction `variance`, then the
    frames, then their mean. `hull_gram` is the Gram matrix of those rows.
    """
    samples = video["features"][sample_even_indices(video.frame_count, frames)].astype(np.float32)
    mean = samples.mean(axis=0, dtype=np.float64)
    directions = compute_leading_directions(samples - mean)
    energies = np.square((samples - mean) @ directions.T).sum(axis=0)
    directions = directions[energies.cumsum() - energies < variance * energies.sum()]
    rows = np.vstack([directions, samples, mean], dtype=np.float32)
    rows_float64 = rows.astype(np.float64)
    gram = rows_float64 @ rows_float64.T
    return {"hull": rows, "hull_gram": gram, "hull_rank": np.array(len(directions))}


STEPS = (affine_hull,)
SYMMETRIC = True


def score(
    probe: Template,
    gallery: Sequence[Template],
    *,
    coupling: PositiveFloat,
    sparsity: PositiveFraction,
    tolerance: PositiveFloat,
) -> np.ndarray:
    """Return minus the SANP distance from `probe` to each `gallery` video.

    It is `compute_nearest_points_cost`, with `coupling`, `sparsity` and `tolerance`, multiplied by
    the sum of the two hulls' ranks, or by 1 if that is 0.
    """
    probe_rows = probe["hull"].astype(np.float64)
    probe_gram = probe["hull_gram"]
    probe_rank = int(probe["hull_rank"])
    distances = np.empty(len(gallery))
    for i, video in enumerate(gallery):
        cross_gram = probe_rows @ video["hull"].astype(np.float64).T
        video_rank = int(video["hull_rank"])
        cost = compute_nearest_points_cost(
            probe_gram,
            video["hull_gram"],
            cross_gram,
            probe_rank,
            video_rank,
            coupling,
            sparsity,
            tolerance,
        )
        distances[i] = max(probe_rank + video_rank, 1) * cost
    return -distances
