"""The accuracy that docs/results.md reports, within about two standard errors."""

import os
from pathlib import Path

import pytest

from workspace import Workspace

pytestmark = pytest.mark.real_data

# In percent, on ytf-mini.
EXPECTED_ACCURACY = {
    "rank_aggregation": 57,
    "rank_aggregation_union": 60,
    "min_distance": 63,
    "landmark_dictionary": 62,
    "mbgs_lbp": 73,
    "rank_aggregation_learned": 87,
    "landmark_dictionary_learned": 90,
    "facereel": 91,
}


@pytest.fixture(scope="module")
def workspace(real_data, tmp_path_factory):
    overlay = {
        "datasets": {
            "ytf": {"root": str(real_data / "ytf-mini")},
            "clips": {"layout": "ytf", "root": str(real_data / "ytf-clips")},
            "crema": {"layout": "folders", "root": str(real_data / "crema-d")},
        },
        "verification_methods": list(EXPECTED_ACCURACY),
        "identification_methods": ["landmark_dictionary", "facereel"],
        "stills": {"root": str(real_data / "cfp-stills")},
    }
    directory = os.environ.get("FACEREEL_TEST_RUN") or tmp_path_factory.mktemp("real")
    return Workspace(Path(directory), config=overlay)


def test_verification_accuracy_on_a_subset_of_youtube_faces(workspace):
    targets = "results/ytf_roc.png", "results/ytf_verification.csv"
    workspace.run_workflow(*targets)
    accuracy = workspace.read_table("ytf_verification.csv").set_index("method").accuracy
    assert accuracy.to_dict() == pytest.approx(EXPECTED_ACCURACY, abs=2.5)
    assert "not an official protocol" in workspace.read_text("ytf_verification.md")
    assert workspace.count_pending_jobs(*targets) == {}


@pytest.mark.parametrize(("dataset", "min_rank1"), [("crema", 95), ("clips", 20), ("ytf", 17)])
def test_rank1_identification_rate(workspace, dataset, min_rank1):
    workspace.run_workflow(f"results/{dataset}_identification.csv", f"results/{dataset}_cmc.pdf")
    table = workspace.read_table(f"{dataset}_identification.csv").set_index(["method", "protocol"])
    assert table.rank1["landmark_dictionary", "S2"] > min_rank1
    assert table.rank1["facereel", "S2"] > max(min_rank1, 70)


def test_accuracy_of_learned_methods_with_lfw_as_the_stills(real_data, tmp_path):
    expected_accuracy = {"facereel": 93.3, "rank_aggregation_learned": 89.9}
    overlay = {
        "datasets": {"ytf": {"root": str(real_data / "ytf-mini")}},
        "verification_methods": list(expected_accuracy),
        "identification_methods": ["facereel"],
        "stills": {"root": str(real_data / "lfw")},
    }
    workspace = Workspace(tmp_path, config=overlay)
    workspace.run_workflow("results/ytf_verification.csv", "results/ytf_identification.csv")
    accuracy = workspace.read_table("ytf_verification.csv").set_index("method").accuracy
    assert accuracy.to_dict() == pytest.approx(expected_accuracy, abs=1.5)
    assert workspace.read_table("ytf_identification.csv").set_index("protocol").rank1["S2"] > 82
