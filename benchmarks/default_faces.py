"""Track and crop a video's faces with the default settings, as the workflow's two jobs do."""

from functools import cache
from pathlib import Path

import numpy as np

from facereel.config.defaults import load_default_config
from facereel.config.methods import resolve_cropper
from facereel.config.schema import load_config
from facereel.datasets.model import Box, Video
from facereel.faces.boxes import compute_box_side
from facereel.faces.cropping import crop_tracked_faces
from facereel.faces.haar import load_cascade
from facereel.method.components import FunctionSpec, bind_function
from facereel.storage.records import Arrays, concatenate_record_chunks
from facereel.tracking.pipeline import TrackingPipeline

DEFAULT_CONFIG = load_config(load_default_config())


@cache
def _get_cropper_spec(name: str) -> FunctionSpec:
    return resolve_cropper(DEFAULT_CONFIG, name).spec


def track_faces(video: Video, networks_path: Path) -> Arrays:
    """Return the track record of `video`, from the models in `networks_path`."""
    pipeline = TrackingPipeline(networks_path, min_face=DEFAULT_CONFIG.people.min_face)
    return pipeline.track_video(video)


def crop_faces(
    video: Video, networks_path: Path, cropper_name: str, track_record: Arrays | None = None
) -> Arrays:
    """Return the target's face record in `video`, from the cropper `cropper_name`.

    Without a `track_record`, the video is tracked first. The models are in `networks_path`.
    """
    cropper = bind_function(_get_cropper_spec(cropper_name), {"networks": networks_path})
    chunks = crop_tracked_faces(video, track_record or track_faces(video, networks_path), cropper)
    face_record = concatenate_record_chunks(chunk for _, chunk in chunks)
    # A record without faces has no geometry.
    return {"geometry": np.empty((0, 9)), **face_record}


def detect_largest_face(grey_image: np.ndarray) -> Box | None:
    """Return the largest face from detectMultiScale on all of `grey_image`, at default settings."""
    settings = DEFAULT_CONFIG.trackers["haar"]
    min_face = DEFAULT_CONFIG.people.min_face
    boxes = load_cascade(settings["cascade"]).detectMultiScale(
        grey_image, settings["scale_step"], settings["min_neighbours"], minSize=(min_face, min_face)
    )
    return max((Box(*box) for box in boxes), key=compute_box_side, default=None)
