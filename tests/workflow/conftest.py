"""Finished runs that tests share. A test that changes any file works on a copy."""

import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from facereel.config.defaults import merge_config
from facereel.demo.synthesis import render_video_frames
from in_process import InProcess
from tiny_project import SCORES, create_tiny_project
from workspace import Workspace

YTF_METHODS = ["rank_aggregation", "rank_aggregation_union", "min_distance"]
YTF_FRAME_SIZE = 320, 240


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The finished demo, with its `console_output`. It downloads the face networks itself."""
    workspace = Workspace(tmp_path_factory.mktemp("demo"), config={"models": {"face_mesh": None}})
    workspace.console_output = workspace.run_workflow(progress=True).text
    return workspace


def write_ytf_dataset(root):
    """Write 10 subjects, of whom 2 are in no pair, with a corrupt frame and a blank video."""
    frame_root = root / "frame_images_DB"
    for identity, video_index in np.ndindex(10, 2):
        directory = frame_root / f"synthetic_0{identity}/{video_index}"
        directory.mkdir(parents=True)
        images = render_video_frames(1, identity, video_index, frame_count=4, size=YTF_FRAME_SIZE)
        for index, image in enumerate(images):
            (directory / f"{index}.jpg").write_bytes(cv2.imencode(".jpg", image)[1])
    (frame_root / "synthetic_00/0/1.jpg").write_bytes(b"not an image")
    for path in (frame_root / "synthetic_01/1").iterdir():
        cv2.imwrite(str(path), np.full(YTF_FRAME_SIZE[::-1], 90, np.uint8))
    # Each subject has one genuine and one impostor pair, in one of two folds.
    rows = [
        f"{first // 4 + 1}, 1, synthetic_0{first}/0, synthetic_0{second}/1, {int(first == second)}"
        for first in range(8)
        for second in (first, first ^ 1)
    ]
    (root / "splits.txt").write_text("\n".join(rows))


@pytest.fixture(scope="session")
def finished_ytf(tmp_path_factory):
    """The ROC and table of a small dataset in YTF's layout, in a path that needs shell quoting."""
    directory = tmp_path_factory.mktemp("ytf") / "a directory's name"
    write_ytf_dataset(directory / "data/ytf")
    overlay = {
        "datasets": {"ytf": {"shards": 2, "verification_methods": YTF_METHODS}},
        "stills": {"shards": 1},
    }
    targets = "results/ytf_roc.pdf", "results/ytf_verification.csv"
    workspace = Workspace(directory, targets, overlay)
    workspace.run_workflow()
    return workspace


@pytest.fixture
def ytf(finished_ytf, tmp_path):
    """A copy of `finished_ytf`."""
    return finished_ytf.copy(tmp_path / "copy")


@pytest.fixture(scope="session")
def finished_tiny(tmp_path_factory):
    """The tiny project, with its table and its score file."""
    workspace = create_tiny_project(tmp_path_factory.mktemp("tiny"))
    workspace.run_workflow(*workspace.targets, f"results/{SCORES}")
    return workspace


@pytest.fixture
def unload_plugin_package(monkeypatch):
    """Each tiny project has its own package `lab`, so unload any that an earlier test imported."""
    monkeypatch.setattr(sys, "path", [path for path in sys.path if not Path(path, "lab").is_dir()])
    for module_name in ("lab", "lab.pixels", "lab.consts"):
        sys.modules.pop(module_name, None)


@pytest.fixture
def tiny(finished_tiny, tmp_path, unload_plugin_package):
    """A copy of `finished_tiny`."""
    workspace = finished_tiny.copy(tmp_path / "copy")
    # Restores overlay.yaml, which may hold the overrides of an earlier test.
    workspace.build_command()
    return workspace


@pytest.fixture
def open_in_process(monkeypatch):
    """A function that enters a workspace, and returns an `InProcess` that shares its cache."""

    def open_workspace(workspace, **overrides):
        monkeypatch.chdir(workspace.directory)
        overlay = merge_config(workspace.config, overrides)
        return InProcess(workspace.directory / "results", **overlay)

    return open_workspace
