"""Importing another system's score file, and exporting scores for other tools."""

import numpy as np
import pandas as pd
import pytest
from pyeer.eer_stats import calculate_roc, get_eer_values

from facereel.datasets.chunked_tables import read_column_chunks
from facereel.datasets.model import Pair
from facereel.errors import InputError
from facereel.metrics.roc import compute_roc
from facereel.protocols.folds import build_fold_group
from facereel.scores.exports import convert_to_bob_table
from facereel.scores.imported_scores import ImportedScores
from facereel.scores.store import FAILED_SCORE
from facereel.storage.spreadsheets import write_csv

SUBJECT_BY_VIDEO = {"a/1": "a", "a/2": "a", "b/1": "b"}
PAIRS = [Pair(1, "a/1", "a/2", True), Pair(1, "a/1", "b/1", False)]


def import_scores(directory, text, pairs=PAIRS):
    """Return the scores that a file of `text` gives to `pairs`, and its number of unused rows."""
    path = directory / "scores.csv"
    path.write_text(text)
    flags = {"is_generated": False, "is_official": False, "is_calibration": False}
    group = build_fold_group(SUBJECT_BY_VIDEO, (), pairs=pairs, **flags)
    imported_scores = ImportedScores(path, group)
    trials = group.protocols["folds"].splits[0].listed_trials
    scores = imported_scores.get_pair_scores(trials.probe_indices, trials.reference_indices)
    return scores.tolist(), imported_scores.unused_row_count


def test_reversed_pairs_distances_decimal_commas_and_failures_are_parsed(tmp_path):
    text = "Video A;Video B;Distance\na\\2;a\\1;1,250\nb/1;a/1;\na/2;b/1;0,5"
    assert import_scores(tmp_path, text) == ([-1.25, FAILED_SCORE], 1)


@pytest.mark.parametrize("cell", ["NaN", "nan", "NA", "#N/A", "None", "NULL", "-inf"])
def test_missing_value_token_is_a_failed_comparison(tmp_path, cell):
    text = f"video_a,video_b,score\na/1,a/2,1\na/1,b/1,{cell}"
    assert import_scores(tmp_path, text)[0] == [1, FAILED_SCORE]


def test_line_numbers_count_line_breaks_in_quoted_cells(tmp_path):
    text = 'video_a,video_b,score,"my\nnotes"\na/1,a/2,1,"dim,\nfar\n"\na/1,b/1,'
    assert import_scores(tmp_path, f"{text}2")[0] == [1, 2]
    with pytest.raises(InputError, match="line 6: the score 'x'"):
        import_scores(tmp_path, f"{text}x")


def test_numeric_ids_are_read_as_text(tmp_path):
    (tmp_path / "table.csv").write_text("video_a,video_b\n007,1.50\n7,1e3")
    (chunk,) = read_column_chunks(tmp_path / "table.csv", required_columns=["video_a"])
    assert [column.categories for column in chunk.values()] == [["007", "7"], ["1.50", "1e3"]]


def test_two_orders_of_a_pair_may_differ_if_both_are_trials(tmp_path):
    pairs = [*PAIRS, *(Pair(1, pair.video_b, pair.video_a, pair.is_genuine) for pair in PAIRS)]
    text = "video_a,video_b,score\na/1,a/2,1\na/2,a/1,2\nb/1,a/1,3"
    assert import_scores(tmp_path, text, pairs)[0] == [1, 3, 2, 3]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("", "lacks 1 .* a/1 and b/1"),
        ("a/1;c/1;1", "line 3.*no video 'c/1'"),
        ("a/2;a/1;2", "another score on line 2"),
        ("a/1;b/1;1;1", "line 3.*another label"),
        ("a/1;b/1;1,250", "'1,250'"),
        ("a/1;b/1;0;0;5", "line 3: more cells"),
        ('a/1;b/1;"1\na/1;b/1;1"', "line 3: a quote"),
        ("a/1;b/1;inf", "'inf'"),
    ],
)
def test_invalid_row_is_rejected_with_its_cause(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        import_scores(tmp_path, f"video_a;video_b;score;same\na/1;a/2;1;1\n{row}")


def test_pyeer_gives_the_same_eer_from_a_bob_export_whose_labels_contradict_subjects(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    columns = {"video_b": rng.choice(["a/2", "b/1"], 2000), "score": rng.normal(labels)}
    scores = pd.DataFrame({"video_a": "a/1", "same": labels, **columns})
    write_csv(tmp_path / "bob.csv", convert_to_bob_table(scores, SUBJECT_BY_VIDEO))
    table = pd.read_csv(tmp_path / "bob.csv")
    is_genuine = table.probe_subject_id == table.bio_ref_subject_id
    _, far, frr = calculate_roc(table.score[is_genuine].tolist(), table.score[~is_genuine].tolist())
    expected_eer = compute_roc(scores.score.to_numpy(), labels == 1).eer
    assert get_eer_values(far, frr)[-1] == pytest.approx(expected_eer, abs=1e-3)
