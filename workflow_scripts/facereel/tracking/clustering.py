"""Cluster a video's tracklets into identities, by position and appearance.

Tracklets that share a frame are never merged.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, product
from typing import NamedTuple

import numpy as np

from facereel.numerics.normalization import normalize_l2
from facereel.tracking.appearance import compute_cosine_distance
from facereel.tracking.tracklets import Tracklet

# The link threshold on cosine distance, for two motionless heads of equal yaw. Similar people in
# the same studio and clothing begin just above it.
BASE_LINK_DISTANCE = 0.014
# The upper bound on that threshold, after the following increases.
MAX_LINK_DISTANCE = 0.11
# The threshold increases by this multiple of each cluster's dispersion.
DISPERSION_WEIGHT = 1.5
# It increases quadratically with the yaw difference beyond the tolerance, and by
# `MAX_LINK_DISTANCE` at the second value beyond it. Both are in degrees.
YAW_TOLERANCE = 6.0
YAW_AT_MAX_LINK_DISTANCE = 30.0
# If most faces are in tracklets of fewer frames than this, the frames are treated as unrelated
# images, in which one identity varies by up to `MAX_LINK_DISTANCE`.
SHORT_TRACKLET_LENGTH = 6
# A tracklet's continuation starts within this many frames, and this many face sides, of its end.
MAX_LINK_FRAME_GAP = 25
MAX_LINK_OFFSET = 1.5
# While another track continues there is no cut, so any gap is allowed, with this factor on the
# threshold.
SAME_SHOT_DISTANCE_FACTOR = 2.0
# Tracklets are contiguous if their ROIs in adjacent frames are closer than this, in face sides.
MAX_ADJACENT_ROI_DISTANCE = 0.15
# The number of continuations, and of nearest neighbours, that are tested for each cluster.
MAX_LINK_CANDIDATES = 8
SIMILARITY_ROWS_PER_BLOCK = 256


class CandidateLink(NamedTuple):
    cost: float
    """The cosine distance divided by its threshold, so under 1."""
    first_index: int
    second_index: int
    is_continuation: bool


class _Cluster:
    def __init__(self, tracklet: Tracklet, base_threshold: float) -> None:
        descriptors = np.array([keyframe.descriptor for keyframe in tracklet.keyframes], np.float32)
        self.tracklets = [tracklet]
        self.frame_indices = set(tracklet.frame_range)
        self.descriptor_sum = descriptors.sum(axis=0)
        self.keyframe_count = len(descriptors)
        self.mean_yaw = float(np.mean([keyframe.yaw for keyframe in tracklet.keyframes]))
        distances = 1 - normalize_l2(descriptors) @ normalize_l2(self.descriptor_sum)
        self.dispersion = float(np.median(distances))
        self._base_threshold = base_threshold

    def compute_link_threshold(self, other: _Cluster, yaw_difference: float) -> float:
        excess_yaw = max(0, abs(yaw_difference) - YAW_TOLERANCE)
        yaw_term = MAX_LINK_DISTANCE * (excess_yaw / YAW_AT_MAX_LINK_DISTANCE) ** 2
        dispersion_term = DISPERSION_WEIGHT * (self.dispersion + other.dispersion)
        return min(MAX_LINK_DISTANCE, self._base_threshold + dispersion_term + yaw_term)

    def compute_link_cost(self, other: _Cluster) -> float:
        """Return a value under 1 if this cluster and `other` may be one identity."""
        threshold = self.compute_link_threshold(other, self.mean_yaw - other.mean_yaw)
        return compute_cosine_distance(self.descriptor_sum, other.descriptor_sum) / threshold

    def merge(self, other: _Cluster) -> None:
        weight = other.keyframe_count / (self.keyframe_count + other.keyframe_count)
        self.mean_yaw += weight * (other.mean_yaw - self.mean_yaw)
        self.dispersion += weight * (other.dispersion - self.dispersion)
        self.descriptor_sum = self.descriptor_sum + other.descriptor_sum
        self.keyframe_count += other.keyframe_count
        self.tracklets += other.tracklets
        self.frame_indices |= other.frame_indices


def cluster_tracklets(tracklets: Sequence[Tracklet]) -> list[list[Tracklet]]:
    """Return `tracklets` grouped by identity, by greedy agglomerative clustering.

    Links are made in order of cost, so that an uncertain link cannot block a better one.
    """
    tracklets = sorted(tracklets, key=lambda tracklet: tracklet.start_frame)
    lengths = np.array([len(tracklet.frame_range) for tracklet in tracklets])
    is_fragmented = 2 * lengths[lengths < SHORT_TRACKLET_LENGTH].sum() > lengths.sum()
    base_threshold = MAX_LINK_DISTANCE if is_fragmented else BASE_LINK_DISTANCE
    cluster_by_tracklet = {tracklet: _Cluster(tracklet, base_threshold) for tracklet in tracklets}

    def try_merge(first: Tracklet, second: Tracklet) -> bool:
        smaller, larger = sorted(
            (cluster_by_tracklet[first], cluster_by_tracklet[second]),
            key=lambda cluster: len(cluster.frame_indices),
        )
        if not smaller.frame_indices.isdisjoint(larger.frame_indices):
            return False
        larger.merge(smaller)
        cluster_by_tracklet.update(dict.fromkeys(smaller.tracklets, larger))
        return True

    # These index tracklets, so they apply only in the first iteration, when each is a cluster.
    continuation_links = list(_iter_continuation_links(tracklets, cluster_by_tracklet))
    has_merged = True
    while has_merged:
        has_merged = False
        clusters = list(dict.fromkeys(cluster_by_tracklet.values()))
        for link in sorted([*continuation_links, *_iter_appearance_links(clusters)]):
            first = clusters[link.first_index].tracklets[0]
            second = clusters[link.second_index].tracklets[0]
            # The cost is recomputed, since either cluster may have grown, and a chain of similar
            # people must not become one identity.
            if (
                link.is_continuation
                or cluster_by_tracklet[first].compute_link_cost(cluster_by_tracklet[second]) < 1
            ):
                has_merged |= try_merge(first, second)
        continuation_links = []
    for bridge, predecessor, successor in _iter_bridging_tracklets(tracklets):
        is_same_identity = cluster_by_tracklet[predecessor] is cluster_by_tracklet[successor]
        if is_same_identity and len(cluster_by_tracklet[bridge].tracklets) == 1:
            try_merge(bridge, predecessor)
    return [cluster.tracklets for cluster in dict.fromkeys(cluster_by_tracklet.values())]


def _iter_continuation_links(
    tracklets: Sequence[Tracklet], cluster_by_tracklet: dict[Tracklet, _Cluster]
) -> Iterator[CandidateLink]:
    """Link each tracklet to those that start near its end in time, position and appearance."""
    start_frames = [tracklet.start_frame for tracklet in tracklets]
    max_stop_frames = list(accumulate((tracklet.frame_range.stop for tracklet in tracklets), max))
    for first_index, first in enumerate(tracklets):
        stop_frame = first.frame_range.stop
        last_roi = first.get_roi(stop_frame - 1)
        last_keyframe = first.keyframes[-1]
        start_index = bisect_left(start_frames, stop_frame)
        # The shot lasts at least as long as any tracklet that has started by now.
        shot_stop_frame = max_stop_frames[start_index - 1]
        stop_index = bisect_left(
            start_frames, max(stop_frame + MAX_LINK_FRAME_GAP, shot_stop_frame)
        )
        nearby_indices = (
            index
            for index in range(start_index, stop_index)
            if last_roi.compute_centre_offset(tracklets[index].get_roi(start_frames[index]))
            < MAX_LINK_OFFSET
        )
        for second_index in islice(nearby_indices, MAX_LINK_CANDIDATES):
            second = tracklets[second_index]
            next_keyframe = second.keyframes[0]
            threshold = cluster_by_tracklet[first].compute_link_threshold(
                cluster_by_tracklet[second], last_keyframe.yaw - next_keyframe.yaw
            )
            if stop_frame + SHORT_TRACKLET_LENGTH <= second.start_frame < shot_stop_frame:
                threshold = min(MAX_LINK_DISTANCE, threshold * SAME_SHOT_DISTANCE_FACTOR)
            distance = compute_cosine_distance(last_keyframe.descriptor, next_keyframe.descriptor)
            if (cost := distance / threshold) < 1:
                yield CandidateLink(cost, first_index, second_index, is_continuation=True)


def _iter_bridging_tracklets(
    tracklets: Sequence[Tracklet],
) -> Iterator[tuple[Tracklet, Tracklet, Tracklet]]:
    """Yield each short tracklet that exactly fills a gap, with its predecessor and successor.

    A camera flash produces such a tracklet.
    """
    tracklets_by_start: dict[int, list[Tracklet]] = defaultdict(list)
    tracklets_by_stop: dict[int, list[Tracklet]] = defaultdict(list)
    for tracklet in tracklets:
        tracklets_by_start[tracklet.start_frame].append(tracklet)
        tracklets_by_stop[tracklet.frame_range.stop].append(tracklet)
    for tracklet in tracklets:
        if len(tracklet.frame_range) > SHORT_TRACKLET_LENGTH:
            continue
        predecessors = tracklets_by_stop[tracklet.start_frame]
        successors = tracklets_by_start[tracklet.frame_range.stop]
        for predecessor, successor in product(predecessors, successors):
            if _are_contiguous(predecessor, tracklet) and _are_contiguous(tracklet, successor):
                yield tracklet, predecessor, successor


def _are_contiguous(first: Tracklet, second: Tracklet) -> bool:
    """`second` must start in the frame after `first` ends."""
    last_keyframe, next_keyframe = first.keyframes[-1], second.keyframes[0]
    last_roi, next_roi = first.get_roi(second.start_frame - 1), second.get_roi(second.start_frame)
    distance = compute_cosine_distance(last_keyframe.descriptor, next_keyframe.descriptor)
    roi_distance = last_roi.compute_distance(next_roi)
    return distance < MAX_LINK_DISTANCE and roi_distance < MAX_ADJACENT_ROI_DISTANCE


def _iter_appearance_links(clusters: Sequence[_Cluster]) -> Iterator[CandidateLink]:
    """Link each cluster to those of its nearest neighbours that are within the threshold."""
    if len(clusters) < 2:
        return
    descriptors = normalize_l2(np.array([cluster.descriptor_sum for cluster in clusters]))
    # One more, since each cluster is its own nearest neighbour.
    neighbour_count = min(MAX_LINK_CANDIDATES + 1, len(clusters))
    for start in range(0, len(clusters), SIMILARITY_ROWS_PER_BLOCK):
        similarities = descriptors[start : start + SIMILARITY_ROWS_PER_BLOCK] @ descriptors.T
        neighbours = np.argpartition(-similarities, neighbour_count - 1)[:, :neighbour_count]
        for first_index, neighbour_indices in enumerate(neighbours, start):
            for second_index in neighbour_indices.tolist():
                if second_index == first_index:
                    continue
                cost = clusters[first_index].compute_link_cost(clusters[second_index])
                if cost < 1:
                    yield CandidateLink(cost, first_index, second_index, is_continuation=False)
