"""Saved models and exported crops, including the examples of docs/saved-models.md."""

import shlex
import shutil

import cv2
import h5py
import numpy as np
import pytest
import yaml

from doc_examples import read_code_blocks
from facereel.datasets.model import Video
from facereel.errors import InputError
from facereel.media.frames import read_frames
from facereel.notebook import Recogniser
from tiny_project import write_faceless_video, write_synthetic_video
from workspace import ROOT


def parse_target(command):
    (target,) = (word for word in shlex.split(command) if word.startswith("results/"))
    return target


MODEL_COMMAND, LOAD_SOURCE, CROP_OVERLAY, CROP_COMMAND = read_code_blocks("saved-models.md")
MODEL_TARGET = parse_target(MODEL_COMMAND)
CROP_TARGET = parse_target(CROP_COMMAND)
CROP_CONFIG = yaml.safe_load(CROP_OVERLAY)


def read_images(video_path):
    return [frame.image for frame in read_frames(Video("", "", str(video_path)), colour=True)]


@pytest.fixture(scope="module")
def exported_demo(demo, tmp_path_factory):
    """A copy of the demo, after the page's two commands."""
    workspace = demo.copy(tmp_path_factory.mktemp("exports") / "copy")
    # A shell's completion appends the slash to a directory.
    result = workspace.run_workflow(MODEL_TARGET, f"{CROP_TARGET}/", **CROP_CONFIG)
    assert "This model holds face data" in result.text
    return workspace


def test_loaded_model_reproduces_the_score_in_another_directory(
    exported_demo, tmp_path, monkeypatch, capsys
):
    pair = exported_demo.read_table("demo/scores/rank_aggregation.csv").iloc[0]
    (video_root,) = exported_demo.directory.glob("results/cache/demo/demo_media/*/1of1.*/")
    monkeypatch.chdir(tmp_path)
    shutil.copy(exported_demo.directory / MODEL_TARGET, ".")
    shutil.copy(video_root / f"{pair.video_a}.mp4", "first.mp4")
    shutil.copy(video_root / f"{pair.video_b}.mp4", "second.mp4")
    images = read_images("first.mp4")
    for index in (1, 2):
        cv2.imwrite(f"frame_{index}.png", images[index])
    expected_paths = set(tmp_path.iterdir())

    exec(LOAD_SOURCE, {})

    file_score, array_score, notice = capsys.readouterr().out.splitlines()
    assert float(file_score) == pytest.approx(pair.score, abs=1e-6)
    assert 0 < float(array_score) < 1
    with h5py.File("rank_aggregation.h5") as model_file:
        assert model_file.attrs["face_data"].decode() == notice
    assert "person's name" in notice
    assert set(tmp_path.iterdir()) == expected_paths


def test_crops_are_aligned_indexed_and_rebuilt_when_stale(exported_demo):
    index = exported_demo.read_table("demo/crops/index.csv")
    directory = exported_demo.directory / CROP_TARGET
    crop_paths = [str(path.relative_to(directory)) for path in directory.rglob("*.jpg")]
    assert sorted(index.path) == sorted(crop_paths)
    assert len(index) == 80 * 4 and (index.path.str.split("/").str[0] == index.subject).all()
    crops = np.array(
        [cv2.imread(str(directory / path), cv2.IMREAD_GRAYSCALE) for path in crop_paths]
    )
    assert crops.shape[1:] == (160, 160)
    # The mean face is darker at the template's eye than on the cheek below it.
    assert crops[:, 50, 51].mean() < 0.7 * crops[:, 80, 51].mean()

    targets = CROP_TARGET, MODEL_TARGET
    assert exported_demo.count_pending_jobs(*targets, **CROP_CONFIG) == {}
    assert exported_demo.count_pending_jobs(*targets) == {"write_crops": 1}
    (directory / index.path[0]).unlink()
    assert exported_demo.count_pending_jobs(*targets, **CROP_CONFIG) == {"write_crops": 1}


def test_subject_names_are_escaped_in_crops_and_exports_are_purged_with_the_subject(tiny):
    write_synthetic_video(tiny.directory / "videos", 9, 0, subject="index.csv")
    write_faceless_video(tiny.directory / "videos/person_0/blank")
    tiny.run_workflow("results/mine/crops", "results/mine/models/learned.h5")
    index = tiny.read_table("mine/crops/index.csv").set_index("video")
    assert index.path["index.csv/0"].str.startswith("index%2Ecsv/").all()
    assert index.failure["person_0/blank"] == "no face found"

    shutil.rmtree(tiny.directory / "videos/index.csv")
    tiny.run_workflow("results/mine/videos.csv")
    assert not (tiny.directory / "results/mine/crops").exists()
    assert not list(tiny.directory.glob("results/mine/models/*"))


def test_model_runs_a_plugin_only_if_allowed_and_unchanged(tiny, open_in_process):
    path = open_in_process(tiny).save_model("mine", "learned")
    with pytest.raises(InputError, match=r"learned\.h5 needs code .* custom\.py\. .*own_code=True"):
        Recogniser.load(path)
    assert Recogniser.load(path, own_code=True).fitted_on == ["all of mine"]
    (tiny.directory / "custom.py").write_text("SYMMETRIC = False")
    with pytest.raises(InputError, match=r"custom\.py has changed since"):
        Recogniser.load(path, own_code=True)


def test_model_of_a_fold_reproduces_only_that_fold(tiny, open_in_process):
    runner = open_in_process(tiny)
    recogniser = Recogniser.load(runner.save_model("mine", "learned", "folds", "2"), own_code=True)
    for pair in runner.export_scores("mine", "learned").groupby("fold").head(1).itertuples():
        score = recogniser.compare(f"videos/{pair.video_a}", f"videos/{pair.video_b}")
        assert (score == pytest.approx(pair.score, rel=1e-4)) == (pair.fold == 2)
    with pytest.raises(InputError, match="SPLIT is one of: 1, 2"):
        runner.save_model("mine", "learned", "folds", "3")
    with pytest.raises(InputError, match="made of other methods"):
        runner.save_model("mine", "fused")


def test_arrays_score_like_files_and_a_saved_model_has_no_local_path(
    tiny, dlib_weights, monkeypatch
):
    monkeypatch.chdir(tiny.directory)
    model_path = tiny.directory / "cots.h5"
    Recogniser("cots", features={"dlib_resnet": {"model": dlib_weights}}).save(model_path)
    assert b"site-packages" not in model_path.read_bytes()
    recogniser = Recogniser.load(model_path)
    assert recogniser.face_data == ""

    probe_path = "videos/person_0/0"
    reference = recogniser.template("videos/person_0/1")
    bgr_frames = np.array(read_images(probe_path))
    rgb_frames = bgr_frames[..., ::-1]
    expected_score = recogniser.compare(probe_path, reference)
    assert recogniser.compare(bgr_frames, reference) == expected_score
    assert recogniser.compare(rgb_frames, reference) != expected_score
    assert recogniser.compare(list(rgb_frames), reference, channels="rgb") == expected_score
    expected_frame_score = recogniser.compare(f"{probe_path}/0.bmp", reference)
    assert recogniser.compare(bgr_frames[0], reference) == expected_frame_score
    for invalid_frames in (bgr_frames / 255, bgr_frames.transpose(0, 3, 1, 2), None):
        with pytest.raises(InputError, match="Give each frame as uint8"):
            recogniser.compare(invalid_frames, reference)


def test_model_of_format_version_1_reproduces_its_scores(networks, tmp_path):
    """The committed file lacks the face networks, so the test adds them again."""
    path = shutil.copy(ROOT / "tests/released/model_version_1.h5", tmp_path)
    with h5py.File(path, "a") as model_file:
        model_file["files/networks"] = np.fromfile(networks, np.uint8)
    recogniser = Recogniser.load(path)
    video_root = ROOT / "tests/released/project/videos"
    genuine_score, impostor_score = (
        recogniser.compare(video_root / "synthetic_00/0.mp4", video_root / name)
        for name in ("synthetic_00/1.mp4", "synthetic_01/1.mp4")
    )
    assert (genuine_score, impostor_score) == pytest.approx((-1.275, -0.913), abs=0.03)
