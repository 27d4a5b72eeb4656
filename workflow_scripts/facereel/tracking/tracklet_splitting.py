"""Split tracklets at frames that mix two identities, through a dissolve or an occlusion."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise, takewhile

import numpy as np

from facereel.faces.roi import RotatedRoi
from facereel.tracking.tracklets import Tracklet, TrackTable
from facereel.tracking.validation import are_centres_close

# A head occludes much of any face whose centre is within this many of the occluder's face sides.
MAX_OCCLUDER_OFFSET = 1.2
# A segment without a keyframe is ignored up to this many frames: within a dissolve, it is too short
# to show a third identity.
MAX_IGNORED_SEGMENT_LENGTH = 3

# None stands for a segment that has no keyframe, and so has an unknown identity.
SegmentsByTracklet = dict[Tracklet, list[Tracklet | None]]


def split_tracklets(
    tracklets: Sequence[Tracklet], dissolve_rois_by_frame: Mapping[int, list[RotatedRoi]]
) -> SegmentsByTracklet:
    """Return the segments of each of `tracklets` that remain without its mixed frames.

    Those are its occluded ends, and the frames where it is near one of `dissolve_rois_by_frame`.
    """
    track_table = TrackTable.from_segments(
        (tracklet.start_frame, index, tracklet.rois) for index, tracklet in enumerate(tracklets)
    )

    def find_occluded_end(tracklet_index: int, frame_indices: Sequence[int]) -> list[int]:
        """Return the occluded prefix of `frame_indices`, which run inwards from one end.

        A tracklet that ends beside a face that continues is assumed to have passed behind it.
        """
        outer_frame = 2 * frame_indices[0] - frame_indices[1] if len(frame_indices) > 1 else -1
        outer_rows = track_table.get_row_range(outer_frame, outer_frame)
        continuing_indices = set(track_table.identity_indices[outer_rows].tolist())
        occluders = [tracklets[index] for index in continuing_indices - {tracklet_index}]

        def is_occluded(frame_index: int) -> bool:
            roi = tracklets[tracklet_index].get_roi(frame_index)
            return any(
                frame_index in occluder.frame_range
                and occluder.get_roi(frame_index).compute_centre_offset(roi) < MAX_OCCLUDER_OFFSET
                for occluder in occluders
            )

        occluded_frames = list(takewhile(is_occluded, frame_indices))
        # A face that is adjacent to another throughout has no better frames, so it keeps them all.
        return occluded_frames if len(occluded_frames) < len(frame_indices) else []

    segments_by_tracklet: SegmentsByTracklet = {}
    for index, tracklet in enumerate(tracklets):
        mixed_frames = {
            *find_occluded_end(index, tracklet.frame_range),
            *find_occluded_end(index, tracklet.frame_range[::-1]),
        }
        for frame_index in filter(dissolve_rois_by_frame.__contains__, tracklet.frame_range):
            roi = tracklet.get_roi(frame_index)
            if any(are_centres_close(roi, other) for other in dissolve_rois_by_frame[frame_index]):
                mixed_frames.add(frame_index)
        segments_by_tracklet[tracklet] = list(_iter_unmixed_segments(tracklet, mixed_frames))
    return segments_by_tracklet


def _iter_unmixed_segments(tracklet: Tracklet, mixed_frames: set[int]) -> Iterator[Tracklet | None]:
    for is_mixed, group in groupby(tracklet.frame_range, mixed_frames.__contains__):
        if is_mixed:
            continue
        frame_indices = list(group)
        segment = tracklet.slice_frames(range(frame_indices[0], frame_indices[-1] + 1))
        if segment or len(frame_indices) > MAX_IGNORED_SEGMENT_LENGTH:
            yield segment


def iter_identity_segments(
    segments_by_tracklet: SegmentsByTracklet, clusters: Sequence[Sequence[Tracklet]]
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Yield the (start frame, index in `clusters`, ROIs) of each of `segments_by_tracklet`.

    The frames between consecutive segments of one identity are restored as a further segment.
    """
    identity_by_segment = {
        segment: index for index, cluster in enumerate(clusters) for segment in cluster
    }
    for tracklet, segments in segments_by_tracklet.items():
        for segment in filter(None, segments):
            yield segment.start_frame, identity_by_segment[segment], segment.rois
        for earlier, later in pairwise(segments):
            if earlier and later and identity_by_segment[earlier] == identity_by_segment[later]:
                start = earlier.frame_range.stop - tracklet.start_frame
                stop = later.start_frame - tracklet.start_frame
                gap_rois = tracklet.rois[start:stop]
                yield earlier.frame_range.stop, identity_by_segment[earlier], gap_rois
