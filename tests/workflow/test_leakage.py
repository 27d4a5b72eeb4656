"""No training set or dictionary contains a test subject, and no trial compares duplicates."""

import json
import shutil
from contextlib import chdir
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from facereel.demo.encoding import write_video
from facereel.demo.synthesis import render_video_frames
from facereel.errors import InputError
from in_process import InProcess
from tiny_project import (
    FRAME_SIZE,
    SEED,
    create_tiny_project,
    write_images,
    write_stills,
    write_synthetic_video,
)

METHODS_WITH_STILLS = ["ranked", "learned"]
PAIR_FILE_DATASETS = {"mine": {"folds": None, "pairs": "pairs.txt"}}


@pytest.fixture(scope="module")
def cached_project(tmp_path_factory):
    """Nine subjects and some stills, whose faces are already cached."""
    workspace = create_tiny_project(tmp_path_factory.mktemp("leakage"), subject_count=9)
    write_stills(workspace.directory / "photos")
    workspace.config = workspace.config | {"stills": {"root": "photos"}}
    with chdir(workspace.directory):
        runner = InProcess(workspace.directory / "results", **workspace.config)
        runner.export_scores("mine", "ranked", "all_pairs")
    return workspace


@pytest.fixture
def plan_project(cached_project, tmp_path, monkeypatch, unload_plugin_package, open_in_process):
    """Enter a copy of the project. The function returns a runner for its current files."""
    workspace = cached_project.copy(tmp_path / "copy")
    monkeypatch.chdir(workspace.directory)
    return partial(open_in_process, workspace)


def read_images(directory):
    return [cv2.imread(str(path)) for path in sorted(Path(directory).iterdir())]


def reencode_images(images):
    """Return near-duplicates of `images`: downscaled, and compressed as JPEG."""
    resized = (cv2.resize(image, (140, 112), interpolation=cv2.INTER_AREA) for image in images)
    encoded = (cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 70])[1] for image in resized)
    return [cv2.imdecode(buffer, cv2.IMREAD_COLOR) for buffer in encoded]


def write_pair_file(subjects_by_fold):
    rows = (
        f"{fold}, 1, {first}/0, {second}/1, {int(first == second)}\n"
        for fold, subjects in enumerate(subjects_by_fold, 1)
        for first in subjects
        for second in subjects
    )
    Path("pairs.txt").write_text("".join(rows))


def write_long_video():
    """Replace the video person_0/0 with 12 frames, and return them."""
    frames = list(render_video_frames(SEED, 0, 0, frame_count=12, size=FRAME_SIZE))
    write_images(Path("videos/person_0/0"), frames)
    return frames


def write_duplicates(frames):
    """Write three duplicates of person_0/0, whose images are `frames`, and return their ids."""
    shutil.copytree("videos/person_0/0", "videos/person_0/same")
    write_video(Path("videos/person_0/small.mp4"), reencode_images(frames))
    write_video(Path("videos/person_1/cut.mp4"), frames[4:])
    return {"person_0/same", "person_0/small", "person_1/cut"}


@pytest.mark.parametrize("method", METHODS_WITH_STILLS)
@pytest.mark.parametrize("shared", ["name", "file"])
def test_stills_of_a_test_subject_change_no_score(plan_project, method, shared):
    expected = plan_project().export_scores("mine", method, "all_pairs")
    write_stills(Path("more_photos"), subject_count=7)
    if shared == "name":
        Path("more_photos/other_6").rename("photos/Person 3")
    else:
        Path("more_photos/other_6").rename("photos/101")
        shutil.copy("videos/person_3/1/0.bmp", "photos/101/holiday.bmp")
    actual = plan_project().export_scores("mine", method, "all_pairs")
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize("method", METHODS_WITH_STILLS)
def test_stills_that_duplicate_test_frames_are_rejected_until_excluded(plan_project, method):
    expected = plan_project().export_scores("mine", method, "all_pairs")
    write_images(Path("photos/101"), reencode_images(read_images("videos/person_3/1")))
    with pytest.raises(InputError, match=r"101.*person_3/1.*leave_out: \[\"101\"\]"):
        plan_project().export_scores("mine", method, "all_pairs")
    actual = plan_project(stills={"leave_out": ["101"]}).export_scores("mine", method, "all_pairs")
    pd.testing.assert_frame_equal(actual, expected)


def test_dataset_with_numeric_ids_is_rejected_as_its_own_stills(plan_project):
    for subject_id, directory in enumerate(sorted(Path("videos").iterdir()), 101):
        directory.rename(f"videos/{subject_id}")
    with pytest.raises(InputError, match="every subject of the stills is tested"):
        plan_project(stills={"root": "videos"}).export_predictions("mine", "learned")


@pytest.mark.parametrize("shared", ["name", "video", "frame"])
def test_fold_is_not_trained_on_an_alias_of_its_subject(plan_project, shared):
    folds = [[f"person_{index}" for index in range(start, start + 3)] for start in (0, 3, 6)]
    write_pair_file(folds)
    expected = plan_project(datasets=PAIR_FILE_DATASETS).export_scores("mine", "learned")

    alias = "Person 0" if shared == "name" else "alias"
    for video_index in (0, 1):
        write_synthetic_video(Path("videos"), 20, video_index, subject=alias, frame_count=4)
    if shared == "video":
        shutil.rmtree("videos/alias/0")
        write_images(Path("videos/alias/0"), reencode_images(read_images("videos/person_0/0")))
    if shared == "frame":
        shutil.copy("videos/person_0/0/1.bmp", "videos/alias/0/2.bmp")
    folds[1].append(alias)
    write_pair_file(folds)
    actual = plan_project(datasets=PAIR_FILE_DATASETS).export_scores("mine", "learned")
    pd.testing.assert_frame_equal(actual.query("fold == 1"), expected.query("fold == 1"))


def test_supervised_training_requires_several_stills_per_subject(plan_project):
    with pytest.raises(InputError, match=r"stills\.limit.* at least 12"):
        plan_project(stills={"limit": 7}).export_predictions("mine", "learned")
    assert len(plan_project(stills={"limit": 7}).export_predictions("mine", "ranked"))
    assert len(plan_project(stills={"limit": 12}).export_predictions("mine", "learned"))
    for path in Path().glob("photos/*/[12].png"):
        cv2.imwrite(str(path), np.zeros((50, 50), np.uint8))
    with pytest.raises(InputError, match="No subject in the stills has two"):
        plan_project().export_predictions("mine", "learned")


@pytest.mark.parametrize("method", ["custom", "ranked"])
def test_duplicates_change_no_leave_one_out_result(plan_project, method):
    def export_results():
        runner = plan_project()
        scores = runner.export_scores("mine", method, "all_pairs")
        return scores, runner.export_predictions("mine", method)

    frames = write_long_video()
    expected_tables = export_results()
    write_duplicates(frames)
    for actual, expected in zip(export_results(), expected_tables, strict=True):
        pd.testing.assert_frame_equal(actual, expected)


def test_duplicates_are_excluded_from_generated_pairs_but_not_from_listed_ones(plan_project):
    duplicate_ids = write_duplicates(write_long_video())
    generated = plan_project().export_scores("mine", "custom")
    assert "person_0/0" in set(generated.video_a)
    assert duplicate_ids.isdisjoint({*generated.video_a, *generated.video_b})

    Path("pairs.txt").write_text("1,1,person_0/0,person_0/small,1\n1,2,person_0/0,person_2/0,0")
    runner = plan_project(datasets=PAIR_FILE_DATASETS)
    listed = runner.export_scores("mine", "custom")
    assert listed.video_b.tolist() == ["person_0/small", "person_2/0"]
    metadata = json.loads(Path("results/facts.json").read_text())
    assert metadata["duplicates"] == dict.fromkeys(duplicate_ids, "person_0/0")
    runner.build_table("mine")
    assert "inflate accuracy (see videos.csv): 1. " in runner.markdown
