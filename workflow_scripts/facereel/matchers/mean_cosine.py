"""The cosine of two videos' mean directions.

Unlike `mean_similarity`, it does not penalise a video whose frames vary.
"""

from facereel.matchers.mean_similarity import mean_direction, vectors
from facereel.numerics.normalization import normalize_l2
from facereel.storage.records import Arrays

__all__ = ["vectors"]

SYMMETRIC = True


def unit_mean(video: Arrays) -> Arrays:
    """Return the L2-normalised mean of the unit frames of `video`. A zero mean stays zero."""
    mean = mean_direction(video)["mean_direction"]
    return {"mean_direction": normalize_l2(mean)}


STEPS = (unit_mean,)
