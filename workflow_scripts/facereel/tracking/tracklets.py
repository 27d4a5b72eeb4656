"""Tracklets, and the table of all tracked faces in a video."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from facereel.faces.roi import RotatedRoi


class Keyframe(NamedTuple):
    """The measurements of a tracked face in a frame where it was validated."""

    frame_index: int
    descriptor: np.ndarray
    """From `compute_appearance_descriptor`."""
    yaw: float
    """In degrees."""
    deformation: float
    """From `measure_deformation`, against the track's first detection, where it is NaN."""


@dataclass(eq=False)
class Tracklet:
    """One face in consecutive frames, without a cut."""

    start_frame: int
    rois: np.ndarray
    """Shape (frame_count, 5): the fields of a `RotatedRoi`."""
    keyframes: list[Keyframe]
    """At least one, in frame order."""

    @property
    def frame_range(self) -> range:
        return range(self.start_frame, self.start_frame + len(self.rois))

    def get_roi(self, frame_index: int) -> RotatedRoi:
        """Return the ROI at `frame_index`, which counts from the start of the video."""
        return RotatedRoi(*self.rois[frame_index - self.start_frame].tolist())

    def slice_frames(self, frame_range: range) -> Tracklet | None:
        """Return the segment in `frame_range`, or None if it has no keyframe."""
        keyframes = [keyframe for keyframe in self.keyframes if keyframe.frame_index in frame_range]
        if not keyframes:
            return None
        rows = slice(frame_range.start - self.start_frame, frame_range.stop - self.start_frame)
        return Tracklet(frame_range.start, self.rois[rows], keyframes)


class TrackTable(NamedTuple):
    """One row for each face in each frame, sorted by frame. Identity indices start at 0."""

    frame_indices: np.ndarray
    identity_indices: np.ndarray
    rois: np.ndarray

    @classmethod
    def from_segments(cls, segments: Iterable[tuple[int, int, np.ndarray]]) -> Self:
        """Build the table from `segments` of (start frame, identity index, ROIs).

        If an identity has several ROIs in one frame, only the first is retained.
        """
        # The empty segment lets np.concatenate accept a video without faces.
        segments = [*segments, (0, 0, np.empty((0, len(RotatedRoi._fields))))]
        frame_indices = np.concatenate(
            [start + np.arange(len(rois)) for start, _, rois in segments]
        )
        identity_indices = np.concatenate(
            [np.full(len(rois), identity_index) for _, identity_index, rois in segments]
        )
        all_rois = np.concatenate([rois for *_, rois in segments]).astype(np.float32)
        sort_keys = frame_indices * (identity_indices.max(initial=0) + 1) + identity_indices
        _, order = np.unique(sort_keys, return_index=True)
        return cls(frame_indices[order], identity_indices[order], all_rois[order])

    def get_roi(self, row_index: int) -> RotatedRoi:
        """Return the ROI in row `row_index`."""
        return RotatedRoi(*self.rois[row_index].tolist())

    def get_row_range(self, first_frame: int, last_frame: int) -> range:
        """Return the rows of the frames from `first_frame` to `last_frame`, inclusive."""
        return range(*np.searchsorted(self.frame_indices, [first_frame, last_frame + 1]).tolist())

    def sum_face_areas(self, identity_count: int) -> np.ndarray:
        """Return the total ROI area of each of `identity_count` identities, in square pixels."""
        areas = self.rois[:, 2].astype(float) ** 2
        return np.bincount(self.identity_indices, weights=areas, minlength=identity_count)
