"""Protocols that a config defines: splits files, templates, trials files and random splits."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from embedded_project import (
    WHITENED_METHOD,
    compute_cosine_scores,
    compute_mean_embedding,
    create_runner,
    list_video_ids,
    write_csv,
)
from facereel.datasets import limits
from facereel.datasets.model import get_subject
from facereel.errors import InputError
from facereel.numerics.normalization import normalize_l2
from facereel.protocols import trial_file

pytestmark = pytest.mark.usefixtures("embeddings_directory")

PROTOCOLS = {"custom": {"file": "splits.csv"}}
FITTED_METHOD_CONFIG = {"methods": {"theirs": WHITENED_METHOD}}


def build_open_set_rows(split, training, mated, distractors, non_mated):
    """Return the rows of a splits file. Each role is a range of subject numbers."""
    return [
        *((split, "train", f"p{i:02}/{j}") for i in training for j in range(3)),
        *((split, "gallery", f"p{i:02}/0") for i in (*mated, *distractors)),
        *((split, "probe", f"p{i:02}/{j}") for i in (*mated, *non_mated) for j in (1, 2)),
    ]


FIRST_SPLIT_ROWS = build_open_set_rows(1, range(10), range(10, 16), range(16, 20), range(20, 30))
SECOND_SPLIT_ROWS = build_open_set_rows(2, range(20, 30), range(6), range(6, 10), range(10, 20))
SPLIT_ROWS = FIRST_SPLIT_ROWS + SECOND_SPLIT_ROWS


def write_splits(rows):
    write_csv("splits.csv", "split,role,video", rows)


def export_custom_scores(changes=None):
    return create_runner(changes, protocols=PROTOCOLS).export_scores(
        "deep", "theirs", protocol="custom"
    )


def compute_reference_metrics(split_rows):
    """Return the rank-1 rate, the TPIR at 10% FPIR and the AUC of one split, in percent."""
    gallery_ids = [video_id for _, role, video_id in split_rows if role == "gallery"]
    probe_ids = [video_id for _, role, video_id in split_rows if role == "probe"]
    scores = np.array(
        [
            [compute_mean_embedding(a) @ compute_mean_embedding(b) for b in gallery_ids]
            for a in probe_ids
        ]
    )
    is_genuine = np.array(
        [[get_subject(a) == get_subject(b) for b in gallery_ids] for a in probe_ids]
    )
    is_mated = is_genuine.any(axis=1)
    is_correct = is_genuine[range(len(probe_ids)), scores.argmax(axis=1)]
    top_scores = scores.max(axis=1)
    # Two of the 20 non-mated probes may be accepted, so a score must exceed the third highest.
    is_accepted = top_scores > np.sort(top_scores[~is_mated])[-3]
    return (
        100 * is_correct[is_mated].mean(),
        100 * (is_correct & is_accepted)[is_mated].mean(),
        100 * roc_auc_score(is_genuine.ravel(), scores.ravel()),
    )


def test_open_set_metrics_match_a_brute_force_search():
    write_splits(SPLIT_ROWS)
    split_metrics = map(compute_reference_metrics, (FIRST_SPLIT_ROWS, SECOND_SPLIT_ROWS))
    rank1, tpir, auc = np.transpose(list(split_metrics))
    assert 0 < tpir.mean() < rank1.mean() < 100
    workflow = create_runner(protocols=PROTOCOLS)

    row = workflow.build_table("deep", "_identification", "custom").iloc[0]
    columns = ["rank1", "rank1_sd", "tpir_at_fpir_10", "probes", "strangers"]
    expected = [rank1.mean(), rank1.std(ddof=1), tpir.mean(), 24, 40]
    assert row[columns].tolist() == pytest.approx(expected, abs=1e-3)
    assert np.isnan(row.tpir_at_fpir_1)
    assert row.tpir_at_fpir_10_low < row.tpir_at_fpir_10_high
    sizes = "Gallery entries per split: 10; probes: 32; of which non-mated: 20"
    assert sizes in workflow.markdown

    row = workflow.build_table("deep", protocol="custom").iloc[0]
    assert (row.auc, row.pairs) == pytest.approx((auc.mean(), 640), abs=1e-3)
    assert workflow.executed_jobs.count("score_pairs") == 1


def test_each_split_is_fitted_only_on_its_training_videos(embeddings_directory):
    write_splits([row for row in SPLIT_ROWS if row != (2, "probe", "p19/2")])
    scores = export_custom_scores(FITTED_METHOD_CONFIG)

    def replace_video(video_id):
        """Return the rows whose score changes."""
        nonlocal scores
        previous_scores = scores
        np.save(embeddings_directory / f"{video_id}.npy", np.random.default_rng(0).normal(size=16))
        scores = export_custom_scores(FITTED_METHOD_CONFIG)
        return scores[scores.score != previous_scores.score]

    # A gallery entry of split 1.
    changed_rows = replace_video("p19/0")
    assert set(changed_rows.fold) == {1}
    assert set(changed_rows.video_b) == {"p19/0"}
    # A video in no split.
    assert replace_video("p19/2").empty
    # A training video of split 2, whose subject is tested in split 1.
    assert set(replace_video("p29/0").fold) == {2}


def test_subject_who_is_tested_under_another_name_is_excluded_from_training(embeddings_directory):
    write_splits([row for row in FIRST_SPLIT_ROWS if get_subject(row[2]) != "p00"])
    expected = export_custom_scores(FITTED_METHOD_CONFIG)
    write_splits(FIRST_SPLIT_ROWS)
    shutil.copy(embeddings_directory / "p10/1.npy", embeddings_directory / "p00/0.npy")
    pd.testing.assert_frame_equal(export_custom_scores(FITTED_METHOD_CONFIG), expected)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((1, "probe", "p99/0"), "line 146: the dataset has no video 'p99/0'"),
        ((1, "probe", "p00/0"), "line 2: split 1 trains on p00, and tests p00 on line 146"),
        ((3, "probe", "p00/0"), "line 146: split 3.* no row with the role gallery"),
        ((1, "enrol", "p10/0"), "line 146: the role is 'enrol'"),
        ((1, "Gallery", "p10\\0.npy"), "line 146: this repeats line 32"),
        (("", "probe", "p20/0"), "line 146: the split is empty"),
    ],
)
def test_invalid_split_row_is_rejected_with_its_line_before_any_job(row, message):
    write_splits([*SPLIT_ROWS, row])
    workflow = create_runner(protocols=PROTOCOLS)
    with pytest.raises(InputError, match=f"splits.csv, {message}"):
        workflow.build_table("deep", "_identification", "custom")
    assert not workflow.executed_jobs


TEMPLATE_HEADER = "role,video,template,source"
TEMPLATE_ROWS = [
    ("gallery", "p00/0", "A", ""),
    ("gallery", "p01/0", "B", "tape"),
    ("gallery", "p01/1", "B", "tape"),
    ("gallery", "p01/2", "B", ""),
    ("probe", "p00/1", "C", ""),
    ("probe", "p00/2", "C", ""),
]


def test_sources_have_equal_weight_in_a_template(embeddings_directory):
    def load_embeddings(video_id):
        return np.load(embeddings_directory / f"{video_id}.npy")

    def compute_template(*sources):
        means = [np.concatenate(list(map(load_embeddings, ids))).mean(axis=0) for ids in sources]
        return normalize_l2(normalize_l2(np.array(means)).mean(axis=0))

    probe = compute_template(["p00/1"], ["p00/2"])
    expected = [
        probe @ compute_mean_embedding("p00/0"),
        probe @ compute_template(["p01/0", "p01/1"], ["p01/2"]),
    ]
    write_csv("splits.csv", TEMPLATE_HEADER, TEMPLATE_ROWS)
    np.save(embeddings_directory / "p00/2.npy", np.tile(load_embeddings("p00/2"), (50, 1)))
    scores = export_custom_scores()
    assert scores.video_b.tolist() == ["A", "B"]
    assert scores.same.tolist() == [1, 0]
    assert scores.score.tolist() == pytest.approx(expected, abs=1e-5)


def test_misnamed_optional_column_is_rejected():
    write_csv("splits.csv", "role,video,Template ID,source", TEMPLATE_ROWS)
    with pytest.raises(InputError, match="column template_id, but none named template"):
        export_custom_scores()


def test_template_name_may_be_reused_across_splits_but_not_across_subjects():
    rows = [(1, *row) for row in TEMPLATE_ROWS]
    for role, video_id, template, source in TEMPLATE_ROWS:
        rows.append((2, role, video_id.replace("p0", "p1"), template, source))
    write_csv("splits.csv", f"split,{TEMPLATE_HEADER}", rows)
    scores = export_custom_scores()
    assert scores.video_a.tolist() == ["C", "C", "C (split 2)", "C (split 2)"]
    assert scores.score.nunique() == 4

    write_csv("splits.csv", TEMPLATE_HEADER, [*TEMPLATE_ROWS, ("probe", "p02/0", "C", "")])
    with pytest.raises(InputError, match="line 8: the template C has the subject p00 on line 6"):
        export_custom_scores()


def test_listed_trials_keep_their_order_and_do_not_support_identification():
    trials = [("p00/0", "p00/1"), ("p01/1", "p00/0"), ("p02/0", "p02/2"), ("p00/0", "p01/2")]
    lines = [f"{video_a} ; {video_b};\n;\n" for video_a, video_b in trials]
    Path("trials.csv").write_text("My trials\n\nVideo A;Video B\n" + "".join(lines))
    workflow = create_runner(protocols={"custom": {"trials": "trials.csv"}})
    scores = workflow.export_scores("deep", "theirs", protocol="custom")
    assert list(zip(scores.video_a, scores.video_b, strict=True)) == trials
    assert scores.same.tolist() == [1, 0, 1, 0]
    assert scores.score.tolist() == pytest.approx(compute_cosine_scores(scores), abs=1e-6)
    with pytest.raises(InputError, match="no gallery to search"):
        workflow.build_table("deep", "_identification", "custom")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((1, "p10/1", "p00/0", 0), "line 4: split 1 has no video 'p00/0'"),
        ((3, "p10/1", "p10/0", 1), "line 4: there is no split '3'"),
        ((1, "p10/1", "p10/1", 1), "line 4: both sides are the same"),
        ((1, "p10/1", "p10/0", "yes"), "line 4: `same` is 'yes'"),
        ((2, "p00/1", "p00/0", 1), "needs both genuine and impostor trials in split 2"),
    ],
)
def test_invalid_trial_is_rejected_before_any_job(row, message):
    write_splits(SPLIT_ROWS)
    rows = [(1, "p10/1", "p10/0", 1), ("1.0", "p10/1", "p11/0", "FALSE"), row]
    write_csv("trials.csv", "split,video_a,video_b,same", rows)
    workflow = create_runner(protocols={"custom": {"file": "splits.csv", "trials": "trials.csv"}})
    with pytest.raises(InputError, match=message):
        workflow.build_table("deep", protocol="custom")
    assert not workflow.executed_jobs


def test_too_many_trials_are_rejected_before_parsing(monkeypatch):
    for module in (limits, trial_file):
        monkeypatch.setattr(module, "MAX_TRIALS_PER_SPLIT", 500)
    Path("trials.csv").write_text("video_a,video_b\n" + "never,read\n" * 2000)
    listed_protocols = {"custom": {"trials": "trials.csv"}}
    with pytest.raises(InputError, match=r"trials.csv has 2,001 trials, past the limit of 500"):
        create_runner(protocols=listed_protocols).build_table("deep", protocol="custom")
    with pytest.raises(InputError, match="custom has 1,800 trials, past the limit of 500"):
        create_runner(protocols={"custom": {"gallery": 1}}).build_table("deep", protocol="custom")


def test_random_splits_are_distinct_reproducible_and_subject_disjoint(embeddings_directory):
    removed_ids = ("p00/1", "p00/2")
    for video_id in removed_ids:
        (embeddings_directory / f"{video_id}.npy").unlink()
    protocols = {"custom": {"gallery": 2, "repeats": 4, "train": 0.2, "strangers": 0.25}}

    def generate_splits(seed):
        workflow = create_runner({"seed": seed}, protocols=protocols)
        group = workflow.graph.get_protocols("deep", "custom").group
        return [
            (
                group.training_ids_by_group[split.training_group_id]["other_folds"],
                group.ids[split.gallery_indices].tolist(),
                group.ids[split.probe_indices].tolist(),
            )
            for _, split in group.iter_splits()
        ]

    splits = generate_splits(seed=0)
    assert splits == generate_splits(seed=0)
    assert splits != generate_splits(seed=1)
    assert len(set(map(str, splits))) == 4
    expected_ids = [video_id for video_id in list_video_ids(30) if video_id not in removed_ids]
    for training_ids, gallery_ids, probe_ids in splits:
        assert sorted(training_ids + gallery_ids + probe_ids) == expected_ids
        training_subjects = set(map(get_subject, training_ids))
        gallery_subjects = set(map(get_subject, gallery_ids))
        non_mated_subjects = set(map(get_subject, probe_ids)) - gallery_subjects
        assert len(training_subjects) == 6
        assert len(non_mated_subjects) == 6
        assert len(gallery_subjects) == 18
        assert training_subjects.isdisjoint(gallery_subjects | non_mated_subjects)
        assert len(gallery_ids) == (35 if "p00" in gallery_subjects else 36)


def test_imported_scores_give_the_identification_metrics_of_their_method():
    write_splits(SPLIT_ROWS)
    export_custom_scores().to_csv("imported.csv")
    protocol = PROTOCOLS["custom"] | {"scores": {"imported": "imported.csv"}}
    workflow = create_runner(protocols={"custom": protocol})
    table = workflow.build_table("deep", "_identification", "custom").set_index("method")
    metric_columns = slice("rank1", "strangers")
    metrics = table.loc[:, metric_columns]
    pd.testing.assert_series_equal(
        metrics.loc["imported"], metrics.loc["theirs"], check_names=False
    )


def test_imported_scores_are_skipped_in_a_protocol_that_they_do_not_cover():
    create_runner(folds=3).export_scores("deep", "theirs").to_csv("imported.csv")
    workflow = create_runner(folds=3, scores={"imported": "imported.csv"})
    assert workflow.build_table("deep").method.tolist() == ["theirs", "imported"]
    assert workflow.build_table("deep", "_identification", "S2").method.tolist() == ["theirs"]
    assert "imported cannot run: its scores are for folds" in workflow.markdown
