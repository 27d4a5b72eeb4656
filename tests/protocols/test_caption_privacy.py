"""Captions are built from structured fields, so no wording or name can put a subject in them."""

import json
from pathlib import Path

import pytest

from embedded_project import STORED_METHOD, build_config, create_runner
from in_process import InProcess

pytestmark = pytest.mark.usefixtures("embeddings_directory")


def test_note_example_is_in_score_metadata_and_not_in_caption(embeddings_directory):
    (embeddings_directory / "p00/Ada Lovelace.dat").touch()
    workflow = create_runner()
    workflow.build_table("deep")
    assert "excluded: 1." in workflow.markdown
    assert "Lovelace" not in workflow.markdown
    workflow.export_scores("deep", "theirs")
    assert "Lovelace" in json.loads(Path("results/facts.json").read_text())["notes"][0]


def test_skip_reason_is_not_truncated_at_a_period_in_a_name():
    methods = {"svm": STORED_METHOD | {"matcher": {"use": "mbgs"}}}
    settings = build_config({"methods": methods, "verification_methods": ["theirs", "svm"]})
    settings["datasets"] = {"v1.": settings["datasets"]["deep"]}
    workflow = InProcess(Path("results"), **settings)
    workflow.build_table("v1.")
    assert "v1. has no unpaired subjects to use instead." in workflow.markdown
    assert "Name a dataset" not in workflow.markdown
