"""What every method in config.yaml must do. A new method is tested here without further code."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from facereel.config.defaults import load_default_config
from facereel.datasets.folders import list_labelled_videos
from facereel.datasets.manifest import read_manifest
from facereel.demo.encoding import write_video
from facereel.demo.output_files import write_demo_stills, write_demo_videos
from facereel.demo.synthesis import render_video_frames
from facereel.errors import InputError
from facereel.method.fitted import FAILED_COMPARISON_SCORE
from facereel.notebook import Recogniser
from facereel.protocols.fold_generation import generate_fold_pairs
from in_process import InProcess

DEFAULT_METHODS = load_default_config()["methods"]
# The other two learned methods train on the stills here, which have over thrice as many subjects.
FOLD_TRAINED_METHOD = DEFAULT_METHODS["facereel"] | {"training": "other_folds"}
COMPOSITE_METHODS = {
    "projected_mbgs": FOLD_TRAINED_METHOD | {"matcher": {"use": "mbgs"}},
    "normalised": {"normalise": "facereel", "nearest": 10},
    "normalised_one_way": {"normalise": "dfrv", "cohort": 12},
    "fused": {"fuse": {"normalised": 1, "mbgs_lbp": 0.5, "dfrv": 0.5}},
}
# The others need precomputed descriptors, and have separate tests.
IMAGE_METHOD_NAMES = [name for name in DEFAULT_METHODS if not name.endswith("_shipped")]
SINGLE_FRAME_VIDEO = "synthetic_00/0"


class FilePair(NamedTuple):
    fold: int
    first_path: str
    second_path: str
    is_genuine: bool


def write_dataset(directory, name, subject_by_path, pairs, shard_count=1):
    """Write a manifest and a pair file for the videos in `directory`; return the config entry."""
    root = directory / "videos"
    manifest_path = directory / f"{name}.csv"
    pairs_path = directory / f"{name}.txt"
    manifest = pd.DataFrame(subject_by_path.items(), columns=["path", "subject"])
    manifest.to_csv(manifest_path, index=False)
    id_by_path = {
        Path(video.path).relative_to(root).as_posix(): video.id
        for video in read_manifest(root, manifest_path, where={}).videos
    }
    lines = (
        f"{fold}, 1, {id_by_path[first_path]}, {id_by_path[second_path]}, {int(is_genuine)}\n"
        for fold, first_path, second_path, is_genuine in pairs
    )
    pairs_path.write_text("".join(lines))
    return {
        "layout": "manifest",
        "root": str(root),
        "manifest": str(manifest_path),
        "pairs": str(pairs_path),
        "shards": shard_count,
    }


def write_datasets(directory):
    """Return the config entries of four datasets on the same videos in `directory`.

    `reordered` has the rows of `original` in reverse, in two shards. `permuted` has the subjects
    and labels of fold 1 shuffled. `leaky` repeats a pair of fold 1 in fold 2.
    """
    videos = list_labelled_videos(directory / "videos").videos
    subjects = {f"{video.id}.mp4": video.subject for video in videos}
    pairs = [
        FilePair(fold, f"{first_id}.mp4", f"{second_id}.mp4", is_genuine)
        for fold, first_id, second_id, is_genuine in generate_fold_pairs(
            videos, fold_count=3, seed=0
        )
    ]

    rng = np.random.default_rng(0)
    fold_pairs = [pair for pair in pairs if pair.fold == 1]
    fold_paths = sorted({path for _, *paths, _ in fold_pairs for path in paths})
    shuffled_subjects = rng.permutation([subjects[path] for path in fold_paths])
    permuted_subjects = subjects | dict(zip(fold_paths, shuffled_subjects, strict=True))
    shuffled_labels = iter(rng.permutation([pair.is_genuine for pair in fold_pairs]))
    permuted_pairs = [
        pair._replace(is_genuine=next(shuffled_labels)) if pair.fold == 1 else pair
        for pair in pairs
    ]
    # Fold 1 also loses a video, which would change anything that had been fitted on that fold.
    dropped_path = fold_paths[-1]
    permuted_pairs = [pair for pair in permuted_pairs if dropped_path not in pair]
    # Its pairs go last, so that the other rows of the two datasets correspond.
    pairs.sort(key=lambda pair: dropped_path in pair)

    reversed_subjects = dict(reversed(subjects.items()))
    return {
        "original": write_dataset(directory, "original", subjects, pairs),
        "reordered": write_dataset(directory, "reordered", reversed_subjects, pairs[::-1], 2),
        "permuted": write_dataset(directory, "permuted", permuted_subjects, permuted_pairs),
        "leaky": write_dataset(directory, "leaky", subjects, [*pairs, pairs[0]._replace(fold=2)]),
    }


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    directory = tmp_path_factory.mktemp("contract")
    write_demo_videos(
        directory / "videos", seed=0, subject_count=15, videos_per_subject=3, frame_count=4
    )
    single_frame = render_video_frames(0, 0, 0, frame_count=1, size=(320, 240))
    write_video(directory / "videos" / f"{SINGLE_FRAME_VIDEO}.mp4", single_frame)
    write_demo_stills(directory / "stills", seed=0, subject_count=50, stills_per_subject=6)
    return InProcess(
        directory / "results",
        datasets=write_datasets(directory),
        stills={"root": str(directory / "stills")},
        methods=COMPOSITE_METHODS | {"facereel": FOLD_TRAINED_METHOD},
    )


@pytest.fixture(params=[*IMAGE_METHOD_NAMES, *COMPOSITE_METHODS])
def method(request):
    return request.param


def export_all_pair_scores(runner, method):
    return runner.export_scores("original", method, "all_pairs").query("protocol == 'S2'")


def test_accuracy_is_above_chance(runner, method):
    scores = runner.export_scores("original", method)
    assert roc_auc_score(scores.same, scores.score) > 0.58
    # A random choice among the 15 subjects is correct for 4.5% of probes.
    assert (runner.export_predictions("original", method)["rank"] == 1).mean() > 0.15


def test_results_are_deterministic_and_independent_of_shards_and_order(runner, method):
    expected = runner.export_scores("original", method)
    actual = runner.export_scores("reordered", method)[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    expected = runner.export_predictions("original", method)
    pd.testing.assert_frame_equal(runner.export_predictions("reordered", method), expected)


def test_single_frame_video_gets_valid_scores(runner, method):
    table = export_all_pair_scores(runner, method)
    for column in ("video_a", "video_b"):
        scores = table.score[table[column] == SINGLE_FRAME_VIDEO]
        assert len(scores) == 44 and scores.nunique() > 20
        assert scores.min() > FAILED_COMPARISON_SCORE


def test_fold_scores_are_independent_of_its_labels_subjects_and_other_videos(runner, method):
    original = runner.export_scores("original", method).query("fold == 1").reset_index()
    permuted = runner.export_scores("permuted", method).query("fold == 1").reset_index()
    assert len(permuted) < len(original)
    original = original[: len(permuted)]
    assert (original.same != permuted.same).any() and (original.video_a != permuted.video_a).any()
    np.testing.assert_allclose(permuted.score, original.score, atol=1e-4 * original.score.std())


def test_fold_threshold_is_independent_of_its_labels_subjects_and_other_videos(runner, method):
    expected = runner.compute_thresholds("original", method)[1]
    actual = runner.compute_thresholds("permuted", method)[1]
    score_deviation = runner.export_scores("original", method).score.std()
    assert actual == pytest.approx(expected, abs=1e-4 * score_deviation)


@pytest.mark.parametrize("method", [*IMAGE_METHOD_NAMES, "projected_mbgs"])
def test_saved_model_reproduces_the_workflow_scores(runner, method, tmp_path, monkeypatch):
    scores = export_all_pair_scores(runner, method).set_index(["video_a", "video_b"]).score
    video_root = runner.results_directory.parent / "videos"
    monkeypatch.chdir(tmp_path)
    recogniser = Recogniser.load(runner.save_model("original", method))
    pairs = [("synthetic_01/0", "synthetic_01/2"), (SINGLE_FRAME_VIDEO, "synthetic_02/1")]
    for first, second in pairs:
        actual = recogniser.compare(video_root / f"{first}.mp4", video_root / f"{second}.mp4")
        expected = (scores[first, second] + scores[second, first]) / 2
        assert actual == pytest.approx(expected, abs=1e-3 * scores.std())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["mbgs_lbp", "facereel"])
def test_training_is_rejected_if_folds_share_a_subject(runner, method):
    with pytest.raises(InputError, match="is in folds 1 and 2 of leaky"):
        runner.export_scores("leaky", method)
