import os
from unittest.mock import Mock

import pytest

from facereel.errors import InputError
from facereel.storage import digests
from facereel.storage.cache_files import verify_checksum, write_checksum
from facereel.storage.digests import DigestCache


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_text("one")
    return tmp_path / "file"


@pytest.fixture
def hash_with_cache(tmp_path, monkeypatch):
    """Return a file's digest as a new process would get it, and whether the file was read."""
    hash_file = Mock(wraps=digests.hash_file)
    monkeypatch.setattr(digests, "hash_file", hash_file)

    def compute_digest(path):
        hash_file.reset_mock()
        (digest,) = DigestCache(tmp_path / "digests").hash_files([path])
        return digest, hash_file.called

    return compute_digest


def test_file_is_rehashed_only_if_recent_or_modified(file, hash_with_cache, monkeypatch):
    original_digest, _ = hash_with_cache(file)
    assert hash_with_cache(file) == (original_digest, True)
    monkeypatch.setattr(digests, "MIN_FILE_AGE_NS", 0)
    hash_with_cache(file)
    assert hash_with_cache(file) == (original_digest, False)
    original_status = file.stat()
    while file.stat().st_ctime_ns == original_status.st_ctime_ns:
        file.write_text("two")
    os.utime(file, ns=(original_status.st_atime_ns, original_status.st_mtime_ns))
    assert hash_with_cache(file)[0] != original_digest


def test_corrupt_digest_cache_is_ignored(file, hash_with_cache, tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "MIN_FILE_AGE_NS", 0)
    digest, _ = hash_with_cache(file)
    assert hash_with_cache(file) == (digest, False)
    cache_path = tmp_path / "digests"
    cache_path.write_text(cache_path.read_text().replace(digest, "0" * 16))
    assert hash_with_cache(file) == (digest, True)


def test_slow_hashing_shows_progress(file, hash_with_cache, monkeypatch, capfd):
    monkeypatch.setattr(digests, "PROGRESS_DELAY_SECONDS", 0)
    hash_with_cache(file)
    assert "Hashing new files: 100%" in capfd.readouterr().err


@pytest.mark.parametrize("is_directory", [False, True])
def test_checksum_mismatch_names_the_path(file, is_directory):
    path = file.parent if is_directory else file
    write_checksum(path, path)
    assert verify_checksum(path) == path
    file.write_text("onf")
    with pytest.raises(InputError, match=f"{path.name} is corrupt"):
        verify_checksum(path)
