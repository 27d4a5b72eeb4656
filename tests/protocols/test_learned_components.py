"""Training-set selection and the components of the method `facereel`, on synthetic embeddings."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from embedded_project import (
    STORED_METHOD,
    WHITENED_METHOD,
    compute_mean_embedding,
    create_runner,
    list_video_ids,
    write_embeddings,
)
from facereel.datasets.model import Pair, get_subject
from facereel.errors import InputError
from facereel.matchers.rank_aggregation.dictionary import build_dictionary
from facereel.numerics.normalization import normalize_l2
from facereel.protocols.folds import build_fold_group
from facereel.scores.store import FAILED_SCORE
from facereel.scores.subject_means import shift_to_subject_means

VIDEO_IDS = list_video_ids(12)


@pytest.fixture(autouse=True)
def noisy_embeddings(working_directory):
    write_embeddings("vectors", VIDEO_IDS, video_noise=1.5)


def plan_with_stills(method, **dataset):
    changes = {
        "datasets": {"others": {"layout": "embeddings", "root": "others"}},
        "stills": {"dataset": "others"},
        "methods": {"theirs": method},
    }
    return create_runner(changes, **dataset)


def read_training_source():
    return json.loads(Path("results/facts.json").read_text())["fitted_on"]


def test_cohort_cosine_matches_its_formula_with_one_video_per_training_subject():
    write_embeddings("others", list_video_ids(20, prefix="q"), seed=1)
    matcher = {"use": "cohort_cosine", "cohort": 20, "nearest": 5}
    method = STORED_METHOD | {"matcher": matcher, "training": "others"}
    table = plan_with_stills(method, folds=3).export_scores("deep", "theirs")
    means = [
        np.load(f"others/{video_id}.npy").mean(axis=0) for video_id in list_video_ids(20, 1, "q")
    ]
    cohort = normalize_l2(np.array(means))

    def compute_score(video_a, video_b):
        vector_a = compute_mean_embedding(video_a)
        vector_b = compute_mean_embedding(video_b)
        top_scores = np.sort([cohort @ vector_a, cohort @ vector_b])[:, -5:]
        return (vector_a @ vector_b - top_scores.mean()) / np.sqrt(top_scores.std(axis=1).prod())

    expected = list(map(compute_score, table.video_a, table.video_b, strict=True))
    np.testing.assert_allclose(table.score, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("still_ids", "expected_source"),
    [
        (list_video_ids(37, prefix="q"), "stills"),
        (list_video_ids(36, prefix="q"), "other_folds"),
        (list_video_ids(36, prefix="q") + list_video_ids(50, 1, "singleton"), "other_folds"),
        (list_video_ids(36, prefix="q") + VIDEO_IDS, "other_folds"),
    ],
)
def test_stills_replace_folds_only_above_three_times_the_subjects(still_ids, expected_source):
    write_embeddings("others", still_ids, seed=1)
    method = WHITENED_METHOD | {"training": "folds_or_stills"}
    plan_with_stills(method, folds=3).export_scores("deep", "theirs")
    assert read_training_source() == expected_source


@pytest.mark.parametrize(
    ("subject_count", "expected_source"), [(13, "stills"), (12, "other_folds")]
)
def test_dictionary_stills_replace_folds_if_they_have_more_subjects(subject_count, expected_source):
    write_embeddings("others", list_video_ids(subject_count, prefix="q"), seed=1)
    matcher = {"use": "rank_aggregation", "distance": "cosine"}
    method = WHITENED_METHOD | {"matcher": matcher, "training": "folds_or_stills"}
    plan_with_stills(method, folds=3).export_scores("deep", "theirs")
    assert read_training_source() == expected_source


def test_other_folds_includes_unpaired_videos_and_next_fold_does_not():
    subject_by_video = {video_id: get_subject(video_id) for video_id in list_video_ids(3)}
    pairs = [Pair(1, "p00/0", "p00/1", True), Pair(2, "p01/0", "p01/1", True)]
    flags = {"is_generated": False, "is_official": False, "is_calibration": False}
    group = build_fold_group(subject_by_video, (), pairs=pairs, **flags)
    assert group.training_ids_by_group["1"] == {
        "other_folds": ["p01/0", "p01/1", "p01/2"],
        "next_fold": ["p01/0", "p01/1"],
    }


def test_subjects_are_ranked_by_their_mean_score_without_the_probe():
    workflow = create_runner({"methods": {"mean": STORED_METHOD | {"person_score": "mean"}}})
    best_predictions = workflow.export_predictions("deep", "theirs").query("protocol == 'S2'")
    mean_predictions = workflow.export_predictions("deep", "mean").query("protocol == 'S2'")
    assert mean_predictions.predicted.tolist() != best_predictions.predicted.tolist()
    for row in mean_predictions.itertuples():
        scores_by_subject = {}
        for video_id in set(VIDEO_IDS) - {row.probe}:
            score = compute_mean_embedding(video_id) @ compute_mean_embedding(row.probe)
            scores_by_subject.setdefault(get_subject(video_id), []).append(score)
        ranking = sorted(scores_by_subject, key=lambda name: -np.mean(scores_by_subject[name]))
        assert (row.predicted, row.rank) == (ranking[0], ranking.index(row.subject) + 1)


def test_failed_entries_are_excluded_from_subject_means():
    failed = FAILED_SCORE
    ranking_scores = np.array([[4, 3, failed, 0], [failed, 1, failed, failed]])
    shifted_scores = shift_to_subject_means(ranking_scores, np.array([7, 2, 7, 7]))
    assert shifted_scores.tolist() == [[2, 3, failed, -2], [failed, 1, failed, failed]]


def test_value_regions_of_the_wrong_length_are_rejected():
    plugin_path = Path("plugin.py").resolve()
    plugin_path.write_text(
        "from facereel.features.stored import read, source_file\n"
        "def value_regions(): return [0, 1]\n"
    )
    features = {"use": str(plugin_path), "root": None}
    method = STORED_METHOD | {"features": features, "projection": {"use": "contrastive"}}
    with pytest.raises(InputError, match=r"plugin.py gave an array of shape \(2,\).*16 values"):
        create_runner({"methods": {"theirs": method}}, folds=3).export_scores("deep", "theirs")


def test_merged_stills_have_one_mean_per_subject_and_name_its_first_source():
    features_by_id = {"b/1": [[2, 4], [4, 8]], "a/1": [[1, 1]], "b/2": [[9, 0]], "c/1": [[7, 7]]}
    loaders = {
        still_id: partial(
            dict, features=np.array(rows, np.uint8), frames=np.array(["x", "y"][: len(rows)])
        )
        for still_id, rows in features_by_id.items()
    }
    dictionary = build_dictionary(loaders, None, True, None)
    assert dictionary["features"].tolist() == [[1, 1], [5, 4], [7, 7]]
    assert dictionary["sources"].tolist() == ["a/1", "b/1", "c/1"]
    assert build_dictionary(loaders, 2, True, None)["people"].tolist() == ["a", "c"]
    with pytest.raises(InputError, match="Only 1 usable people"):
        build_dictionary({"b/1": loaders["b/1"]}, None, True, None)


def test_error_for_missing_training_data_gives_the_lfw_url(touch):
    touch(*(f"videos/{video_id}.mp4" for video_id in list_video_ids(2)))
    workflow = create_runner({"datasets": {"mine": {"layout": "folders", "root": "videos"}}})
    with pytest.raises(InputError, match=r"download lfw\.tgz from http://vis-www\.cs\.umass\.edu/"):
        workflow.export_predictions("mine", "facereel")
