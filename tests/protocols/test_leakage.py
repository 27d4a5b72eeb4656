"""Test subjects are excluded from an external training set, or the run is rejected."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from embedded_project import (
    WHITENED_METHOD,
    create_runner,
    list_video_ids,
    write_csv,
    write_embeddings,
)
from facereel.datasets.model import get_subject
from facereel.errors import InputError

pytestmark = pytest.mark.usefixtures("working_directory")

TEST_IDS = [f"{subject:03}/{i}" for subject in range(1, 7) for i in range(2)]
# Subjects 4 to 6 are tested too, in other videos.
TRAINING_IDS = [f"{subject:03}/{i}" for subject in range(4, 13) for i in range(2, 4)]


def plan_training(training_set, changes=None, **dataset):
    settings = {
        "datasets": {"others": {"layout": "embeddings", **training_set}},
        "methods": {"theirs": WHITENED_METHOD | {"training": "others"}},
    }
    return create_runner(settings | (changes or {}), **dataset)


def list_excluded_subjects(workflow):
    source = workflow.graph.sources.get_external_source("deep", "others")
    return sorted(workflow.graph.get_dataset("deep").get_excluded_subjects(source))


def write_manifest(path, video_ids, strip_zeros=False):
    rows = []
    for video_id in video_ids:
        subject = get_subject(video_id).lstrip("0") if strip_zeros else get_subject(video_id)
        rows.append((f"{video_id}.npy", subject, "test" if video_id in TEST_IDS else "train"))
    write_csv(path, "path,subject,subset", rows)


def test_numeric_ids_in_one_manifest_are_one_subject():
    write_embeddings("vectors", TEST_IDS)
    write_embeddings("training_vectors", TRAINING_IDS, seed=1)
    write_manifest("all.csv", TEST_IDS + TRAINING_IDS)
    training_set = {
        "root": "training_vectors",
        "manifest": "./all.csv",
        "where": {"subset": "train"},
    }
    workflow = plan_training(training_set, manifest="all.csv", where={"subset": "test"})
    assert list_excluded_subjects(workflow) == ["004", "005", "006"]
    workflow.build_table("deep")
    assert "of 6 subjects. Excluded from others: 3 possible test subjects" in workflow.markdown


def test_numeric_ids_under_one_root_are_one_subject_without_their_leading_zeros():
    write_embeddings("vectors", TEST_IDS + TRAINING_IDS)
    Path("link").symlink_to("vectors")
    write_manifest("test.csv", TEST_IDS)
    write_manifest("train.csv", TRAINING_IDS, strip_zeros=True)
    workflow = plan_training({"root": "link", "manifest": "train.csv"}, manifest="test.csv")
    assert list_excluded_subjects(workflow) == ["4", "5", "6"]


def test_equal_numeric_ids_of_unrelated_datasets_are_counted_until_a_shared_file_links_them():
    write_embeddings("vectors", TEST_IDS)
    write_embeddings("others", TRAINING_IDS, seed=1)
    workflow = plan_training({"root": "others"})
    workflow.build_table("deep")
    note = "same numeric id as a tested subject, assumed to be other people: 3."
    assert note in workflow.markdown
    shutil.copy("vectors/004/0.npy", "others/004/0.npy")
    assert list_excluded_subjects(plan_training({"root": "others"})) == ["004", "005", "006"]


def test_split_may_not_train_on_a_tested_id_with_other_leading_zeros():
    write_embeddings("vectors", [*TEST_IDS, "1/5"])
    rows = [("train", "1/5"), ("gallery", "001/0"), ("gallery", "002/0"), ("probe", "001/1")]
    write_csv("splits.csv", "role,video", rows)
    with pytest.raises(InputError, match="trains on 1, and tests 001"):
        create_runner(protocols={"custom": {"file": "splits.csv"}}).build_table(
            "deep", protocol="custom"
        )


@pytest.mark.parametrize("path", ["misc/p01/0", "misc/P01_0007"])
def test_tested_name_below_another_directory_excludes_that_directory(path):
    write_embeddings("vectors", list_video_ids(4))
    write_embeddings("others", [*list_video_ids(4, prefix="q"), path], seed=1)
    assert list_excluded_subjects(plan_training({"root": "others"})) == ["misc"]


def test_training_subject_named_below_a_tested_directory_is_excluded():
    write_embeddings("vectors", [*list_video_ids(4), "guests/q02/0"])
    write_embeddings("others", list_video_ids(4, prefix="q"), seed=1)
    assert list_excluded_subjects(plan_training({"root": "others"})) == ["q02"]


def test_clip_name_common_to_many_subjects_excludes_no_subject():
    write_embeddings("vectors", [*list_video_ids(4), "Hall/0"])
    write_embeddings("others", [f"q{index}/hall" for index in range(5)], seed=1)
    assert list_excluded_subjects(plan_training({"root": "others"})) == []


def test_tested_embedding_is_recognised_in_another_format_and_precision():
    write_embeddings("vectors", list_video_ids(4))
    write_embeddings("others", list_video_ids(4, prefix="q"), seed=1)
    np.savez("others/q01/saved_again.npz", np.load("vectors/p02/0.npy")[:1].astype(np.float64))
    assert list_excluded_subjects(plan_training({"root": "others"})) == ["q01"]


def test_training_set_of_one_subject_is_rejected():
    write_embeddings("vectors", list_video_ids(4))
    write_embeddings("others", ["all/0", "all/1", "all/2"], seed=1)
    with pytest.raises(InputError, match="All of others is one subject"):
        plan_training({"root": "others"}).build_table("deep")


def test_leave_out_ignores_spelling_and_rejects_an_unknown_name():
    write_embeddings("vectors", list_video_ids(4))
    write_embeddings("others", [*list_video_ids(3, prefix="q"), "Ada_Lovelace/0", "007/0"], seed=1)
    changes = {"stills": {"leave_out": ["ada lovelace", "7"]}}
    assert list_excluded_subjects(plan_training({"root": "others"}, changes)) == [
        "007",
        "Ada_Lovelace",
    ]
    changes = {"stills": {"leave_out": ["Ada_Lovelase"]}}
    with pytest.raises(InputError, match=r"names Ada_Lovelase.*Did you mean Ada_Lovelace"):
        plan_training({"root": "others"}, changes).build_table("deep")
