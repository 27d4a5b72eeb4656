"""FeatureExtractor with a plug-in that defines `extract_batch`."""

import numpy as np
import pytest

from facereel.datasets.model import Box
from facereel.errors import InputError
from facereel.faces.chips import ARCFACE_TARGET_POINTS
from facereel.faces.face import Face
from facereel.faces.face_records import encode_face_record
from facereel.faces.landmarks import LEFT_EYE, RIGHT_EYE
from facereel.features.extraction import FeatureExtractor
from facereel.method.components import load_module

BOX = Box(0, 0, 112, 112)
PLUGIN_TEMPLATE = """
import numpy as np

BATCH_SIZE = 4
CALLS = []
BUFFER = np.zeros((4, 3))
{constants}

def load_network():
    CALLS.append("loaded")

def extract_batch(faces, network):
    CALLS.append(faces.shape)
    BUFFER[: len(faces)] = faces.mean(axis=(1, 2))
    return {result}
"""


def make_face_record(*red_levels):
    """Return a record with one uniformly red face for each of `red_levels`."""
    landmarks = np.zeros((468, 3))
    landmarks[list(LEFT_EYE), :2] = ARCFACE_TARGET_POINTS[0]
    landmarks[list(RIGHT_EYE), :2] = ARCFACE_TARGET_POINTS[1]
    landmarks[[4, 61, 291], :2] = ARCFACE_TARGET_POINTS[2:]
    images = (np.full((112, 112, 3), (0, 0, level), np.uint8) for level in red_levels)
    faces = [Face(str(n), BOX, BOX, image, landmarks) for n, image in enumerate(images)]
    return encode_face_record(faces) if faces else {"frames": np.array([], str)}


@pytest.fixture
def run_extractor(tmp_path):
    def run_plugin(face_records, constants="", result="BUFFER[: len(faces)]"):
        path = tmp_path / "plugin.py"
        path.write_text(PLUGIN_TEMPLATE.format(constants=constants, result=result))
        extract_spec, load_spec = (
            {"module": str(path), "function": name, "settings": {}}
            for name in ("extract_batch", "load_network")
        )
        extractor = FeatureExtractor(extract_spec, {"load_network": load_spec}, None)
        features_by_video = {
            video_id: chunk["features"]
            for video_id, chunk in extractor.extract_features(face_records.items(), None)
            if "features" in chunk
        }
        return features_by_video, load_module(str(path)).CALLS

    return run_plugin


def test_batches_span_videos_and_rows_are_assigned_to_their_video(run_extractor):
    levels_by_video = {"a": [20], "empty": [], "b": [40, 60, 80, 100, 120], "c": [140]}
    records = {video_id: make_face_record(*levels) for video_id, levels in levels_by_video.items()}
    features_by_video, calls = run_extractor(records, "FACE_SIZE = 24")
    assert calls == ["loaded", (4, 24, 24, 3), (3, 24, 24, 3)]
    assert list(features_by_video) == ["a", "b", "c"]
    for video_id, features in features_by_video.items():
        assert features == pytest.approx(np.outer(levels_by_video[video_id], [1, 0, 0]), abs=2)


@pytest.mark.parametrize(
    ("result", "description"),
    [
        ("BUFFER[:1]", r"shape \(1, 3\)"),
        ("BUFFER[:2, 0]", r"shape \(2,\)"),
        ("BUFFER[:2, :, None]", r"shape \(2, 3, 1\)"),
        ("None", "the object None"),
        ("[[1], [1, 2]]", "a list that is no array"),
    ],
)
def test_invalid_result_error_names_the_plugin_file(run_extractor, result, description):
    expected = rf"`extract_batch` of .*plugin\.py returned .*{description}.* 2 faces"
    with pytest.raises(InputError, match=expected):
        run_extractor({"a": make_face_record(1, 2)}, result=result)


@pytest.mark.parametrize(
    "assignment",
    [
        "FACE_SIZE = (112, 96)",
        "BATCH_SIZE = 0",
        "TEMPLATE = 'arc'",
        f"TEMPLATE = {ARCFACE_TARGET_POINTS}",
    ],
)
def test_invalid_constant_error_names_the_plugin_file(run_extractor, assignment):
    with pytest.raises(InputError, match=rf"{assignment.split()[0]} of .*plugin\.py"):
        run_extractor({"a": make_face_record(1)}, assignment)
