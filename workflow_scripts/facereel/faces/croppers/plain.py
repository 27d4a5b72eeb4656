"""Colour crops of the tracked ROIs, for faces that neither the cascade nor the mesh can fit."""

from collections.abc import Iterator

from pydantic import PositiveInt

from facereel.faces.face import Face, crop_to_roi
from facereel.faces.frame_reader import TrackedVideo


def find_faces(footage: TrackedVideo, *, max_crop: PositiveInt) -> Iterator[Face]:
    """Yield an unrefined crop of each ROI in `footage`, of at most `max_crop` pixels a side."""
    for frame_name, image, face_id, roi in footage.iter_observations(colour=True):
        _, crop = crop_to_roi(image, roi._replace(roll=roi.crop_roll), max_crop)
        yield Face(frame_name, roi.box, roi.box, crop, None, roi.crop_roll, face_id)
