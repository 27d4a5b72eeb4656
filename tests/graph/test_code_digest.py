import itertools
import sys
from unittest.mock import patch

import pytest

from facereel.cache import code_digest, libraries
from facereel.cache.code_digest import compute_code_digest
from facereel.cache.source_parser import parse_source_with_cache

FILES = {
    "main.py": '"""Doc."""\nimport sibling\ndef f():\n    from package import deep\n    return 1\n',
    "sibling.py": "A = 1\n",
    "package/__init__.py": "",
    "package/deep.py": "from . import deeper\nimport package.inner.nested\n",
    "package/deeper.py": "B = 1\n",
    "package/inner/nested.py": "import importlib\nimportlib.import_module('dynamic')\n",
    "dynamic.py": "D = 1\n",
    "unused.py": "C = 1\n",
}


@pytest.fixture
def hash_project(tmp_path):
    """Return the code digest of a new copy of FILES, with text appended to files by stem."""
    copy_indices = itertools.count()

    def compute_digest(**appended_text):
        root = tmp_path / str(next(copy_indices))
        (root / "package/inner").mkdir(parents=True)
        for name, text in FILES.items():
            (root / name).write_text(text + appended_text.get((root / name).stem, ""))
        return compute_code_digest(root / "main.py").digest

    yield compute_digest
    # It may hold patched library versions.
    code_digest._resolve_import.cache_clear()


@pytest.mark.parametrize(
    "module", ["main", "sibling", "deep", "deeper", "nested", "dynamic", "__init__"]
)
def test_edit_of_imported_module_changes_digest(hash_project, module):
    assert hash_project(**{module: "X = 2\n"}) != hash_project()


def test_digest_ignores_comments_location_and_unused_files(hash_project):
    assert (
        hash_project(main="# why\n", sibling='"""Prose."""\n', unused="X = 2\n") == hash_project()
    )


def test_computed_import_covers_sibling_modules(hash_project):
    source = "importlib.import_module(name)\n"
    assert hash_project(main=source, unused="X = 2\n") != hash_project(main=source)


def test_library_upgrade_changes_digest(hash_project, monkeypatch):
    original_digest = hash_project(sibling="import cv2\n")
    monkeypatch.setattr(libraries, "get_distribution_version", lambda name: "99")
    assert hash_project(sibling="import cv2\n") != original_digest


def test_swapping_two_files_changes_digest(hash_project):
    first, second = "A = B = 1\n", "A = B = 2\n"
    with patch.dict(FILES, {"sibling.py": "", "package/deeper.py": ""}):
        original_digest = hash_project(sibling=first, deeper=second)
        assert hash_project(sibling=second, deeper=first) != original_digest


def test_reinstall_with_same_version_changes_digest(hash_project, tmp_path, monkeypatch):
    site_packages = tmp_path / "site-packages"
    (dist_info := site_packages / "custom_library-1.dist-info").mkdir(parents=True)
    (site_packages / "custom_library.py").touch()
    (dist_info / "METADATA").write_text("Name: custom_library\nVersion: 1\n")
    monkeypatch.syspath_prepend(site_packages)
    digests = set()
    for build in ("first", "second"):
        (dist_info / "RECORD").write_text(f"custom_library.py,sha256={build},0\n")
        libraries._get_distributions_by_package.cache_clear()
        libraries.hash_library_build.cache_clear()
        digests.add(hash_project(sibling="import custom_library\n"))
    assert len(digests) == 2


# These libraries cannot change what a job writes.
UNHASHED_LIBRARIES = {
    "h5py": "stores arrays without loss",
    "httpx2": "downloads files whose content is hashed",
    "huggingface_hub": "downloads files whose content is hashed",
    "msgspec": "converts job specs without loss",
    "platformdirs": "names a directory",
    "psutil": "manages memory and processes",
    "pydantic": "validates settings, whose values are hashed",
    "snakemake": "schedules jobs",
    "snakemake_interface_logger_plugins": "shows progress",
    "tqdm": "shows progress",
    "xxhash": "implements a fixed specification",
    "yaml": "parses settings, whose values are hashed",
}


def test_every_imported_library_is_hashed_or_exempt():
    sources = map(parse_source_with_cache, code_digest.SCRIPTS_DIRECTORY.rglob("*.py"))
    packages = {name.partition(".")[0] for source in sources for name in source.imports}
    third_party = packages - {"facereel", *sys.stdlib_module_names}
    assert third_party - libraries.DISTRIBUTION_BY_PACKAGE.keys() == UNHASHED_LIBRARIES.keys()


def test_every_unhashed_module_exists():
    for module_name in code_digest.UNHASHED_MODULES:
        assert (code_digest.SCRIPTS_DIRECTORY / f"{module_name.replace('.', '/')}.py").is_file()


@pytest.mark.parametrize(
    ("source", "distribution"),
    [
        ("from facereel.media import frames", "pillow"),
        ("import numba", "llvmlite"),
        ("import onnxruntime", "onnxruntime-gpu"),
    ],
)
def test_indirect_library_upgrade_changes_digest(hash_project, monkeypatch, source, distribution):
    providers = {"onnxruntime": ["onnxruntime-gpu"]}
    versions = {"onnxruntime": None}
    monkeypatch.setattr(libraries, "_get_distributions_by_package", lambda: providers)
    monkeypatch.setattr(libraries, "get_distribution_version", lambda name: versions.get(name, "1"))
    digests = []
    for version in ("1", "2"):
        versions[distribution] = version
        code_digest._resolve_import.cache_clear()
        digests.append(hash_project(sibling=source))
    assert digests[0] != digests[1]
