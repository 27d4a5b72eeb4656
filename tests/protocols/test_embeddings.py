"""Precomputed embeddings with external training, normalisation, fusion and per-group metrics."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from embedded_project import (
    STORED_METHOD,
    WHITENED_METHOD,
    compute_cosine_scores,
    compute_mean_embedding,
    create_runner,
    list_video_ids,
    write_csv,
    write_embeddings,
)
from facereel.datasets.model import get_subject
from facereel.errors import InputError
from facereel.notebook import Recogniser

pytestmark = pytest.mark.usefixtures("embeddings_directory")

EXTERNAL_DATASETS = {"others": {"layout": "embeddings", "root": "others"}}
EXTERNAL_IDS = list_video_ids(12, prefix="q")


def configure_with_external_dataset(**methods):
    return {"datasets": EXTERNAL_DATASETS, "methods": methods}


@pytest.fixture
def external_dataset(working_directory):
    write_embeddings("others", EXTERNAL_IDS, seed=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.ones((2, 15)), r"p07/1\.npy have 15 values, but those in .* have 16"),
        (np.array([[np.inf] * 16]), r"p07/1\.npy holds NaN or infinity"),
        (np.ones((3, 2, 16)), r"p07/1\.npy holds float64 of shape \(3, 2, 16\)"),
        (np.ones((16, 1)), r"p07/1\.npy holds float64 of shape \(16, 1\)"),
        (np.array([{}], object), r"p07/1\.npy is not a plain NumPy array"),
        (0, r"p07/1\.npy is not a plain NumPy array"),
        (200, r"p07/1\.npy is not a plain NumPy array"),
    ],
)
def test_invalid_embedding_file_is_named_in_the_error(embeddings_directory, content, message):
    """`content` is an array, or the number of bytes to which a valid file is truncated."""
    path = embeddings_directory / "p07/1.npy"
    if isinstance(content, np.ndarray):
        np.save(path, content)
    else:
        np.save(path, np.ones((9, 16)))
        path.write_bytes(path.read_bytes()[:content])
    workflow = create_runner(shards=4)
    with pytest.raises(InputError, match=message):
        workflow.build_table("deep")
    assert "score_pairs" not in workflow.executed_jobs


def test_any_numeric_dtype_is_read_and_an_empty_video_counts_as_a_failure(embeddings_directory):
    embeddings_by_video = {
        "p00/0": np.arange(16, dtype=">i2"),
        "p00/1": np.asfortranarray(np.eye(16, dtype=np.float16)[:3]),
        "p01/0": np.empty((0, 16)),
        "p02/0": np.zeros(16),
        "p03/0": np.zeros(16),
    }
    for video_id, embeddings in embeddings_by_video.items():
        np.save(embeddings_directory / f"{video_id}.npy", embeddings)
    workflow = create_runner()
    scores = workflow.export_scores("deep", "theirs").query("protocol == 'S2'")
    assert scores.score[0] == pytest.approx(3 / 3**0.5 / np.linalg.norm(np.arange(16)))
    assert workflow.build_table("deep").failed_pairs[0] == 90 * 89 - 87 * 86
    assert "kept as failures: 3." in workflow.markdown


def test_feature_root_overrides_the_embeddings_of_the_dataset():
    write_embeddings("second", list_video_ids(30), seed=5, dimension=8)
    method = STORED_METHOD | {"features": {"use": "stored", "root": "second"}}
    workflow = create_runner({"methods": {"second": method}}, folds=3)
    scores = workflow.export_scores("deep", "second")
    assert scores.score.tolist() == pytest.approx(compute_cosine_scores(scores, "second"), abs=1e-6)
    with pytest.raises(InputError, match="deep has embeddings and no images"):
        workflow.export_scores("deep", "facereel")


@pytest.mark.usefixtures("external_dataset")
def test_hint_for_a_trained_matcher_without_training_features_resolves_the_error():
    changes = {"methods": {"svm": STORED_METHOD | {"matcher": {"use": "mbgs"}}}}
    with pytest.raises(InputError, match=r"such features, in stills\.dataset") as error:
        create_runner(changes).export_predictions("deep", "svm")
    assert "stills.root" not in str(error.value)
    workflow = create_runner(
        changes | {"datasets": EXTERNAL_DATASETS, "stills": {"dataset": "others"}}
    )
    assert (workflow.export_predictions("deep", "svm")["rank"] == 1).mean() > 0.5


@pytest.mark.usefixtures("external_dataset")
@pytest.mark.parametrize(
    "matcher",
    [
        *(
            {"use": name}
            for name in ("mean_similarity", "mbgs", "pm", "wgcp", "sanp", "ksrv", "dfrv")
        ),
        {"use": "video_dictionary", "atoms": 2},
        {"use": "rank_aggregation", "distance": "cosine", "comparison": "union_ksim", "q": 8},
    ],
    ids=lambda matcher: matcher["use"],
)
def test_matcher_identifies_embeddings_above_chance(matcher):
    changes = configure_with_external_dataset(theirs=STORED_METHOD | {"matcher": matcher})
    changes["stills"] = {"dataset": "others"}
    workflow = create_runner(changes, protocols={"custom": {"repeats": 2}})
    table = workflow.build_table("deep", "_identification", "custom")
    assert table.rank1[0] > 10, "chance is 3%"


@pytest.mark.usefixtures("external_dataset")
def test_training_on_an_external_dataset_excludes_test_subjects(embeddings_directory):
    changes = configure_with_external_dataset(theirs=WHITENED_METHOD | {"training": "others"})
    expected = create_runner(changes, folds=3).export_scores("deep", "theirs")
    recogniser = Recogniser("theirs", methods=changes["methods"])
    recogniser.fit({directory.name: directory.iterdir() for directory in Path("others").iterdir()})
    first_pair = expected.video_a[0], expected.video_b[0]
    paths = [embeddings_directory / f"{video_id}.npy" for video_id in first_pair]
    assert recogniser.compare(*paths) == pytest.approx(expected.score[0], abs=1e-5)

    write_embeddings("others", ["P 03/0", "P 03/1", "alias/0", "alias/1"], seed=2)
    shutil.copy(embeddings_directory / "p04/0.npy", "others/alias/0.npy")
    workflow = create_runner(changes, folds=3)
    pd.testing.assert_frame_equal(workflow.export_scores("deep", "theirs"), expected)
    workflow.build_table("deep")
    assert "of 12 subjects. Excluded from others: 2 possible test subjects" in workflow.markdown


@pytest.mark.usefixtures("external_dataset")
def test_list_of_training_sources_trains_on_their_union():
    # Every score is 1000 times the number of training videos, plus the number of subjects.
    plugin_path = Path("counting.py").resolve()
    plugin_path.write_text(
        "def fit(training, people): return {'counts': [len(training), people.max() + 1]}\n"
        "def score(probe, gallery, model): return [model['counts'] @ [1000, 1]] * len(gallery)\n"
    )
    method = STORED_METHOD | {
        "matcher": {"use": str(plugin_path)},
        "training": ["other_folds", "others"],
    }
    workflow = create_runner(configure_with_external_dataset(theirs=method), folds=3)
    assert set(workflow.export_scores("deep", "theirs").score) == {96_032}
    assert set(workflow.export_scores("deep", "theirs", "all_pairs").score) == {36_012}
    assert json.loads(Path("results/facts.json").read_text())["fitted_on"] == "others"


def test_training_set_of_another_dimension_is_rejected():
    write_embeddings("others", EXTERNAL_IDS, dimension=8)
    workflow = create_runner(
        configure_with_external_dataset(theirs=WHITENED_METHOD | {"training": "others"})
    )
    with pytest.raises(InputError, match="have 8 values"):
        workflow.export_scores("deep", "theirs")
    assert "fit_model" not in workflow.executed_jobs


@pytest.mark.usefixtures("external_dataset")
def test_normalisation_and_fusion_match_their_formulas_with_the_training_cohort():
    write_embeddings("second", [*list_video_ids(30), *EXTERNAL_IDS], seed=5, dimension=8)
    methods = {
        "second": STORED_METHOD | {"features": {"use": "stored", "root": "second"}},
        "normalised": {"normalise": "theirs", "nearest": 5, "training": "others"},
        "fused": {"fuse": {"normalised": 1, "second": 0.3}, "training": "others"},
    }
    workflow = create_runner(configure_with_external_dataset(**methods), folds=3)
    raw_scores = workflow.export_scores("deep", "theirs")
    cohort = np.array([compute_mean_embedding(video_id, "others") for video_id in EXTERNAL_IDS])

    def compute_z_score(score, video_id):
        top_scores = np.sort(cohort @ compute_mean_embedding(video_id))[-5:]
        return (score - top_scores.mean()) / top_scores.std()

    expected_normalised = np.array(
        [
            (compute_z_score(row.score, row.video_a) + compute_z_score(row.score, row.video_b)) / 2
            for row in raw_scores.itertuples()
        ]
    )
    normalised = workflow.export_scores("deep", "normalised").score
    np.testing.assert_allclose(normalised, expected_normalised, atol=1e-4)
    assert workflow.executed_jobs.count("score_pairs") == 1

    second_cohort = np.array(
        [compute_mean_embedding(video_id, "second") for video_id in EXTERNAL_IDS]
    )
    cohort_scores = (second_cohort @ second_cohort.T)[~np.eye(len(second_cohort), dtype=bool)]
    second_z_scores = (
        compute_cosine_scores(raw_scores, "second") - cohort_scores.mean()
    ) / cohort_scores.std()
    fused = workflow.export_scores("deep", "fused").score
    np.testing.assert_allclose(fused, expected_normalised + 0.3 * second_z_scores, atol=1e-4)


def test_group_metrics_share_one_threshold():
    # Each camera has 15 subjects. Letter case must not divide a group.
    cameras = ["Door"] * 30 + ["door"] * 15 + ["hall"] * 45
    rows = [
        (f"{video_id}.npy", get_subject(video_id), camera)
        for video_id, camera in zip(list_video_ids(30), cameras, strict=True)
    ]
    write_csv("list.csv", "path,subject,Camera", rows)
    workflow = create_runner(
        {"false_positive_rate": 10},
        manifest="list.csv",
        protocols={"custom": {"strangers": 0.5, "repeats": 1}},
    )
    scores = workflow.export_scores("deep", "theirs").query("protocol == 'S2'")
    table = workflow.build_table("deep", "_verification_by_camera").set_index("group")
    assert table.index.tolist() == ["Door", "hall", "(across groups)", "(all)"]
    assert table.threshold.nunique() == 1
    assert table.far["(all)"] == pytest.approx(10, abs=0.03)
    hall_scores = scores.query("video_a >= 'p15' and video_b >= 'p15'")
    is_accepted = hall_scores.score > table.threshold["hall"] + 1e-12
    expected_rates = (100 * is_accepted.groupby(hall_scores.same).mean()).tolist()
    assert table.loc["hall", ["far", "tar"]].tolist() == pytest.approx(expected_rates, abs=1e-3)
    assert table.different_pairs.iloc[:3].sum() == (scores.same == 0).sum()

    predictions = workflow.export_predictions("deep", "theirs", "custom").query("probe >= 'p15'")
    table = workflow.build_table("deep", "_identification_by_camera", "custom").set_index("group")
    row = table.loc["hall"]
    is_accepted = predictions.score > row.threshold + 1e-12
    is_mated = predictions.enrolled == 1
    is_correct = predictions["rank"] == 1
    expected_rates = [
        100 * is_correct[is_mated].mean(),
        100 * (is_accepted & is_correct)[is_mated].mean(),
        100 * is_accepted[~is_mated].mean(),
    ]
    assert row[["rank1", "tpir", "fpir"]].tolist() == pytest.approx(expected_rates, abs=1e-3)
    with pytest.raises(InputError, match=r"no column camra. Did you mean camera"):
        workflow.build_table("deep", "_verification_by_camra")


def test_non_mated_probes_are_accepted_at_the_configured_rate(embeddings_directory):
    shutil.rmtree(embeddings_directory)
    write_embeddings(
        "vectors", list_video_ids(100, videos_per_subject=4), dimension=64, video_noise=0.7
    )
    write_embeddings(
        "unknown", [f"s{i}/0" for i in range(200)], seed=1, dimension=64, video_noise=0.7
    )
    for subject in map(get_subject, list_video_ids(100, videos_per_subject=1)):
        (embeddings_directory / f"{subject}/3.npy").rename(f"unknown/{subject}.npy")
    workflow = create_runner({"false_positive_rate": 10}, probes="unknown")

    matches = workflow.collect_matches("deep", "theirs")

    assert matches.query("rank > 1").accepted.eq(0).all()
    assert matches.threshold.nunique() == 1
    top_matches = matches.query("rank == 1")
    mated = top_matches[top_matches.probe.str.startswith("p")]
    non_mated = top_matches[top_matches.probe.str.startswith("s")]
    assert 0.05 < non_mated.accepted.mean() < 0.15
    assert (mated.accepted & (mated.subject == mated.probe)).mean() > 0.9


def test_no_match_is_decided_with_too_few_videos_to_set_the_threshold():
    write_embeddings("unknown", ["s0/0", "s1/0"], seed=1)
    workflow = create_runner({"false_positive_rate": 0.1}, probes="unknown")
    matches = workflow.collect_matches("deep", "theirs")
    assert matches.accepted.isna().all()
    assert "takes 999 labelled videos" in matches.note[0]
