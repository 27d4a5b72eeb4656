"""Invalid settings stop a run before any job. Unusable videos and stills are counted."""

import json
import shutil

import pytest

from facereel.demo.output_files import write_demo_stills
from workspace import Workspace

FRAME_ROOT = "data/ytf/frame_images_DB"
SCORES = "ytf/scores/rank_aggregation.csv"


@pytest.mark.parametrize(
    ("overrides", "expected_phrases"),
    [
        ({"datasets": {"ytf": {"root": "nowhere"}}}, ["nowhere", "frame_images_DB"]),
        ({"stills": {"root": "nowhere"}}, ["nowhere", "stills.root"]),
        ({"matchers": {"rank_aggregation": {"gama": 1}}}, ["rank_aggregation.gama", "gamma"]),
        ({"seed": "many"}, ["seed", "integer"]),
    ],
)
def test_invalid_config_is_rejected_before_any_job(finished_ytf, overrides, expected_phrases):
    message = finished_ytf.get_rejection_message(**overrides)
    assert all(phrase in message for phrase in expected_phrases), message


@pytest.mark.parametrize(
    ("target", "suggestion"),
    [("yft_roc.pdf", "Did you mean ytf?"), ("ytf/scores/min_dist.csv", "min_distance?")],
)
def test_unknown_name_in_a_target_gets_a_suggestion(finished_ytf, target, suggestion):
    assert suggestion in finished_ytf.get_rejection_message(f"results/{target}")


def test_pair_with_a_missing_video_is_rejected_before_any_job(ytf):
    shutil.rmtree(ytf.directory / FRAME_ROOT / "synthetic_03/1")
    message = ytf.get_rejection_message()
    assert "splits.txt" in message and "synthetic_03/1" in message


def test_unreadable_frame_and_faceless_video_are_counted(ytf, open_in_process):
    videos = ytf.read_table("ytf/videos.csv").set_index("video")
    assert videos.loc["synthetic_00/0", ["frames_read", "frames_unreadable"]].tolist() == [3, 1]
    assert videos.failure[videos.failure != ""].to_dict() == {"synthetic_01/1": "no face found"}
    scores = open_in_process(ytf).export_scores("ytf", "rank_aggregation")
    is_failed = scores.video_b == "synthetic_01/1"
    assert scores.score[is_failed].max() < scores.score[~is_failed].min()
    assert set(ytf.read_table("ytf_verification.csv").failed_pairs) == {2}
    assert "kept as failures: 1. Unreadable frames: 1." in ytf.read_text("ytf_verification.md")


def test_run_fails_if_most_videos_are_unusable(ytf):
    for path in ytf.directory.glob(f"{FRAME_ROOT}/synthetic_0[0-6]/*/*.jpg"):
        # Empty files would be the placeholders of an unfinished copy, which stop the run earlier.
        path.write_bytes(b"not an image")
    result = ytf.try_workflow("results/ytf/scores/min_distance.csv")
    assert result.exit_code != 0
    assert "14 of the 20 videos of ytf have no usable face: no readable frame" in result.text


def test_fallback_dictionary_has_only_unpaired_subjects(finished_ytf):
    subjects = set(finished_ytf.read_table("ytf/stills.csv").subject)
    assert subjects == {"synthetic_08", "synthetic_09"}
    assert "Fallback dictionary" in finished_ytf.read_text("ytf_verification.md")


def test_methods_that_need_stills_are_skipped_and_reported_without_any(ytf):
    for unpaired_subject in ytf.directory.glob(f"{FRAME_ROOT}/synthetic_0[89]"):
        shutil.rmtree(unpaired_subject)
    result = ytf.run_workflow("results/ytf_verification.csv")
    assert "rank_aggregation, rank_aggregation_union cannot run" in result.text
    assert ytf.read_table("ytf_verification.csv").method.tolist() == ["min_distance"]
    assert "union cannot run: there are no stills" in ytf.read_text("ytf_verification.md")
    assert "stills.root" in ytf.get_rejection_message(f"results/{SCORES}")


def test_stills_of_a_test_subject_are_excluded_and_reported(ytf, open_in_process):
    write_demo_stills(ytf.directory / "photos", seed=0, subject_count=3, stills_per_subject=2)
    (ytf.directory / "photos/synthetic_1000").rename(ytf.directory / "photos/Synthetic 03")
    open_in_process(ytf, stills={"root": "photos"}).export_scores("ytf", "rank_aggregation")
    metadata = json.loads(ytf.read_text("facts.json"))
    assert metadata["namesakes"] == ["Synthetic 03"]
    assert metadata["stills"]["people"] == 2


@pytest.mark.parametrize(
    ("working_directory", "results_directory"), [("run{2027}", "results"), ("run", "out{1}")]
)
def test_brace_in_a_directory_name_is_rejected(tmp_path, working_directory, results_directory):
    workspace = Workspace(tmp_path / working_directory)
    message = workspace.get_rejection_message(pathvars={"results": results_directory})
    assert "contains a brace" in message
