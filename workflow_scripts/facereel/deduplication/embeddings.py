"""Find the duplicate videos in a dataset of embeddings, from the digests of their rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from facereel.datasets.content_hashing import parse_file_digests
from facereel.deduplication.groups import DuplicateGroups
from facereel.deduplication.shared_frames import count_shared_frames
from facereel.storage.digests import ContentDigest


def _list_distinct_row_digests(content: ContentDigest) -> np.ndarray:
    """A set is faster than `np.unique` on the few rows of a video."""
    return np.fromiter(set(parse_file_digests(content).tolist()), np.uint64)


def find_duplicate_embeddings(content_by_video: Mapping[str, ContentDigest]) -> DuplicateGroups:
    """Return the duplicates among the videos of `content_by_video`.

    A video is a duplicate if most of its rows are in a longer one, or in an earlier one of the same
    length. A video with no face is a failure, and never a duplicate.
    """
    ids_by_digest = defaultdict(list)
    for video_id, content in content_by_video.items():
        if content.file_digests:
            ids_by_digest[content.digest].append(video_id)
    # Groups of identical videos, longest first, so that a canonical video precedes its duplicates.
    groups = sorted(
        ids_by_digest.values(), key=lambda ids: (-content_by_video[ids[0]].file_count, ids[0])
    )
    row_digests = [_list_distinct_row_digests(content_by_video[ids[0]]) for ids in groups]
    shared_row_counts = count_shared_frames(row_digests) if row_digests else Counter()
    row_count_by_pair: Counter[tuple[int, int]] = Counter()
    for indices, row_count in shared_row_counts.items():
        row_count_by_pair.update(dict.fromkeys(combinations(indices, 2), row_count))
    canonical_indices: dict[int, int] = {}
    for (longer, shorter), row_count in sorted(row_count_by_pair.items()):
        if 2 * row_count > len(row_digests[shorter]):
            canonical_indices.setdefault(shorter, canonical_indices.get(longer, longer))
    canonical_ids: dict[str, str] = {}
    for index, ids in enumerate(groups):
        canonical_id = groups[canonical_indices.get(index, index)][0]
        canonical_ids |= {video_id: canonical_id for video_id in ids if video_id != canonical_id}
    shared_frame_groups = [ids for ids in groups if len(ids) > 1]
    for indices in shared_row_counts:
        shared_frame_groups.append([video_id for index in indices for video_id in groups[index]])
    return DuplicateGroups(dict(sorted(canonical_ids.items())), sorted(shared_frame_groups))
