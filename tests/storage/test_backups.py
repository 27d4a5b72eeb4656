from pathlib import Path
from unittest.mock import patch

import pytest

from facereel.cache.build_records import (
    BuildRecord,
    partition_by_modification,
    read_json_sidecar,
    record_build,
)
from facereel.storage.backups import back_up_modified_files
from facereel.storage.digests import DigestCache


@pytest.fixture
def crops(tmp_path):
    """A directory target of two files, and its build record."""
    directory = tmp_path / "crops"
    with record_build(BuildRecord(tmp_path / "record.json", "key", [], [directory], [], {})):
        (directory / "Ada").mkdir(parents=True)
        (directory / "Ada/0.png").write_text("first")
        (directory / "Ada/1.png").write_text("second")
    return directory, read_json_sidecar(tmp_path / "record.json")


def test_unchanged_directory_needs_no_backup(crops):
    (crops[0] / ".snakemake_timestamp").touch()
    assert back_up_modified_files(*crops) is None


def test_only_added_and_edited_files_are_backed_up_once(crops):
    directory, record = crops
    (directory / "Ada/0.png").write_text("FIRST")
    (directory / ".notes").write_text("user notes")
    assert partition_by_modification(directory, record)[0] == [directory / "Ada/1.png"]
    backup_path = back_up_modified_files(directory, record)
    contents = {path.name: path.read_text() for path in backup_path.rglob("*") if path.is_file()}
    assert contents == {"0.png": "FIRST", ".notes": "user notes"}
    assert back_up_modified_files(directory, record) == backup_path


def test_record_without_member_digests_matches_directory_by_listing(crops):
    directory, record = crops
    del record["member_digests"]
    assert back_up_modified_files(directory, record) is None
    (directory / "notes.txt").write_text("user notes")
    assert (back_up_modified_files(directory, record) / "notes.txt").exists()


def test_edit_of_equal_size_makes_a_directory_outdated(crops, tmp_path):
    directory, _ = crops
    build_record = BuildRecord(tmp_path / "record.json", "key", [], [directory], [], {})
    digest_cache = DigestCache(tmp_path / "digests")
    (directory / "Ada/0.png").write_text("first")
    assert build_record.is_current(digest_cache)
    (directory / "Ada/0.png").write_text("third")
    assert not build_record.is_current(digest_cache)


def test_is_current_walks_a_directory_once(crops, tmp_path):
    directory, _ = crops
    build_record = BuildRecord(tmp_path / "record.json", "key", [], [directory], [], {})
    with patch.object(Path, "rglob", autospec=True, side_effect=Path.rglob) as rglob:
        assert build_record.is_current(DigestCache(tmp_path / "digests"))
    assert rglob.call_count == 1
