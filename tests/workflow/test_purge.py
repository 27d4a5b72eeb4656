"""What a run and `facereel clean` delete when data changes, and what they must keep."""

import json
import re
import shutil
import sys

import pytest

from embedded_project import WHITENED_METHOD, build_config, list_video_ids, write_embeddings
from facereel.cli import main as cli
from facereel.datasets.model import get_subject
from facereel.graph.loader import load_stage_graph
from workspace import Workspace

MODEL = "results/deep/models/whitened.h5"
FOLD_MODEL = "results/deep/folds/models/1/whitened.h5"
TABLE = "results/deep/videos.csv"
MATCHES = "results/deep/matches/theirs.csv"
OTHER_TARGET = "results/other/videos.csv"


@pytest.fixture(scope="module")
def finished_workspace(tmp_path_factory):
    """Saved models and matches of the dataset `deep`. The default target reads only `other`."""
    directory = tmp_path_factory.mktemp("purge")
    write_embeddings(directory / "vectors", list_video_ids(20, videos_per_subject=2))
    write_embeddings(directory / "other", list_video_ids(3, prefix="q"), seed=1)
    write_embeddings(directory / "unknown", ["visitor/0"], seed=2)
    overrides = {
        "datasets": {"other": {"layout": "embeddings", "root": "other"}},
        "methods": {"whitened": WHITENED_METHOD},
    }
    workspace = Workspace(
        directory, (OTHER_TARGET,), build_config(overrides, folds=2, probes="unknown")
    )
    workspace.run_workflow(OTHER_TARGET, MODEL, FOLD_MODEL, MATCHES)
    return workspace


@pytest.fixture
def workspace(finished_workspace, tmp_path, monkeypatch):
    """A copy of `finished_workspace`, which is the working directory."""
    workspace = finished_workspace.copy(tmp_path / "copy")
    monkeypatch.chdir(workspace.directory)
    return workspace


@pytest.fixture
def run_clean(workspace, monkeypatch):
    """A function that runs `facereel clean` in this process."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["facereel", "clean", *arguments])
        cli.main()

    shutil.copy(workspace.directory / "overlay.yaml", workspace.directory / "facereel.yaml")
    return run_command


def list_stored_files(workspace):
    patterns = "results/cache/deep*/**/*.h5", "results/deep/**/*.h5"
    return {path for pattern in patterns for path in workspace.directory.glob(pattern)}


def find_files_containing(workspace, name):
    files = (workspace.directory / "results/cache").rglob("*.h5")
    return [path for path in files if name.encode() in path.read_bytes()]


def remove_subjects(workspace, indices):
    for index in indices:
        shutil.rmtree(workspace.directory / f"vectors/p{index:02}")


def test_incomplete_dataset_is_kept_until_clean_confirms_the_removal(workspace, run_clean):
    stored_files = list_stored_files(workspace)
    remove_subjects(workspace, range(5))
    assert "5 of the 20 subjects of deep are missing" in workspace.run_workflow().text
    assert "`facereel clean`" in workspace.get_rejection_message(TABLE)
    with pytest.raises(SystemExit, match=r"5 of the 20 subjects.*--yes"):
        run_clean()
    assert list_stored_files(workspace) == stored_files
    run_clean("--yes")
    assert (
        not find_files_containing(workspace, "p00") and not (workspace.directory / MODEL).exists()
    )
    assert "missing" not in workspace.run_workflow(TABLE, "--until", "write_protocol").text


def test_placeholder_files_of_an_unfinished_copy_keep_the_cache(workspace):
    stored_files = list_stored_files(workspace)
    for path in workspace.directory.glob("vectors/p0*/*.npy"):
        path.write_bytes(b"")
    assert workspace.try_workflow(TABLE).exit_code != 0
    assert list_stored_files(workspace) == stored_files


def test_cache_without_an_inventory_is_protected_by_its_detection_stats(workspace):
    stored_files = list_stored_files(workspace)
    for path in workspace.directory.glob("results/cache/*/inventory.json"):
        path.unlink()
    remove_subjects(workspace, range(10))
    assert "10 of the 20 subjects" in workspace.run_workflow().text
    assert list_stored_files(workspace) == stored_files


def test_new_root_replaces_the_cache_only_if_required_and_keeps_models(workspace):
    stored_files = list_stored_files(workspace)
    write_embeddings("second", list_video_ids(8, prefix="r"))
    overrides = {"datasets": {"deep": {"root": "second"}}}
    workspace.run_workflow(**overrides)
    assert list_stored_files(workspace) == stored_files
    assert (
        "its root, manifest or filters changed" in workspace.run_workflow(TABLE, **overrides).text
    )
    assert not find_files_containing(workspace, "p00")
    workspace.run_workflow(**overrides)
    assert (workspace.directory / MODEL).exists() and (workspace.directory / FOLD_MODEL).exists()


def test_added_or_removed_video_keeps_models(workspace):
    write_embeddings("vectors", ["p00/2"])
    (workspace.directory / "vectors/p01/1.npy").unlink()
    output = workspace.run_workflow(TABLE).text
    assert re.search(r"Deleted \d+ files.*subjects: 0; videos: 1", output)
    assert (workspace.directory / MODEL).exists() and (workspace.directory / FOLD_MODEL).exists()


def test_removed_subject_is_purged_from_exactly_the_models_that_contain_them(workspace):
    pairs = load_stage_graph("overlay.yaml").get_dataset("deep").videos.dataset.pairs
    subject = get_subject(pairs[0].video_a)
    shutil.rmtree(workspace.directory / "vectors" / subject)
    output = workspace.run_workflow().text
    assert re.search(r"Deleted \d+ files.*subjects: 1; videos: 2", output) and MODEL in output
    assert (
        not find_files_containing(workspace, subject) and not (workspace.directory / MODEL).exists()
    )
    assert (workspace.directory / FOLD_MODEL).exists(), "fold 1 tests the subject"


def test_removed_subject_is_purged_though_the_pairs_file_still_names_them(workspace):
    (workspace.directory / "pairs.txt").write_text("1,1,p00/0,p00/1,1\n1,2,p00/0,p01/0,0\n")
    remove_subjects(workspace, [0])
    datasets = {"deep": {"folds": None, "pairs": "pairs.txt"}}
    result = workspace.try_workflow(TABLE, datasets=datasets)
    assert "'p00/0' is not in the dataset" in result.text
    assert not find_files_containing(workspace, "p00")


def test_user_file_at_a_target_path_is_neither_purged_nor_lost_on_rebuild(workspace):
    (workspace.directory / MODEL).write_text("user model")
    (workspace.directory / OTHER_TARGET).write_text("user table")
    remove_subjects(workspace, [0])
    output = workspace.run_workflow().text
    assert (workspace.directory / MODEL).read_text() == "user model"
    (backup,) = workspace.directory.glob("results/other/*.bak")
    assert backup.read_text() == "user table" and backup.name in output
    assert len(workspace.read_table("other/videos.csv")) == 9


def test_model_with_a_released_build_record_survives_an_added_video(workspace):
    record_path = workspace.directory / "results/.made_from/deep/models/whitened.h5.json"
    record = json.loads(record_path.read_text())
    record_path.write_text(json.dumps({key: record[key] for key in ("key", "digests", "origins")}))
    write_embeddings("vectors", ["p00/2"])
    workspace.run_workflow(TABLE, "--until", "write_protocol")
    assert (workspace.directory / MODEL).exists()
    remove_subjects(workspace, [1])
    workspace.run_workflow()
    assert not (workspace.directory / MODEL).exists()


@pytest.mark.parametrize("cause", ["absent", "empty", "unconfigured"])
def test_clean_without_a_terminal_needs_confirmation_for_unavailable_data(
    workspace, run_clean, cause
):
    stored_files = list_stored_files(workspace)
    if cause == "unconfigured":
        (workspace.directory / "facereel.yaml").unlink()
    else:
        shutil.rmtree(workspace.directory / "vectors")
    if cause == "empty":
        (workspace.directory / "vectors").mkdir()
    with pytest.raises(SystemExit, match=r"Nothing was deleted.*--yes"):
        run_clean()
    assert list_stored_files(workspace) == stored_files
    run_clean("--yes")
    model_paths = {workspace.directory / name for name in (MODEL, FOLD_MODEL)}
    assert list_stored_files(workspace) == model_paths


@pytest.mark.parametrize("command", ["run", "clean"])
def test_last_probe_is_purged(workspace, run_clean, command):
    assert find_files_containing(workspace, "visitor")
    shutil.rmtree(workspace.directory / "unknown/visitor")
    if command == "run":
        assert "holds no embeddings" in workspace.try_workflow(MATCHES).text
    else:
        run_clean()
    assert not find_files_containing(workspace, "visitor")
