"""A ranked list of stills for each frame (Bhatt et al., section 2.2)."""

from pydantic import PositiveInt

from facereel.matchers.rank_aggregation.dictionary import StillDictionary
from facereel.matchers.rank_aggregation.distances import (
    DistanceMetric,
    should_use_lower_bound_filter,
)
from facereel.matchers.rank_aggregation.nearest_neighbours import find_nearest_neighbours
from facereel.storage.records import Arrays


def ranked_lists(
    video: Arrays, stills: StillDictionary, *, distance: DistanceMetric, list_depth: PositiveInt
) -> Arrays:
    """Return the indices of the `list_depth` `stills` nearest by `distance` to each frame.

    Each frame of `video` has one row, nearest first. Ties go to the lower index.
    """
    frames = video["features"]
    gallery = None
    if should_use_lower_bound_filter(distance, len(frames)):
        gallery = stills.get_lower_bound_filter(list_depth)
    if gallery is None:
        gallery = stills.get_gallery(distance)
    indices, _ = find_nearest_neighbours(gallery, frames, list_depth)
    return {"ranked_lists": indices}
