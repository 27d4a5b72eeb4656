"""The learned projection of docs/hooks.md, run from the page's fenced blocks."""

import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml

from doc_examples import read_code_blocks
from embedded_project import write_embeddings
from in_process import InProcess

PLUGIN, OVERLAY, COMMAND = read_code_blocks("hooks.md")
# Within-subject noise hides the identity in 24 of the 32 dimensions. Only labels tell which.
NOISE_BY_DIMENSION = np.repeat([0.2, 4.0], [8, 24])
VIDEO_IDS = [f"subject_{subject:02}/{video}" for subject in range(40) for video in range(4)]
# In percent. The example reaches about 96, and about 82 with shuffled labels.
MIN_LEARNED_AUC = 90
SHUFFLED_LABELS_WRAPPER = """

fit_with_labels = fit


def fit(training, people, rng, *, shrinkage: float):
    return fit_with_labels(training, rng.permutation(people), shrinkage=shrinkage)
"""


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    """Return a function that builds the target of `COMMAND` and returns its rows by method."""
    monkeypatch.chdir(tmp_path)
    write_embeddings(
        "vectors", VIDEO_IDS, dimension=len(NOISE_BY_DIMENSION), video_noise=NOISE_BY_DIMENSION
    )

    def run_with_plugin(plugin_source):
        for source in (plugin_source, OVERLAY):
            Path(source.partition("\n")[0].removeprefix("# ")).write_text(source)
        *_, target, _, config_path = shlex.split(COMMAND)
        config = yaml.safe_load(Path(config_path).read_text())
        (dataset,) = config["datasets"]
        workflow = InProcess(Path("results"), **config, statistics={"draws": 20})
        table = workflow.build_table(dataset)
        assert Path(target).is_file()
        return table.set_index("method")

    return run_with_plugin


def test_learned_projection_outperforms_the_baseline(run_example):
    table = run_example(PLUGIN)

    assert table.auc["baseline"] < 70
    assert table.auc["wccn"] > MIN_LEARNED_AUC
    assert table.identity_labels.to_dict() == {"baseline": 0, "wccn": 1}


def test_learned_projection_loses_its_accuracy_with_shuffled_labels(run_example):
    table = run_example(PLUGIN + SHUFFLED_LABELS_WRAPPER)

    assert table.auc["wccn"] < MIN_LEARNED_AUC
