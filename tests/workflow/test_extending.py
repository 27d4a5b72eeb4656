"""The examples of docs/extending.md and the starter config, exactly as users get them."""

import re
import shlex
import shutil
import sys

import pytest
import yaml

from doc_examples import read_code_blocks
from facereel.cli import main as cli
from facereel.config.defaults import load_default_config
from facereel.config.schema import load_config
from facereel.errors import InputError
from facereel.notebook import Recogniser

PLUGIN_SOURCE, OVERLAY, COMMAND, NOTEBOOK_SOURCE = read_code_blocks("extending.md")


def test_plugin_is_scored_swept_and_rebuilt_after_an_edit(demo, tmp_path):
    workspace = demo.copy(tmp_path / "copy")
    plugin_path = workspace.directory / "thumbnails.py"
    plugin_path.write_text(PLUGIN_SOURCE)
    workspace.config = yaml.safe_load(OVERLAY)
    workspace.targets = [word for word in shlex.split(COMMAND) if word.startswith("results/")]
    assert "detect_faces" not in workspace.run_workflow().job_counts
    auc = workspace.read_table("demo_verification.csv").set_index("method").auc["thumbnails"]
    assert auc > 60 and workspace.read_table("demo/sweeps/size.csv").auc[1] == auc

    assert "1e-6" in PLUGIN_SOURCE
    plugin_path.write_text(PLUGIN_SOURCE.replace("1e-6", "1e-3"))
    assert workspace.count_pending_jobs()["extract_features"] == 2


def test_notebook_example_reproduces_the_workflow_score(demo, tmp_path, monkeypatch, capsys):
    pair = demo.read_table("demo/scores/landmark_dictionary.csv").iloc[0]
    (video_root,) = demo.directory.glob("results/cache/demo/demo_media/*/1of1.*/")
    shutil.copy(video_root / f"{pair.video_a}.mp4", tmp_path / "first.mp4")
    shutil.copy(video_root / f"{pair.video_b}.mp4", tmp_path / "second.mp4")
    monkeypatch.chdir(tmp_path)
    exec(NOTEBOOK_SOURCE, {})
    assert float(capsys.readouterr().out) == pytest.approx(pair.score, abs=1e-3)


def test_recogniser_rejects_an_unfitted_method_and_a_missing_file():
    with pytest.raises(InputError, match="Call `fit` first"):
        Recogniser("facereel").template("first.mp4")
    with pytest.raises(InputError, match=r"Cannot read absent\.mp4"):
        Recogniser("min_distance").template("absent.mp4")


def test_init_writes_a_valid_config_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["facereel", "init"])
    cli.main()
    text = (tmp_path / "facereel.yaml").read_text()
    uncommented_text = re.sub(r"(?m)^( *)# (?= *\w+:( |$))", r"\1", text)
    config = load_config(load_default_config(**yaml.safe_load(uncommented_text)))
    assert (config.datasets["mine"].folds, config.stills.root) == (5, "photos")
    with pytest.raises(SystemExit, match="exists"):
        cli.main()
