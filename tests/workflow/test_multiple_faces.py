"""Videos that show several identities."""

import numpy as np
import pandas as pd
import pytest

from facereel.datasets.model import get_subject
from facereel.demo.synthesis import render_video_frames
from facereel.notebook import Recogniser
from in_process import InProcess
from tiny_project import write_images
from workspace import Workspace

FRAME_WIDTH, FRAME_HEIGHT = 200, 160
FRAMES_PER_CLIP = 8
METHODS = {
    "lbp_cosine": {
        "faces": {"use": "mesh"},
        "features": {"use": "lbp"},
        "matcher": {"use": "mean_cosine"},
    }
}


def render_clips(identity):
    """Return the frames of the two halves of one video of `identity`."""
    size = FRAME_WIDTH, FRAME_HEIGHT
    frames = list(render_video_frames(5, identity, 0, frame_count=2 * FRAMES_PER_CLIP, size=size))
    return frames[:FRAMES_PER_CLIP], frames[FRAMES_PER_CLIP:]


def stack_horizontally(left_clip, right_clip):
    return [np.hstack(frames) for frames in zip(left_clip, right_clip, strict=True)]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A finished run, in which the video p0/pair and both probes show two identities."""
    directory = tmp_path_factory.mktemp("multiple_faces")
    clips = [render_clips(identity) for identity in range(4)]
    for identity, clip_index in np.ndindex(3, 2):
        write_images(directory / f"videos/p{identity}/{clip_index}", clips[identity][clip_index])
    write_images(directory / "videos/p0/pair", stack_horizontally(clips[0][0][::-1], clips[3][0]))
    write_images(directory / "unknown/=together", stack_horizontally(clips[1][1], clips[2][1]))
    write_images(directory / "unknown/in turn", clips[0][1] + clips[2][0])
    dataset = {"layout": "folders", "root": "videos", "probes": "unknown", "show_faces": True}
    overlay = {
        "datasets": {"mine": dataset},
        "methods": METHODS,
        "verification_methods": list(METHODS),
        "identification_methods": list(METHODS),
    }
    workspace = Workspace(directory, config=overlay)
    workspace.run_workflow(
        "all",
        "results/mine_verification.md",
        "results/mine/tracks.csv",
        "results/mine/probe_tracks.csv",
        "results/mine/contact_sheets/mesh.pdf",
    )
    return workspace


def test_tracks_list_every_face_in_frame_coordinates(workspace):
    tracks = workspace.read_table("mine/tracks.csv")
    assert list(tracks) == ["video", "person", "is_subject", "frame", "x", "y", "width", "height"]
    assert len(tracks) == 8 * FRAMES_PER_CLIP
    faces = tracks.query("video == 'p0/pair'")
    assert faces.groupby("person").is_subject.sum().to_dict() == {1: FRAMES_PER_CLIP, 2: 0}
    frame_halves = ((faces.x + faces.width / 2) // FRAME_WIDTH).groupby(faces.person).unique()
    assert sorted(half.item() for half in frame_halves) == [0, 1]


def test_ambiguous_target_is_reported_in_the_listing_and_the_caption(workspace):
    ambiguous_videos = workspace.read_table("mine/videos.csv").query("close_choice != ''")
    assert ambiguous_videos.video.tolist() == ["p0/pair"]
    markdown = workspace.read_text("mine_verification.md")
    assert "ambiguous target subject (see videos.csv): 1" in markdown


def test_manifest_box_on_one_frame_selects_the_target(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(workspace.directory)
    tracks = workspace.read_table("mine/tracks.csv")
    boxes = tracks.query("frame == '5.bmp' and (is_subject or video == 'p0/pair')")
    manifest_path = tmp_path / "list.csv"
    dataset = {"layout": "manifest", "root": "videos", "manifest": str(manifest_path)}
    for is_left in (True, False):
        rows = boxes[(boxes.video != "p0/pair") | ((boxes.x < FRAME_WIDTH) == is_left)]
        rows = rows.assign(path=rows.video, subject=rows.video.map(get_subject))
        rows.drop(columns=["video", "person"]).to_csv(manifest_path, index=False)
        runner = InProcess(
            tmp_path / "results",
            datasets={"mine": dataset},
            methods=METHODS,
            verification_methods=list(METHODS),
        )
        scores = runner.export_scores("mine", "lbp_cosine").set_index(["video_a", "video_b"]).score
        assert (scores["p0/pair", "p0/1"] > 0.95 * scores["p0/0", "p0/1"]) == is_left
        runner.build_table("mine")
        assert "ambiguous target" not in runner.markdown


def test_each_identity_in_a_probe_is_matched_separately(workspace):
    top_matches = workspace.read_table("mine/matches/lbp_cosine.csv").query("rank == 1")
    tracks = workspace.read_table("mine/probe_tracks.csv").rename(columns={"video": "probe"})
    first_faces = tracks.drop_duplicates(["probe", "person"]).sort_values(["probe", "frame", "x"])
    matches = pd.merge(first_faces, top_matches, on=["probe", "person"])
    assert matches[["probe", "subject"]].to_numpy().tolist() == [
        ["'=together", "p1"],
        ["'=together", "p2"],
        ["in turn", "p0"],
        ["in turn", "p2"],
    ]


def test_match_page_names_subjects_only_with_show_faces(workspace, tmp_path):
    page = "mine/matches/lbp_cosine.html"
    assert workspace.read_text(page).count("<td>p2</td>") == 2
    assert (workspace.directory / "results/mine/faces/matches.png").exists()
    anonymous = workspace.copy(tmp_path / "copy")
    anonymous.run_workflow(f"results/{page}", datasets={"mine": {"show_faces": False}})
    assert anonymous.read_text(page).count("<tr>") == 4
    assert not any(name in anonymous.read_text(page) for name in ("p2", "together"))


def test_recogniser_warns_of_an_ambiguous_target(workspace):
    pathvars = {"results": str(workspace.directory / "results")}
    recogniser = Recogniser("lbp_cosine", methods=METHODS, pathvars=pathvars)
    with pytest.warns(UserWarning, match="pair shows several people"):
        recogniser.template(workspace.directory / "videos/p0/pair")
