"""Frame iterators for the tracking stage (`FrameReader`) and for croppers (`TrackedVideo`)."""

import hashlib
from collections.abc import Container, Iterator
from contextlib import closing, suppress
from itertools import groupby
from typing import NamedTuple

import numpy as np

from facereel.datasets.model import Box, Video
from facereel.errors import CorruptVideoError
from facereel.faces.roi import RotatedRoi
from facereel.media.canvas import FrameShape
from facereel.media.frames import read_frames
from facereel.storage.records import Arrays

# The content hash covers one pixel row in this many, which distinguishes videos at far less cost.
DIGEST_ROW_STRIDE = 16
READ_STATS_KEYS = (
    "frames_read",
    "unreadable_frames",
    "content_hash",
    "decode_error",
    "unused_streams",
)


class ReadableFrame(NamedTuple):
    name: str
    image: np.ndarray
    annotation_box: Box | None


class FrameReader:
    """Reads a video once, and records its frames' names and shapes and any read errors."""

    def __init__(self, video: Video, selected_frame_names: Container[str] | None = None) -> None:
        """Read the `selected_frame_names` of `video`, or all frames if that is None."""
        self._video = video
        self._selected_frame_names = selected_frame_names
        self.frame_names: list[str] = []
        self.frame_shapes: list[FrameShape] = []
        self._unused_streams: list[str] = []
        self._unreadable_frame_names: list[str] = []
        self._decode_error = ""
        self._content_hash = hashlib.sha256()

    def iter_frames(self, *, colour: bool) -> Iterator[ReadableFrame]:
        """Yield the readable frames in order: BGR if `colour`, and otherwise grey."""
        frames = read_frames(
            self._video,
            colour=colour,
            selected_names=self._selected_frame_names,
            on_unused_streams=self._unused_streams.append,
        )
        try:
            for frame in frames:
                if frame.image is None:
                    self._unreadable_frame_names.append(frame.name)
                else:
                    self.frame_names.append(frame.name)
                    self.frame_shapes.append(frame.image.shape[:2])
                    self._content_hash.update(frame.image[::DIGEST_ROW_STRIDE].tobytes())
                    yield ReadableFrame(frame.name, frame.image, frame.annotation_box)
        except CorruptVideoError as error:
            self._decode_error = str(error)

    def get_read_stats(self) -> Arrays:
        """Return an array for each of `READ_STATS_KEYS`, for the frames read so far."""
        return {
            "frames_read": np.asarray(len(self.frame_names)),
            "unreadable_frames": np.array(self._unreadable_frame_names, dtype=str),
            "content_hash": np.asarray(self._content_hash.hexdigest()),
            "decode_error": np.asarray(self._decode_error),
            "unused_streams": np.asarray("".join(self._unused_streams)),
        }


class FaceObservation(NamedTuple):
    """One tracked face, with the whole frame that contains it."""

    frame_name: str
    image: np.ndarray
    face_id: int
    roi: RotatedRoi


class TrackedVideo:
    """A cropper's input: a video, and the ROIs of the faces to crop from it."""

    def __init__(self, video: Video, track_record: Arrays, row_selection: np.ndarray) -> None:
        """`row_selection` is a mask or sorted indices into the `track_record` of `video`."""
        self.video = video
        self._rois = track_record["rois"][row_selection]
        self._frame_names = track_record["frames"][row_selection]
        self._face_ids = track_record["face_ids"][row_selection]

    @property
    def is_still_set(self) -> bool:
        """Whether the frames are unrelated stills, so that none predicts the next."""
        return self.video.stills is not None

    def iter_observations(self, *, colour: bool) -> Iterator[FaceObservation]:
        """Yield the selected faces in frame order, in BGR frames if `colour`, and otherwise grey.

        A decode error ends the iteration silently, since the tracking stage has recorded it.
        """
        rows_by_frame = groupby(range(len(self._frame_names)), self._frame_names.__getitem__)
        selected_names = set(self._frame_names)
        with (
            suppress(CorruptVideoError),
            closing(
                read_frames(self.video, colour=colour, selected_names=selected_names)
            ) as frames,
        ):
            for frame_name, rows in rows_by_frame:
                image = next((frame.image for frame in frames if frame.name == frame_name), None)
                if image is None:
                    return
                for row in rows:
                    roi = RotatedRoi(*self._rois[row].tolist())
                    yield FaceObservation(str(frame_name), image, int(self._face_ids[row]), roi)
