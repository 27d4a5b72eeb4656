"""A method with `max_frames` decodes and crops only its sample of frames."""

from pathlib import Path

import numpy as np
import pytest

from default_faces import track_faces
from facereel.datasets import shards
from facereel.faces.cropping import crop_tracked_faces
from facereel.faces.detection_stats import read_detection_stats
from facereel.faces.face import Face
from facereel.graph.score_sets import build_score_set
from facereel.graph.stage import list_paths
from facereel.media import frames
from facereel.reporting.detection_tables import build_detection_table
from facereel.storage.records import RecordStore, concatenate_record_chunks
from facereel.tracking import pipeline
from facereel.tracking.pipeline import TrackingPipeline
from faces.astronaut import make_square, render_frame
from in_process import InProcess
from tiny_project import write_synthetic_video

FACE_BOX = make_square(60, 50, 80)
FACE_FRAME = render_frame(FACE_BOX)
# An empty frame name applies the box to every frame.
ANNOTATIONS = (("", *FACE_BOX),)
METHOD = {"faces": {"use": "mesh"}, "features": {"use": "lbp"}, "matcher": {"use": "mean_cosine"}}


@pytest.fixture
def decoded_indices(monkeypatch):
    """The index of each frame file that has been decoded, in order."""
    indices = []
    read_image_file = frames.read_image_file

    def read_and_record(path, colour):
        indices.append(int(Path(path).stem))
        return read_image_file(path, colour=colour)

    monkeypatch.setattr(frames, "read_image_file", read_and_record)
    return indices


def crop_three_frames(video, track_record, successful_indices):
    """Return the face record from a cropper that succeeds only in `successful_indices`."""

    def find_faces(footage):
        for frame_name, image, *_ in footage.iter_observations(colour=False):
            if int(Path(frame_name).stem) in successful_indices:
                yield Face(frame_name, FACE_BOX, FACE_BOX, image)

    chunks = crop_tracked_faces(video, track_record, find_faces, max_frames=3)
    return concatenate_record_chunks(chunk for _, chunk in chunks)


def test_cropping_decodes_only_sampled_frames(make_video, networks, decoded_indices):
    video = make_video([FACE_FRAME] * 12)
    track_record = track_faces(video, networks)
    decoded_indices.clear()

    face_record = crop_three_frames(video, track_record, successful_indices=range(12))

    assert decoded_indices == [2, 6, 10]
    assert face_record["frames"].tolist() == ["2.bmp", "6.bmp", "10.bmp"]
    assert (face_record["frames_read"], face_record["frames_skipped"]) == (12, 9)


def test_cropping_retries_skipped_frames_if_sample_has_no_face(make_video, networks):
    video = make_video([FACE_FRAME] * 12)
    face_record = crop_three_frames(video, track_faces(video, networks), successful_indices=[0, 7])
    assert face_record["frames"].tolist() == ["0.bmp", "7.bmp"]
    assert "frames_skipped" not in face_record


def test_annotated_video_is_tracked_only_in_sampled_frames(make_video, networks, decoded_indices):
    video = make_video([FACE_FRAME] * 12, annotated_boxes=ANNOTATIONS)
    track_record = TrackingPipeline(networks, min_face=24).track_video(video, max_frames=3)
    assert track_record["is_detected"].tolist() == [True] * 3
    assert decoded_indices == [2, 6, 10]


def test_all_frames_are_tracked_if_sample_has_no_face(make_video, networks):
    blank_frames = [np.full_like(FACE_FRAME, 90)] * 11
    video = make_video([FACE_FRAME, *blank_frames], annotated_boxes=ANNOTATIONS)
    track_record = TrackingPipeline(networks, min_face=24).track_video(video, max_frames=3)
    assert track_record["frames"][track_record["is_detected"]].tolist() == ["0.bmp"]


def test_all_frames_are_tracked_if_sample_has_only_profiles(make_video, networks, monkeypatch):
    monkeypatch.setattr(pipeline, "MIN_PROFILE_YAW", 0)
    video = make_video([FACE_FRAME] * 12, annotated_boxes=ANNOTATIONS)
    track_record = TrackingPipeline(networks, min_face=24).track_video(video, max_frames=3)
    assert track_record["is_detected"].tolist() == [True] * 12


@pytest.fixture
def make_workflow(tmp_path):
    """Return a function from the name of a results directory to a workflow on four-frame videos."""
    for subject_index, video_index in np.ndindex(4, 2):
        write_synthetic_video(tmp_path / "videos", subject_index, video_index, frame_count=4)
    methods = {
        "every": METHOD,
        "two": METHOD | {"max_frames": 2},
        "four": METHOD | {"max_frames": 4},
    }
    datasets = {"mine": {"layout": "folders", "root": str(tmp_path / "videos"), "folds": 2}}
    return lambda name: InProcess(tmp_path / name, datasets=datasets, methods=methods)


def test_max_frames_gets_separate_face_stage_only_if_a_video_exceeds_it(make_workflow):
    workflow = make_workflow("results")
    protocols = workflow.graph.get_protocols("mine", "folds")
    stages = {
        name: build_score_set(workflow.graph, protocols, name).detection_stats
        for name in ("every", "two", "four")
    }
    assert stages["every"] == stages["four"] != stages["two"]

    stats_by_method = {
        name: read_detection_stats(workflow.build_cached_file(*list_paths(method_stages)))
        for name, method_stages in stages.items()
    }
    table = build_detection_table(stats_by_method, {"person_0/0": "person_0"}, {}, {})
    (row,) = table.filter(regex="^(frames_for|faces_by)").to_dict("records")
    assert row == {"faces_by_every": 4, "faces_by_two": 2, "faces_by_four": 4, "frames_for_two": 2}


def test_cheap_stages_have_fewer_shards_and_equal_scores(make_workflow, monkeypatch):
    expected_scores = make_workflow("unsharded").export_scores("mine", "two")
    monkeypatch.setattr(shards, "TARGET_SECONDS_PER_SHARD", 0.06)
    workflow = make_workflow("sharded")

    assert workflow.export_scores("mine", "two").equals(expected_scores)

    assert workflow.executed_jobs.count("crop_faces") == 4
    assert workflow.executed_jobs.count("extract_features") == 2
    feature_paths = workflow.results_directory.glob("cache/*/features/*/*.h5")
    assert sum(len(RecordStore([path]).ids) for path in feature_paths) == 8
