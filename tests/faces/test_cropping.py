"""Faces that are tracked but not cropped, and the failure reasons that are recorded for them."""

import cv2
import numpy as np
import pytest

from default_faces import crop_faces
from facereel.config.defaults import load_default_config
from facereel.config.methods import resolve_cropper
from facereel.config.schema import load_config
from facereel.datasets.model import Video
from facereel.demo.synthesis import render_video_frames
from facereel.faces.cropping import crop_tracked_faces
from facereel.method.components import bind_function
from facereel.storage.records import concatenate_record_chunks
from facereel.tracking.pipeline import TrackingPipeline
from faces.astronaut import make_square, render_frame

# The faces are 48 and about 14 pixels a side.
SMALL_FRAME = render_frame(make_square(30, 20, 48), shape=(120, 160))
TINY_FRAME = cv2.resize(
    render_frame(make_square(12, 12, 96), shape=(120, 120)), (18, 18), interpolation=cv2.INTER_AREA
)


@pytest.mark.parametrize("cropper_name", ["mesh", "haar"])
@pytest.mark.parametrize(
    ("image", "overrides", "expected_failure"),
    [
        (TINY_FRAME, {}, "the face is smaller than people.min_face (24 pixels)"),
        (TINY_FRAME, {"people": {"min_face": 12}}, ""),
        (
            SMALL_FRAME,
            {"people": {"min_face": 90}},
            "the face is smaller than people.min_face (90 pixels)",
        ),
        (
            SMALL_FRAME,
            {"trackers": {"mesh": {"min_face": 90}, "haar": {"min_face": 90}}},
            "the face is smaller than the tracker's min_face (90 pixels)",
        ),
    ],
)
def test_min_face_rejects_small_face_and_is_named_in_failure(
    make_video, networks, cropper_name, image, overrides, expected_failure
):
    config = load_config(load_default_config(**overrides))
    video = make_video([image] * 2)
    track_record = TrackingPipeline(networks, min_face=config.people.min_face).track_video(video)
    cropper = bind_function(resolve_cropper(config, cropper_name).spec, {"networks": networks})

    chunks = crop_tracked_faces(video, track_record, cropper)
    face_record = concatenate_record_chunks(chunk for _, chunk in chunks)

    assert str(face_record["failure"]) == expected_failure
    assert len(face_record["frames"]) == (0 if expected_failure else 2)


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 0, 0)])
def test_annotated_uniform_frame_is_not_cropped(tmp_path, networks, colour):
    """Its centred pixels are a zero vector, which would match any subject with a residual of 0."""
    frames = list(render_video_frames(7, 0, 0, frame_count=3, size=(160, 128)))
    frames[1] = np.full_like(frames[1], colour)
    for index, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{index}.png"), frame)
    annotations = tuple((f"{index}.png", 45, 30, 70, 70) for index in range(3))
    video = Video("a/0", "a", str(tmp_path), annotated_boxes=annotations)
    assert crop_faces(video, networks, "plain")["frames"].tolist() == ["0.png", "2.png"]
