"""Grey crops from OpenCV's Haar cascade, as in Bhatt et al., run around each tracked ROI."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from facereel.faces.face import Face, crop_to_roi
from facereel.faces.frame_reader import TrackedVideo
from facereel.faces.haar import CascadeScanner, HaarDetector, get_cascade_path

CascadeName = Literal["frontalface_alt2", "frontalface_alt", "frontalface_default"]


@cache
def _load_vector_scanner(cascade: str) -> CascadeScanner:
    # Imported late, since the mesh cropper imports this module and does not need Numba.
    from facereel.faces.vector_cascade import VectorCascade

    return VectorCascade(get_cascade_path(cascade)).scan_patch


def find_faces(
    footage: TrackedVideo,
    *,
    cascade: CascadeName,
    scale_step: Annotated[float, Field(gt=1, le=2)],
    min_neighbours: PositiveInt,
    min_face: PositiveInt,
    max_crop: PositiveInt,
) -> Iterator[Face]:
    """Yield a crop of at most `max_crop` pixels a side wherever `cascade` confirms an ROI.

    The ROIs are those of `footage`. `scale_step`, `min_neighbours` and `min_face` (pixels) are as
    in `detectMultiScale`.
    """
    detector = HaarDetector(
        cascade=cascade,
        scale_step=scale_step,
        min_neighbours=min_neighbours,
        min_face=min_face,
        scanner=_load_vector_scanner(cascade),
    )
    for frame_name, grey_image, face_id, tracked_roi in footage.iter_observations(colour=False):
        if face_roi := detector.refine_roi(grey_image, tracked_roi):
            # A roll that was tried only to help the cascade must not rotate the crop.
            roll = tracked_roi.crop_roll
            _, crop = crop_to_roi(grey_image, face_roi._replace(roll=roll), max_crop)
            yield Face(frame_name, face_roi.box, face_roi.box, crop, None, roll, face_id)
