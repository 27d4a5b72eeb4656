"""Find the videos that contain an identical frame or embedding."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from facereel.datasets.limits import MAX_VIDEOS_PER_SHARED_IMAGE


def count_shared_frames(digests: Sequence[np.ndarray]) -> Counter[tuple[int, ...]]:
    """Return how many frames each group of videos has in common, by the videos' sorted indices.

    `digests` has one array for each video, of its distinct frames' digests. A frame that is in more
    than `MAX_VIDEOS_PER_SHARED_IMAGE` videos is ignored.
    """
    video_indices = np.repeat(range(len(digests)), list(map(len, digests)))
    _, frame_labels, video_counts = np.unique(
        np.concatenate(digests), return_inverse=True, return_counts=True
    )
    is_shared = ((video_counts > 1) & (video_counts <= MAX_VIDEOS_PER_SHARED_IMAGE))[frame_labels]
    videos_by_frame = defaultdict(list)
    for frame_label, video_index in zip(
        frame_labels[is_shared].tolist(), video_indices[is_shared].tolist(), strict=True
    ):
        videos_by_frame[frame_label].append(video_index)
    return Counter(map(tuple, videos_by_frame.values()))
