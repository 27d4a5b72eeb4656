"""A dataset of video files, some of them unusable, with no pairs and no stills."""

import shutil

import av
import numpy as np
import pytest

from facereel.demo.encoding import write_video
from facereel.demo.synthesis import render_video_frames
from workspace import Workspace

# A number, a spreadsheet formula, and a name that CSV must quote.
SUBJECTS = "007", "=cmd", "Zoë, Jr"
FRAME_SIZE = 320, 240
FAILURE_BY_VIDEO = {
    "Zoë, Jr/empty": "empty",
    "007/audio": "no video",
    "=cmd/blank": "no face found",
    "007/truncated": "",
}


def write_audio(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", rate=8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])


def write_synthetic_file(path, identity, video_index, frame_count):
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = render_video_frames(2, identity, video_index, frame_count=frame_count, size=FRAME_SIZE)
    write_video(path, frames)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """The default targets of nine usable videos, four unusable ones, and two probes."""
    directory = tmp_path_factory.mktemp("video_files")
    root = directory / "my videos"
    for identity, subject in enumerate(SUBJECTS):
        for index, frame_count in enumerate([1, 2, 6]):
            write_synthetic_file(root / subject / f"take {index}.mp4", identity, index, frame_count)
    (root / "Zoë, Jr/empty.MP4").touch()
    write_audio(root / "007/audio.mp4")
    write_video(root / "=cmd/blank.mp4", [np.full((*FRAME_SIZE[::-1], 3), 90, np.uint8)] * 3)
    (root / "007/truncated.mp4").write_bytes((root / "007/take 2.mp4").read_bytes()[:600])
    (root / ".DS_Store").write_bytes(b"\0")
    write_synthetic_file(directory / "unknown/Who 王.MP4", identity=2, video_index=1, frame_count=5)
    (directory / "unknown/empty.avi").touch()
    overlay = {
        "datasets": {"mine": {"layout": "folders", "root": "my videos", "probes": "unknown"}},
        "verification_methods": ["landmark_dictionary", "rank_aggregation"],
        "identification_methods": ["landmark_dictionary", "rank_aggregation"],
    }
    workspace = Workspace(directory, config=overlay)
    workspace.run_workflow()
    return workspace


def test_unusable_files_are_listed_with_their_cause(workspace):
    videos = workspace.read_table("mine/videos.csv")
    failures = videos.set_index(videos.video.str.removeprefix("'")).query("failure != ''").failure
    assert set(failures.index) == set(FAILURE_BY_VIDEO)
    assert all(cause in failures[video_id] for video_id, cause in FAILURE_BY_VIDEO.items())


def test_unusable_files_count_as_failed_probes_and_pairs(workspace):
    row = workspace.read_table("mine_identification.csv").set_index("protocol").loc["S2"]
    assert (row.method, row.probes, row.failed_probes) == ("landmark_dictionary", 13, 4)
    assert 5 <= row.correct <= 9
    row = workspace.read_table("mine_verification.csv").iloc[0]
    assert (row.pairs, row.failed_pairs) == (13 * 12, 13 * 12 - 9 * 8)


def test_no_video_is_compared_with_itself(workspace):
    scores = workspace.read_table("mine/scores/landmark_dictionary.csv")
    assert len(scores) and not (scores.video_a == scores.video_b).any()


def test_changed_atom_count_reuses_faces_features_and_partitions(workspace):
    rules = set(workspace.count_pending_jobs(matchers={"video_dictionary": {"atoms": 8}}))
    assert "learn_dictionaries" in rules
    assert rules.isdisjoint({"detect_faces", "extract_features", "partition_videos"})


@pytest.mark.parametrize(
    ("target", "expected_hint"),
    [
        ("mbgc_identification.csv", "NIST"),
        ("mine/SD-HD_roc.pdf", "Choose from: S2, S3, S4"),
        ("mine/faces/pairs.png", "datasets.mine.show_faces"),
    ],
)
def test_unavailable_target_is_rejected_with_a_hint(workspace, target, expected_hint):
    assert expected_hint in workspace.get_rejection_message(f"results/{target}")


def test_face_images_are_not_default_targets(workspace):
    assert not (workspace.directory / "results/mine/faces").exists()


def test_unlabelled_probe_gets_a_ranked_list_of_subjects(workspace):
    matches = workspace.read_table("mine/matches/landmark_dictionary.csv").set_index("probe")
    assert matches.failure["empty"] == "empty file"
    assert set(matches.accepted) == {""}
    candidates = matches.loc["Who 王"]
    assert candidates["rank"].tolist() == ["1", "2", "3"]
    assert set(candidates.subject) == {"007", "'=cmd", "Zoë, Jr"}
    top_match = candidates.iloc[0]
    assert (top_match.subject, top_match.video) == ("Zoë, Jr", "Zoë, Jr/take 1")
    assert "takes 99 labelled videos" in top_match.note


def test_duplicate_video_is_reported(workspace, tmp_path):
    modified = workspace.copy(tmp_path / "copy")
    subject_directory = modified.directory / "my videos/007"
    shutil.copy(subject_directory / "take 2.mp4", subject_directory / "take 9.mov")
    modified.run_workflow("results/mine_comparison.md", "results/mine_det.png")
    videos = modified.read_table("mine/videos.csv").query("duplicate_of != ''")
    assert videos[["video", "duplicate_of"]].to_numpy().tolist() == [["007/take 9", "007/take 2"]]
    markdown = modified.read_text("mine_comparison.md")
    assert "Near-duplicate videos, excluded (see videos.csv): 1" in markdown


def test_mistyped_root_does_not_fall_back_to_the_demo(workspace):
    message = workspace.get_rejection_message(datasets={"mine": {"root": "my video"}})
    assert "my video is not a directory" in message
