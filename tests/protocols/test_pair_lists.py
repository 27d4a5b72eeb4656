"""Pair lists, trials and boxes are parsed correctly, or rejected with the column or line."""

import pickle
from pathlib import Path

import pytest

from embedded_project import create_runner, write_csv
from facereel.errors import InputError

pytestmark = pytest.mark.usefixtures("embeddings_directory")
PAIRS = [("p00/0", "p00/1", 1), ("p00/0", "p01/1", 0), ("p02/0", "p02/2", 1), ("p03/0", "p02/1", 0)]
TRIALS_CONFIG = {"protocols": {"custom": {"trials": "list.txt"}}}
PAIRS_CONFIG = {"pairs": "list.txt"}


def run_verification(dataset_config):
    """Return the scored pairs with their labels, and the text of the verification table."""
    workflow = create_runner(**dataset_config)
    protocol = "custom" if "protocols" in dataset_config else ""
    scores = workflow.export_scores("deep", "theirs", protocol=protocol)
    workflow.build_table("deep", protocol=protocol)
    return list(zip(scores.video_a, scores.video_b, scores.same, strict=True)), workflow.markdown


@pytest.mark.parametrize("dataset_config", [TRIALS_CONFIG, PAIRS_CONFIG], ids=["trials", "pairs"])
@pytest.mark.parametrize(
    ("title", "row_format"),
    [
        ("", "{label} {a}.wav {b}.wav"),
        ("", "{a}.jpg\t{b}.jpg\t{label}"),
        ("My list\n\nimg1,img2,label\n", "data/all/{a}.png, data/all/{b}.png, {label}"),
        ("", "{a}  {b}"),
    ],
)
def test_list_without_the_standard_header_is_read(dataset_config, title, row_format):
    rows = (row_format.format(a=a, b=b, label=label) for a, b, label in PAIRS)
    Path("list.txt").write_text(title + "\r\n".join(rows))
    pairs, _ = run_verification(dataset_config)
    assert pairs == PAIRS


@pytest.mark.parametrize("dataset_config", [TRIALS_CONFIG, PAIRS_CONFIG], ids=["trials", "pairs"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(([b"\xff\xd8"], [True])), "is a Python pickle"),
        (b"a_0001.jpg 1\na_0002.jpg 1\n", "a pair takes two lines"),
        (b"video_a,video_b,is_same\np00/0,p00/1,0\n", "column is_same, but none named same"),
        (b"video_a,video_b,Label\np00/0,p00/1,0\n", "column label, but none named same"),
        (b"video_a,video_b,fold_id\np00/0,p00/1,1\n", "column fold_id"),
        (b"0 p00/0 p00/1\n1 p00/0 p01/0\n", "line 1: the label contradicts the subjects' names"),
        (b"1 p00/0 p00/1\n0 p00/0 p01/0\n2 p00/0 p02/0\n", "line 3: `same` is '2'"),
    ],
    ids=["pickle", "two lines", "is_same", "label", "fold_id", "inverted", "bad label"],
)
def test_invalid_list_is_rejected_with_its_cause(dataset_config, content, message):
    Path("list.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        run_verification(dataset_config)


def test_fold_column_is_read_by_pairs_and_never_pooled_by_trials():
    rows = [(1 + i // 2, *pair) for i, pair in enumerate(PAIRS)]
    write_csv("list.txt", "fold,video_a,video_b,same", rows)
    assert create_runner(**PAIRS_CONFIG).export_scores("deep", "theirs").fold.tolist() == [
        1,
        1,
        2,
        2,
    ]
    with pytest.raises(InputError, match=r"has a column fold.*`pairs`"):
        run_verification(TRIALS_CONFIG)


def test_repeats_count_once_and_conflicts_and_unused_columns_are_reported():
    rows = [*PAIRS, ("p00/1", "p00/0", 1), PAIRS[1], ("p04/0", "p05/0", 1)]
    write_csv("list.txt", "video_a,video_b,same,weight", [(*row, 2) for row in rows])
    trials, caption = run_verification(TRIALS_CONFIG)
    assert trials == [*PAIRS, rows[-1]]
    assert "counted once: 2." in caption
    assert "are not used: weight." in caption
    assert "is used as given: 1; the first is on line 8." in caption


def test_repeat_with_another_label_is_rejected():
    write_csv("list.txt", "video_a,video_b,same", [*PAIRS, ("p00/1", "p00/0", 0)])
    with pytest.raises(InputError, match="line 6: this repeats the pair on line 2"):
        run_verification(TRIALS_CONFIG)


@pytest.mark.parametrize(
    ("heading", "cells", "message"),
    [
        ("frame_id", [0], "column frame_id, but none named frame"),
        ("FrameNo", [0], "column frameno, but none named frame"),
        ("image", ["0.jpg"], "column image, but none named frame"),
        ("frame,person", ["0,1", "1,2"], "line 3: the person is '2'"),
    ],
)
def test_box_file_with_an_unusable_frame_or_person_column_is_rejected(heading, cells, message):
    rows = [("p00/0,1,1,9,9", cell) for cell in cells]
    write_csv("boxes.csv", f"video,x,y,width,height,{heading}", rows)
    with pytest.raises(InputError, match=message):
        create_runner(boxes="boxes.csv").build_table("deep")


def test_manifest_column_that_looks_like_a_protocol_is_reported():
    rows = [(f"p0{subject}/{i}.npy", subject, "test") for subject in range(3) for i in (0, 1)]
    write_csv("list.csv", "path,subject,split", rows)
    _, caption = run_verification({"manifest": "list.csv"})
    assert "manifest that are not used: split." in caption
    _, caption = run_verification({"manifest": "list.csv", "where": {"split": "test"}})
    assert "not used" not in caption
