"""Find near-duplicate videos, and stills that duplicate a frame of a video."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree
from xxhash import xxh3_64_intdigest

from facereel.datasets.model import Box, get_subject
from facereel.deduplication.groups import DuplicateGroups
from facereel.deduplication.shared_frames import count_shared_frames
from facereel.deduplication.similarity import (
    MAX_DUPLICATE_IMAGE_DIFFERENCE,
    TemporalAlignment,
    compute_coarse_descriptors,
    compute_max_abs_difference,
    find_duplicate_alignment,
    mirror_images,
    sample_keyframes,
    standardize_thumbnails,
)
from facereel.faces.boxes import compute_iou
from facereel.progress import iter_with_progress
from facereel.storage.records import RecordStore

# The Euclidean distance between coarse descriptors beyond which two images are not duplicates.
MAX_DESCRIPTOR_DISTANCE = 0.3
# The k-d tree may return a neighbour that is further than the nearest by this fraction.
NEIGHBOUR_DISTANCE_TOLERANCE = 0.5
QUERY_FRAMES_PER_VIDEO = 6
CANDIDATES_PER_QUERY = 2
# The number of nearest stills that are compared with each frame in full.
NEAREST_STILL_COUNT = 4
# The median IoU above which the annotated boxes of two aligned videos mark the same face.
MIN_SAME_FACE_IOU = 0.25


def _iter_cross_group_neighbours(
    descriptors: np.ndarray, group_labels: np.ndarray, query_indices: np.ndarray
) -> Iterator[tuple[int, int, bool]]:
    """Yield a query's index, that of a close descriptor in another group, and whether the query
    was mirrored. `query_indices` are into `descriptors`, as are the results.

    Any two `group_labels` differ in some bit, so each bit divides the descriptors in two, and each
    half is queried with the other. That bounds the work when all videos look alike.
    """
    bit_count = int(group_labels.max()).bit_length()
    queries = descriptors[query_indices]
    queries = np.concatenate([queries, mirror_images(queries)])
    is_mirrored = np.repeat([False, True], len(query_indices))
    query_indices = np.tile(query_indices, 2)
    distances = np.full((len(queries), bit_count), np.inf)
    neighbours = np.zeros(distances.shape, int)
    for bit, bit_value in np.ndindex(bit_count, 2):
        is_in_tree = (group_labels >> bit & 1) == bit_value
        tree_indices = np.flatnonzero(is_in_tree)
        is_querying = ~is_in_tree[query_indices]
        if len(tree_indices) and is_querying.any():
            tree = KDTree(
                descriptors[tree_indices], leafsize=64, balanced_tree=False, compact_nodes=False
            )
            distances[is_querying, bit], tree_neighbours = tree.query(
                queries[is_querying],
                eps=NEIGHBOUR_DISTANCE_TOLERANCE,
                distance_upper_bound=MAX_DESCRIPTOR_DISTANCE,
            )
            neighbours[is_querying, bit] = tree_indices.take(tree_neighbours, mode="clip")
    for query in np.flatnonzero(np.isfinite(distances).any(axis=1)):
        neighbour_count = np.isfinite(distances[query]).sum()
        nearest_first = neighbours[query][np.argsort(distances[query])[:neighbour_count]]
        for neighbour in list(dict.fromkeys(nearest_first.tolist()))[:CANDIDATES_PER_QUERY]:
            yield int(query_indices[query]), neighbour, bool(is_mirrored[query])


def _has_same_target_face(
    thumbnail_store: RecordStore,
    first_id: str,
    second_id: str,
    alignment: TemporalAlignment,
    is_mirrored: bool,
) -> bool:
    """Return False if the annotated boxes of two aligned videos mark different faces."""
    first_boxes = thumbnail_store.get_record(first_id)["boxes"][alignment.first_frame_indices]
    second_boxes = thumbnail_store.get_record(second_id)["boxes"][alignment.second_frame_indices]
    if is_mirrored:
        second_boxes[:, 0] = 1 - second_boxes[:, 0] - second_boxes[:, 2]
    has_first_box = np.isfinite(first_boxes).all(axis=1)
    has_second_box = np.isfinite(second_boxes).all(axis=1)
    # Prefer frames that are annotated in both. But each video may have a box on only one frame.
    if (has_both_boxes := has_first_box & has_second_box).any():
        has_first_box = has_second_box = has_both_boxes
    box_pairs = zip(
        first_boxes[has_first_box].tolist(), second_boxes[has_second_box].tolist(), strict=False
    )
    ious = [compute_iou(Box(*first_box), Box(*second_box)) for first_box, second_box in box_pairs]
    return not ious or bool(np.median(ious) > MIN_SAME_FACE_IOU)


def find_duplicate_videos(thumbnail_store: RecordStore) -> DuplicateGroups:
    """Return the near-duplicates among the videos of `thumbnail_store`.

    The canonical video of each set is the longest, or the first by id in a tie.
    """
    video_ids = thumbnail_store.ids
    if not video_ids:
        return DuplicateGroups({}, [])
    video_indices = range(len(video_ids))

    @lru_cache(maxsize=2)
    def load_frames(index: int) -> np.ndarray:
        return standardize_thumbnails(thumbnail_store.get_record(video_ids[index])["thumbnails"])

    video_descriptors, video_keyframes, frame_digests = [], [], []
    for index in iter_with_progress(video_indices, "videos"):
        frames = load_frames(index)
        video_descriptors.append(compute_coarse_descriptors(frames))
        video_keyframes.append(np.unique(sample_keyframes(frames, QUERY_FRAMES_PER_VIDEO)))
        non_blank_digests = set(map(xxh3_64_intdigest, frames[frames.any(axis=1)]))
        frame_digests.append(np.array(list(non_blank_digests), np.uint64))
    frame_counts = list(map(len, video_descriptors))
    video_by_frame = np.repeat(np.arange(len(video_ids)), frame_counts)
    frame_offsets = np.cumsum([0, *frame_counts[:-1]])
    descriptors = np.concatenate(video_descriptors)
    query_indices = np.concatenate(list(map(np.add, video_keyframes, frame_offsets, strict=True)))

    # Near-duplicates are the same footage with the same target face.
    footage_sets = DisjointSet(video_indices)
    duplicate_sets = DisjointSet(video_indices)
    checked_candidates: set[tuple[Any, ...]] = set()
    # A video's duplicates may hide its other neighbours, so the search repeats until no sets merge.
    set_count = 0
    while set_count != duplicate_sets.n_subsets:
        set_count = duplicate_sets.n_subsets
        roots = [duplicate_sets[index] for index in duplicate_sets]
        _, set_labels = np.unique(roots, return_inverse=True)
        neighbours = _iter_cross_group_neighbours(
            descriptors, set_labels[video_by_frame], query_indices
        )
        candidates = {
            (*sorted(video_by_frame[frame_pair].tolist()), is_mirrored)
            for *frame_pair, is_mirrored in neighbours
        }
        candidates -= checked_candidates
        checked_candidates |= candidates
        for i, j, is_mirrored in iter_with_progress(sorted(candidates), "candidates"):
            if duplicate_sets.connected(i, j):
                continue
            second_frames = mirror_images(load_frames(j)) if is_mirrored else load_frames(j)
            if alignment := find_duplicate_alignment(load_frames(i), second_frames):
                footage_sets.merge(i, j)
                if _has_same_target_face(
                    thumbnail_store, video_ids[i], video_ids[j], alignment, is_mirrored
                ):
                    duplicate_sets.merge(i, j)

    canonical_ids = {}
    for indices in duplicate_sets.subsets():
        canonical_index = min(indices, key=lambda index: (-frame_counts[index], index))
        for index in indices - {canonical_index}:
            canonical_ids[video_ids[index]] = video_ids[canonical_index]
    index_groups = {tuple(sorted(group)) for group in footage_sets.subsets() if len(group) > 1}
    index_groups |= count_shared_frames(frame_digests).keys()
    shared_frame_groups = [[video_ids[i] for i in group] for group in sorted(index_groups)]
    return DuplicateGroups(dict(sorted(canonical_ids.items())), shared_frame_groups)


def find_stills_in_videos(
    still_store: RecordStore, video_store: RecordStore, excluded_subjects: Collection[str]
) -> dict[str, str]:
    """Map each subject with a still that duplicates a video frame to the first such video.

    `still_store` and `video_store` hold thumbnails. The `excluded_subjects` are skipped.
    """
    thumbnails_by_id = {
        still_id: still_store.get_record(still_id)["thumbnails"]
        for still_id in still_store.ids
        if get_subject(still_id) not in excluded_subjects
    }
    if not thumbnails_by_id:
        return {}
    thumbnail_stacks = list(thumbnails_by_id.values())
    still_subjects = np.repeat(
        list(map(get_subject, thumbnails_by_id)), list(map(len, thumbnail_stacks))
    )
    still_thumbnails = np.concatenate(thumbnail_stacks)
    still_descriptors = np.concatenate(
        [compute_coarse_descriptors(standardize_thumbnails(stack)) for stack in thumbnail_stacks]
    )
    tree = KDTree(still_descriptors)
    video_by_subject: dict[str, str] = {}
    for video_id in iter_with_progress(video_store.ids, "videos"):
        frames = standardize_thumbnails(video_store.get_record(video_id)["thumbnails"])
        frames = frames[frames.any(axis=1)]
        # Training sets are often augmented with mirrored images.
        frames = np.concatenate([frames, mirror_images(frames)])
        _, neighbours = tree.query(
            compute_coarse_descriptors(frames),
            NEAREST_STILL_COUNT,
            eps=NEIGHBOUR_DISTANCE_TOLERANCE,
            distance_upper_bound=MAX_DESCRIPTOR_DISTANCE,
        )
        # The tree returns its size for a neighbour that is out of range.
        frame_indices, neighbour_ranks = np.nonzero(neighbours < tree.n)
        if len(frame_indices):
            still_indices = neighbours[frame_indices, neighbour_ranks]
            differences = compute_max_abs_difference(
                frames[frame_indices], standardize_thumbnails(still_thumbnails[still_indices])
            )
            duplicate_indices = still_indices[differences < MAX_DUPLICATE_IMAGE_DIFFERENCE]
            for subject in still_subjects[duplicate_indices].tolist():
                video_by_subject.setdefault(subject, video_id)
    return video_by_subject
