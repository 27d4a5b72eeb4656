"""A baseline: the distance between two videos is that between their two nearest frames."""

from collections.abc import Sequence

import numpy as np

from facereel.matchers.rank_aggregation.chi_square import ChiSquareGallery
from facereel.matchers.rank_aggregation.nearest_neighbours import find_nearest_neighbours
from facereel.storage.records import Arrays

SYMMETRIC = True


def score(probe: Arrays, gallery: Sequence[Arrays]) -> np.ndarray:
    """Return minus the minimum chi-square frame distance from `probe` to each `gallery` video."""
    probe_frames = ChiSquareGallery(probe["features"])
    min_distances = []
    for video in gallery:
        _, distances = find_nearest_neighbours(probe_frames, video["features"], depth=1)
        min_distances.append(distances.min())
    return -np.array(min_distances)
