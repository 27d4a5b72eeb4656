"""The cosine of two videos' mean directions, normalised by their cosines with a cohort.

Blurred, non-frontal and average-looking faces resemble many others, so they need a higher cosine
to reach the same score.
"""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from facereel.features.pooling import compute_mean_frame
from facereel.features.projections.subject_sampling import sample_across_subjects
from facereel.matchers.mean_cosine import unit_mean
from facereel.numerics.normalization import normalize_l2
from facereel.numerics.score_statistics import compute_top_k_stats
from facereel.storage.records import Arrays

SYMMETRIC = True
# Lower bound on the standard deviation of the cohort cosines. In a small cohort they can be nearly
# equal by chance, which would give a huge score.
MIN_COHORT_STD = 0.01

CohortSize = Annotated[int, Field(ge=2)]


def fit(
    training: Sequence[Arrays],
    people: np.ndarray,
    project: Callable[[np.ndarray], np.ndarray],
    *,
    cohort: CohortSize,
) -> Arrays:
    """Return the mean frames of up to `cohort` videos of `training`, mapped by `project`.

    The videos cover as many subjects of `people` as possible. The rows are L2-normalised.
    """
    video_indices = sample_across_subjects(people, cohort).tolist()
    means = [compute_mean_frame(training[i]["features"]) for i in video_indices]
    return {"cohort": normalize_l2(project(np.array(means)).astype(np.float32))}


def cohort_moments(video: Arrays, model: Arrays, *, nearest: CohortSize) -> Arrays:
    """Return the unit mean direction of `video`, and the statistics of its cohort cosines.

    These are the mean and standard deviation of its `nearest` highest cosines with `model`.
    """
    direction = unit_mean(video)["mean_direction"].astype(np.float32)
    (cohort_stats,) = compute_top_k_stats((model["cohort"] @ direction)[None], nearest)
    return {"mean_direction": direction, "cohort_moments": cohort_stats}


STEPS = (cohort_moments,)


def vectors(video: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Return the probe and gallery vectors of `video`.

    For videos a and b, their dot product is (cosine - (mean_a + mean_b) / 2) / sqrt(std_a * std_b).
    """
    direction = video["mean_direction"]
    mean, std = video["cohort_moments"]
    unscaled = np.array([np.r_[direction, -mean / 2, 1], np.r_[direction, 1, -mean / 2]])
    probe_vector, gallery_vector = (unscaled / np.sqrt(max(std, MIN_COHORT_STD))).astype(np.float32)
    return probe_vector, gallery_vector
