"""The console output of a run, and the interfaces that inspect its cache."""

import os
import pty
import runpy
import shutil
import subprocess
import termios
from contextlib import suppress

import pytest
import yaml

from doc_examples import read_code_blocks
from facereel.cached import Cache
from facereel.config.defaults import merge_config
from facereel.errors import InputError
from tiny_project import SCORES, TABLE
from workspace import ROOT

MAX_DEMO_LINES = 60


def read_cli_output(workspace, *arguments):
    result = workspace.run_cli(*arguments)
    assert result.exit_code == 0, result.text
    return result.text


def test_quickstart_demo_output_is_brief_and_includes_the_tables(demo):
    abridge_table = runpy.run_path(ROOT / "quickstart.py")["abridge_table"]
    tables = [
        abridge_table(demo.read_text(f"demo_{task}.md"))
        for task in ("verification", "identification")
    ]
    assert all("| landmark_dictionary " in table and "synthetic" in table for table in tables)
    output = demo.console_output
    # The quickstart adds a line after each table, and one at the end.
    assert len("".join([output, *tables]).splitlines()) + 3 <= MAX_DEMO_LINES
    assert "rank_stills on demo for rank_aggregation, rank_aggregation_union\n" in output
    assert "demo_roc.{pdf,png}" in output and "\x1b" not in output


def test_terminal_shows_progress_bars_and_then_the_output_paths(tiny):
    shutil.rmtree(tiny.directory / "results/cache/mine/scores")
    (tiny.directory / "results" / TABLE).unlink()
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (24, 120))
    command = tiny.build_command(progress=True)
    subprocess.run(command, cwd=tiny.directory, stderr=slave_fd, check=True)
    os.close(slave_fd)
    output = ""
    # On Linux, a read past the end of a closed terminal's output raises EIO.
    with suppress(OSError), os.fdopen(master_fd, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            output += chunk.decode(errors="replace")
    assert "| 0/1 jobs, ? left  score_pairs on mine for custom" in output
    assert "Made results/mine_verification.{csv,html,md,tex}" in output


@pytest.mark.parametrize(
    ("statement", "expected_cause"),
    [("return [1.0]", "facereel: For the probe"), ("1 / 0", "ZeroDivisionError")],
)
def test_cause_of_a_failure_is_printed_once_at_the_end(tiny, statement, expected_cause):
    (tiny.directory / "failing.py").write_text(f"def score(probe, gallery):\n    {statement}\n")
    result = tiny.try_workflow(
        "results/mine/predictions/custom.csv",
        progress=True,
        methods={"custom": {"matcher": {"use": "failing.py"}}},
    )
    assert result.exit_code != 0
    progress, _, summary = result.text.partition("\nFailed: score_pairs (results/logs/")
    assert summary.count(expected_cause) == 1 and expected_cause not in progress
    assert "Error in rule" not in result.text and "WorkflowError" not in result.text
    log_text = (tiny.directory / "results/logs" / summary.partition(")")[0]).read_text()
    assert "Traceback" in log_text and "failing.py" in log_text


def test_targets_command_reports_staleness_and_run_finds_the_project_config(tiny):
    overlay = merge_config(tiny.base_config, tiny.config)
    (tiny.directory / "facereel.yaml").write_text(yaml.safe_dump(overlay))
    (tiny.directory / "lab/consts.py").write_text("POWER = 2\n")
    listing = read_cli_output(tiny, "targets")
    assert f"out of date  results/{SCORES}" in listing
    assert "up to date   results/mine/videos.csv" in listing
    assert f"{'':13}results/mine_roc.pdf" in listing and "Not rank_aggregation, " in listing
    assert "_shipped" not in listing

    read_cli_output(tiny, "run", f"results/{SCORES}", f"results/{TABLE}")
    listing = read_cli_output(tiny, "targets")
    assert f"up to date   results/{SCORES}" in listing
    assert "up to date   results/mine_verification.md" in listing


def test_documented_example_reads_cached_faces_and_features(demo, monkeypatch, capsys):
    monkeypatch.chdir(demo.directory)
    exec(read_code_blocks("cache.md")[-1], {})
    assert capsys.readouterr().out == "12 (468, 3)\n(12, 1274)\n"


def test_cache_reader_reports_an_unknown_video_and_an_unbuilt_stage(tiny, monkeypatch):
    monkeypatch.chdir(tiny.directory)
    cache = Cache("overlay.yaml")
    assert cache.features("mine", "person_1/0", "custom").shape == (2, 64)
    with pytest.raises(InputError, match="Did you mean person_1/0"):
        cache.faces("mine", "person1/0", "custom")
    unbuilt_cache = Cache("overlay.yaml", trackers={"haar": {"max_crop": 9}})
    with pytest.raises(InputError, match=r"Make results/mine/scores/custom\.csv first"):
        unbuilt_cache.faces("mine", "person_1/0", "custom")
