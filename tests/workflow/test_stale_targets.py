"""A target is up to date only if it was built from the current config, code and data."""

import os
import shutil

import pytest

from tiny_project import SCORES, TABLE

MODIFIED_CONFIG = {"methods": {"custom": {"features": {"size": 3}}}}
FUTURE_TIMESTAMP = 4e9


@pytest.fixture(scope="module")
def modified_run(finished_tiny, tmp_path_factory):
    """A copy of `finished_tiny`, after a run with `MODIFIED_CONFIG`."""
    workspace = finished_tiny.copy(tmp_path_factory.mktemp("modified") / "copy")
    workspace.run_workflow(**MODIFIED_CONFIG)
    assert workspace.read_text(TABLE) != finished_tiny.read_text(TABLE)
    return workspace


@pytest.mark.parametrize(
    "restored_path", ["", TABLE, "mine/scores"], ids=["all", "table", "scores"]
)
def test_restored_stale_output_is_rebuilt(finished_tiny, modified_run, tmp_path, restored_path):
    workspace = modified_run.copy(tmp_path / "copy")
    source = finished_tiny.directory / "results" / restored_path
    destination = workspace.directory / "results" / restored_path
    if source.is_dir():
        shutil.rmtree(destination)
        shutil.copytree(source, destination)
    else:
        shutil.copy(source, destination)
        os.utime(destination, (FUTURE_TIMESTAMP, FUTURE_TIMESTAMP))
    workspace.run_workflow(**MODIFIED_CONFIG)
    for name in (TABLE, SCORES):
        assert workspace.read_text(name) == modified_run.read_text(name)


def test_two_working_directories_can_share_results(finished_tiny, modified_run, tmp_path):
    first = finished_tiny.copy(tmp_path / "first")
    second = modified_run.copy(tmp_path / "second")
    shutil.rmtree(second.directory / "results")
    (second.directory / "results").symlink_to(first.directory / "results")
    second.run_workflow(**MODIFIED_CONFIG)
    assert second.read_text(TABLE) == modified_run.read_text(TABLE)
    first.run_workflow()
    assert first.read_text(TABLE) == finished_tiny.read_text(TABLE)


def test_stale_table_is_rebuilt_with_only_the_mtime_trigger(tiny, modified_run):
    tiny.run_workflow("--rerun-triggers", "mtime", **MODIFIED_CONFIG)
    assert tiny.read_text(TABLE) == modified_run.read_text(TABLE)


def test_table_is_rebuilt_after_its_score_file_is_rebuilt_or_deleted(
    tiny, finished_tiny, modified_run
):
    tiny.run_workflow(f"results/{SCORES}", **MODIFIED_CONFIG)
    os.utime(tiny.directory / "results" / TABLE, (FUTURE_TIMESTAMP, FUTURE_TIMESTAMP))
    tiny.run_workflow(**MODIFIED_CONFIG)
    assert tiny.read_text(TABLE) == modified_run.read_text(TABLE)
    shutil.rmtree(tiny.directory / "results/mine/scores")
    tiny.run_workflow()
    assert tiny.read_text(TABLE) == finished_tiny.read_text(TABLE)


def test_forced_rule_reruns_downstream_rules(finished_tiny):
    rules = set(finished_tiny.count_pending_jobs("--forcerun", "extract_features"))
    assert {"score_pairs", "tabulate_verification"} <= rules and "detect_faces" not in rules


def test_edited_transitive_import_of_a_plugin_invalidates_features(tiny):
    (tiny.directory / "lab/consts.py").write_text("POWER = 3\n")
    assert "extract_features" in tiny.count_pending_jobs()


def test_edited_package_on_the_python_path_invalidates_features(tiny, tmp_path, monkeypatch):
    """An editable install is imported in the same way."""
    (tmp_path / "src").mkdir()
    (tiny.directory / "lab").rename(tmp_path / "src/lab")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    tiny.run_workflow()
    (tmp_path / "src/lab/consts.py").write_text("POWER = 3\n")
    assert "extract_features" in tiny.count_pending_jobs()


def test_report_of_stale_targets_is_rejected(finished_tiny, tmp_path):
    report_path = str(tmp_path / "report.html")
    result = finished_tiny.try_workflow("--report", report_path, **MODIFIED_CONFIG)
    assert result.exit_code != 0 and "was not made from this config" in result.text
