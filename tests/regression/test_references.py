"""Every built-in method against its stored results. See "Reference scores" in the docs."""

from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest
import yaml

from facereel.config.defaults import merge_config
from regression.experiment import start_experiment
from workspace import ROOT

REFERENCE_DIRECTORY = Path(__file__).with_name("references")
TABLE_NAMES = "fold_scores", "all_pair_scores", "predictions"
# The limit on each score's change, in standard deviations of the table's reference scores.
TOLERANCE = 1e-4

BUILT_IN_METHODS = yaml.safe_load((ROOT / "config.yaml").read_text())["methods"]
# Projections that no built-in method reaches on these inputs. With fewer than 400 subjects,
# `contrastive` only whitens.
VARIANT_METHODS = {
    "facereel_few_subjects": BUILT_IN_METHODS["facereel"]
    | {"projection": {"use": "contrastive", "max_videos": 100}},
    "facereel_whitening": BUILT_IN_METHODS["facereel"]
    | {"projection": {"use": "whitening", "max_videos": 100}, "matcher": {"use": "mean_cosine"}},
}
METHODS = BUILT_IN_METHODS | VARIANT_METHODS


@pytest.fixture(scope="module")
def run_method(tmp_path_factory):
    with start_experiment(tmp_path_factory.mktemp("regression")) as run_method:
        yield run_method


def read_reference(method):
    return {name: pd.read_csv(REFERENCE_DIRECTORY / method / f"{name}.csv") for name in TABLE_NAMES}


def write_reference(method, tables):
    (REFERENCE_DIRECTORY / method).mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(REFERENCE_DIRECTORY / method / f"{name}.csv", index=False, float_format="%.8g")


def compute_deviation(actual, expected):
    """Return the largest change of a score, in the unit of TOLERANCE. A NaN score gives NaN."""
    return (actual.score - expected.score).abs().max(skipna=False) / expected.score.std()


def assert_tables_match(actual_tables, expected_tables):
    for name, expected in expected_tables.items():
        actual = actual_tables[name]
        deviation = compute_deviation(actual, expected)
        assert deviation <= TOLERANCE, f"{name}: a score changed by {deviation:.2g} SD"
        exact_columns = expected.columns.drop("score")
        pd.testing.assert_frame_equal(
            actual[exact_columns].astype(str), expected[exact_columns].astype(str), obj=name
        )


@pytest.mark.parametrize("method", METHODS)
def test_results_match_reference(run_method, pytestconfig, method):
    tables = run_method(method, METHODS[method])
    if pytestconfig.getoption("update_references"):
        write_reference(method, tables)
    assert_tables_match(tables, read_reference(method))


def test_every_method_has_a_reference():
    assert {path.parent.name for path in REFERENCE_DIRECTORY.glob("*/*.csv")} == set(METHODS)


def test_no_reference_passes_as_another():
    references = {method: read_reference(method) for method in METHODS}
    for first, second in permutations(METHODS, 2):
        for name in TABLE_NAMES:
            actual, expected = references[first][name], references[second][name]
            assert compute_deviation(actual, expected) > 100 * TOLERANCE, (first, second, name)


@pytest.mark.parametrize(
    ("method", "changed_settings"),
    [
        ("rank_aggregation", {"matcher": {"gamma": 0.99}}),
        ("dfrv", {"matcher": {"iterations": 9}}),  # the K-SVD of landmark_dictionary, but faster
        ("facereel", {"matcher": {"nearest": 99}}),
        ("facereel", {"person_score": "best"}),
        ("facereel_few_subjects", {"projection": {"shrinkage": 0.99}}),
        ("mbgs_fplbp_shipped", {"matcher": {"background_size": 249}}),
        ("min_distance", {"faces": {"scale_step": 1.101}}),
        ("pm", {"faces": {"margin": 1.49}}),
    ],
    ids=str,
)
def test_changed_setting_fails_the_comparison(run_method, method, changed_settings):
    tables = run_method(method, merge_config(METHODS[method], changed_settings))
    with pytest.raises(AssertionError, match=r"a score changed|predictions.* are different"):
        assert_tables_match(tables, read_reference(method))
