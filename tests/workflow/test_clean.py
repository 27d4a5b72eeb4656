"""`facereel clean`. test_purge.py covers it for removed or unavailable data."""

import sys

import pytest
import yaml

from facereel.cli import main as cli
from tiny_project import SCORES, TABLE


@pytest.fixture
def run_clean(tiny, monkeypatch, capsys):
    """A function that runs `facereel clean` in this process, and returns its output."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["facereel", "clean", *arguments])
        cli.main()
        return capsys.readouterr().out

    monkeypatch.chdir(tiny.directory)
    (tiny.directory / "facereel.yaml").write_text(yaml.safe_dump(tiny.config))
    return run_command


def list_files(directory):
    return {path for path in directory.rglob("*") if path.is_file()}


def test_only_unused_files_are_listed_and_deleted(tiny, run_clean):
    cache_directory = tiny.directory / "results/cache"
    used_files = list_files(cache_directory)
    assert "nothing to delete" in run_clean()
    tiny.run_workflow(f"results/{SCORES}", methods={"custom": {"features": {"size": 3}}})
    all_files = list_files(cache_directory)

    listing = run_clean("--dry-run")
    assert "mine/features/" in listing and "mine/faces/" not in listing
    assert list_files(cache_directory) == all_files
    assert "Deleted" in run_clean()
    assert list_files(cache_directory) == used_files < all_files


def test_clean_all_keeps_tables_datasets_and_user_files(tiny, run_clean):
    results_directory = tiny.directory / "results"
    tiny.run_workflow("results/mine/contact_sheets/haar.pdf")
    user_file = results_directory / "cache/mine/notes.txt"
    user_file.touch()
    symlink = results_directory / "cache/mine/faces/0123456789ab/1of2.0123456789ab"
    symlink.parent.mkdir()
    symlink.symlink_to(tiny.directory / "videos")
    dataset_files = list_files(tiny.directory / "videos")

    run_clean("--all")

    assert list_files(results_directory / "cache") == {user_file} and not symlink.is_symlink()
    assert list_files(tiny.directory / "videos") == dataset_files and tiny.read_text(TABLE)
    assert not list_files(results_directory / "logs")
    assert not list_files(results_directory / "mine/contact_sheets")


def test_input_error_deletes_nothing(tiny, run_clean):
    expected_files = list_files(tiny.directory / "results")
    (tiny.directory / "typo.yaml").write_text("stills: {root: fotos}")
    with pytest.raises(SystemExit, match="fotos is not a directory"):
        run_clean("--configfile", "facereel.yaml", "typo.yaml")
    overlay = "datasets: {mine: {shards: 1, folds: 50}}\nstills: {shards: 1}"
    (tiny.directory / "sharded.yaml").write_text(overlay)
    with pytest.raises(SystemExit, match="50 folds need"):
        run_clean("--configfile", "facereel.yaml", "sharded.yaml")
    with pytest.raises(SystemExit, match=r"Cannot read absent\.yaml"):
        run_clean("--configfile", "absent.yaml")
    assert list_files(tiny.directory / "results") == expected_files


def test_deletion_on_a_terminal_needs_confirmation(tiny, run_clean, monkeypatch):
    expected_files = list_files(tiny.directory / "results")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: "")
    with pytest.raises(SystemExit, match="Nothing was deleted"):
        run_clean("--all")
    assert list_files(tiny.directory / "results") == expected_files
