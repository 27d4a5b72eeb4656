import os
from unittest.mock import Mock

import pytest

from facereel.cache import source_parser
from facereel.cache.source_parser import parse_source, parse_source_with_cache


@pytest.fixture
def source_path(tmp_path):
    path = tmp_path / "module.py"
    path.write_text('"""Docstring."""\nimport json\nfrom . import sibling\nVALUE = 1\n')
    return path


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    directory = tmp_path / "cache"
    monkeypatch.setattr(source_parser, "_find_cache_directory", lambda: directory)
    return directory


@pytest.fixture
def parse_spy(monkeypatch):
    spy = Mock(wraps=source_parser._parse_bytes)
    monkeypatch.setattr(source_parser, "_parse_bytes", spy)
    return spy


def test_unchanged_file_is_parsed_once(source_path, cache_directory, parse_spy):
    first_result = parse_source_with_cache(source_path)
    assert parse_source_with_cache(source_path) == first_result
    assert parse_spy.call_count == 1
    assert first_result == parse_source(source_path)
    assert first_result.imports == [".sibling", "json"]


@pytest.mark.parametrize(
    ("old_text", "new_text", "changes_digest"), [("= 1", "= 2", True), ("Doc", "doc", False)]
)
def test_edit_with_equal_size_and_mtime_is_reparsed(
    source_path, cache_directory, old_text, new_text, changes_digest
):
    original_digest = parse_source_with_cache(source_path).digest
    status = source_path.stat()
    source_path.write_text(source_path.read_text().replace(old_text, new_text))
    os.utime(source_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (parse_source_with_cache(source_path).digest != original_digest) == changes_digest
    assert len(list(cache_directory.iterdir())) == 1


def test_new_parser_version_invalidates_entries(
    source_path, cache_directory, parse_spy, monkeypatch
):
    parse_source_with_cache(source_path)
    monkeypatch.setattr(source_parser, "PARSER_VERSION", "other")
    parse_source_with_cache(source_path)
    assert parse_spy.call_count == 2


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"",
        lambda content: content[:-5],
        lambda content: b"\xff" + content,
        lambda content: content.replace(b"json", b"yaml"),
    ],
    ids=["empty", "truncated", "undecodable", "edited"],
)
def test_corrupt_entry_is_replaced(source_path, cache_directory, corrupt):
    expected = parse_source_with_cache(source_path)
    (entry_path,) = cache_directory.iterdir()
    content = entry_path.read_bytes()
    entry_path.write_bytes(corrupt(content))
    assert parse_source_with_cache(source_path) == expected
    assert entry_path.read_bytes() == content


def test_failed_cache_write_is_ignored(source_path, cache_directory):
    cache_directory.write_text("not a directory")
    assert parse_source_with_cache(source_path) == parse_source(source_path)


def test_source_is_parsed_without_a_writable_directory(source_path, monkeypatch):
    monkeypatch.setattr(source_parser, "is_writable", lambda directory: False)
    uncached_finder = source_parser._find_cache_directory.__wrapped__
    monkeypatch.setattr(source_parser, "_find_cache_directory", uncached_finder)
    assert uncached_finder() is None
    assert parse_source_with_cache(source_path) == parse_source(source_path)
