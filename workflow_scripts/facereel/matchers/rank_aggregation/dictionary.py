"""The dictionary of still face images (Bhatt et al., section 2.1)."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np

from facereel.datasets.model import get_subject
from facereel.errors import InputError
from facereel.features.pooling import compute_mean_frame
from facereel.features.projections.subject_sampling import group_indices_by_subject
from facereel.features.templates import MemoryBudget, Template
from facereel.matchers.rank_aggregation.distances import (
    DistanceMetric,
    build_distance_gallery,
    build_lower_bound_filter,
    compute_pairwise_distances,
)
from facereel.matchers.rank_aggregation.nearest_neighbours import Gallery
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays

# The maximum number of stills from which the median pairwise distance is estimated.
MEDIAN_SAMPLE_SIZE = 512
STILLS_PER_BATCH = 512
MAX_DISTANCE_CACHE_BYTES = 2**28


class StillDictionary:
    """The stills' features, (still_count, dimension). Ranked lists are row indices into them."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._galleries: dict[DistanceMetric, Gallery] = {}
        self._filters: dict[int, Gallery | None] = {}
        self._median_distances: dict[DistanceMetric, float] = {}
        self._pairwise_distances: dict[tuple[bytes, DistanceMetric], np.ndarray] = {}
        self._budget = MemoryBudget(MAX_DISTANCE_CACHE_BYTES)

    @cached_property
    def features(self) -> np.ndarray:
        """The feature vector of each still."""
        return self._arrays["features"]

    @cached_property
    def people(self) -> np.ndarray:
        """The subject of each still."""
        return self._arrays["people"]

    def get_gallery(self, distance: DistanceMetric) -> Gallery:
        """Return all the stills, prepared once for the metric `distance`."""
        if distance not in self._galleries:
            self._galleries[distance] = build_distance_gallery(self.features, distance)
        return self._galleries[distance]

    def get_lower_bound_filter(self, depth: int) -> Gallery | None:
        """Return a chi-square gallery for lists of `depth` stills, or None if it is unsupported."""
        if depth not in self._filters:
            self._filters[depth] = build_lower_bound_filter(self.features, depth)
        return self._filters[depth]

    def among(self, rows: np.ndarray, distance: DistanceMetric) -> np.ndarray:
        """Return the `distance` matrix between the stills at indices `rows`.

        It is cached, because every trial of a video requests the same matrix.
        """
        key = (rows.tobytes(), distance)
        if key in self._pairwise_distances:
            return self._pairwise_distances[key]
        distances = compute_pairwise_distances(self.features[rows], distance)
        if self._budget.try_reserve_bytes(distances.nbytes):
            self._pairwise_distances[key] = distances
        return distances

    def get_median_distance(self, distance: DistanceMetric) -> float:
        """Return the median `distance` in an evenly spaced sample of stills. It scales Sim."""
        if distance not in self._median_distances:
            stride = math.ceil(len(self.features) / MEDIAN_SAMPLE_SIZE)
            distances = compute_pairwise_distances(self.features[::stride], distance)
            upper_triangle = distances[np.triu_indices(len(distances), 1)]
            self._median_distances[distance] = float(np.median(upper_triangle))
        return self._median_distances[distance]


def _iter_batches(arrays: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Concatenate small `arrays` into batches, to amortise reading the projection matrix."""
    pending: list[np.ndarray] = []
    for array in arrays:
        pending.append(array)
        if sum(map(len, pending)) >= STILLS_PER_BATCH:
            yield np.concatenate(pending)
            pending = []
    if pending:
        yield np.concatenate(pending)


def build_dictionary(
    still_loaders: Mapping[str, Callable[[], Template]],
    max_stills: int | None,
    merge_stills: bool,
    project: Callable[[np.ndarray], np.ndarray] | None,
) -> Arrays:
    """Return the arrays of a StillDictionary of at most `max_stills` evenly spaced entries.

    `still_loaders` maps ids, which start with the subject, to functions that load their features.
    With `merge_stills`, an entry is the mean of a subject's stills, and is labelled with the first.
    With `project`, the projected entries are centred on their mean, because photographs differ
    systematically from video frames.
    """
    frame_names = [load()["frames"] for load in still_loaders.values()]
    source_ids = np.repeat(list(still_loaders), [len(names) for names in frame_names])
    subjects = np.array([get_subject(source_id) for source_id in source_ids.tolist()])
    entry_count = len(set(subjects)) if merge_stills else len(source_ids)
    if entry_count < 2:
        raise InputError(
            f"Only {entry_count} usable {'people' if merge_stills else 'faces'} were found in the "
            "stills, too few for a dictionary. Point stills.root at photographs of people who are "
            "not in the dataset."
        )
    arrays = (load()["features"] for load in still_loaders.values())
    features = np.concatenate(list(map(project, _iter_batches(arrays)) if project else arrays))
    entry_indices = sample_even_indices(entry_count, max_stills)
    still_indices = entry_indices
    if merge_stills:
        order, offsets, _ = group_indices_by_subject(subjects)
        indices_by_subject = np.split(order, offsets[1:])
        features = np.array(
            [compute_mean_frame(features[indices_by_subject[i]]) for i in entry_indices]
        )
        still_indices = order[offsets[entry_indices]]
    elif len(entry_indices) < entry_count:
        features = features[entry_indices]
    if project:
        features -= features.mean(axis=0)
    return {
        "features": features,
        "people": subjects[still_indices],
        "sources": source_ids[still_indices],
        "frames": np.concatenate(frame_names)[still_indices],
    }
