"""A saved model checks the code and files that its plug-in depends on."""

import hashlib
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from embedded_project import STORED_METHOD
from facereel.cache import libraries
from facereel.errors import InputError
from facereel.method import components
from facereel.method.model_files import read_model_file, write_model_file
from facereel.notebook import Recogniser

FILES = {
    "matcher.py": """
import numpy as np
import saved_library
from saved_lab import scale

def score(probe, gallery, *, table: str, directory: str, mode: str = "fast"):
    import saved_offset
    factor = scale.get_factor() * np.loadtxt(table) * np.loadtxt(f"{directory}/a.txt")
    return [factor * np.loadtxt("literal.txt") + saved_offset.OFFSET for _ in gallery]
""",
    "saved_lab/__init__.py": "",
    "saved_lab/scale.py": "from .constants import FACTOR\ndef get_factor():\n    return FACTOR\n",
    "saved_lab/constants.py": "FACTOR = 2\n",
    "saved_offset.py": "OFFSET = 1\n",
    "unused.py": "",
    "table.txt": "3\n",
    "literal.txt": "7\n",
    "tables/a.txt": "5\n",
    "../site-packages/saved_library.py": "",
    "../site-packages/saved_library-1.dist-info/METADATA": "Name: saved_library\nVersion: 1\n",
    "../site-packages/saved_library-1.dist-info/RECORD": "saved_library.py,,\n",
}
EXPECTED_SCORE = 2 * 3 * 5 * 7 + 1


def clear_imports():
    """Simulate a new process."""
    for name in [name for name in sys.modules if name.startswith("saved_")]:
        del sys.modules[name]
    sys.path[:] = [path for path in sys.path if not Path(path, "saved_lab").is_dir()]
    components._load_module_once.cache_clear()
    libraries._get_distributions_by_package.cache_clear()
    libraries.hash_library_build.cache_clear()


def append_text(name, text):
    Path(name).write_text(Path(name).read_text() + text)


def load_and_score():
    return Recogniser.load("model.h5", own_code=True).compare("a.npy", "a.npy")


@pytest.fixture(autouse=True)
def saved_project(tmp_path, monkeypatch):
    """A model is saved, and its project is then moved to another directory."""
    (tmp_path / "first").mkdir()
    monkeypatch.chdir(tmp_path / "first")
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    np.save("a.npy", np.ones((1, 4)))
    clear_imports()
    matcher = {"use": "matcher.py", "table": "table.txt", "directory": "tables"}
    Recogniser("custom", methods={"custom": STORED_METHOD | {"matcher": matcher}}).save("model.h5")
    clear_imports()
    monkeypatch.chdir(shutil.move(tmp_path / "first", tmp_path / "second"))
    yield
    clear_imports()


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".py")])
@pytest.mark.filterwarnings("error::UserWarning")
def test_comments_and_unused_files_are_accepted(name):
    append_text(name, "# A comment.\n")
    append_text("unused.py", "X = 1\n")
    Path("fast").mkdir()
    Path("fast/unrelated").touch()
    assert load_and_score() == EXPECTED_SCORE


@pytest.mark.parametrize("name", [name for name in FILES if not name.startswith(("..", "unused"))])
def test_changed_dependency_is_rejected(name):
    append_text(name, "7\nX = 1\n")
    with pytest.raises(InputError, match=f"{name} has changed since"):
        load_and_score()


@pytest.mark.parametrize("name", ["matcher.py", "saved_offset.py", "table.txt", "tables/a.txt"])
def test_missing_dependency_is_rejected(name):
    Path(name).unlink()
    with pytest.raises(InputError, match=f"{Path(name).stem}.* is missing"):
        load_and_score()


def test_library_upgrade_only_warns():
    Path("../site-packages/saved_library-1.dist-info/METADATA").write_text(
        "Name: saved_library\nVersion: 2\n"
    )
    append_text("../site-packages/saved_library.py", "X = 1\n")
    with pytest.warns(UserWarning, match="imports saved_library"):
        assert load_and_score() == EXPECTED_SCORE


def test_stale_import_in_this_process_is_rejected():
    append_text("saved_lab/constants.py", "FACTOR = 100\n")
    matcher = {"use": "matcher.py", "table": "table.txt", "directory": "tables"}
    Recogniser("custom", methods={"custom": STORED_METHOD | {"matcher": matcher}})
    Path("saved_lab/constants.py").write_text(FILES["saved_lab/constants.py"])
    with pytest.raises(InputError, match=r"another version of .*constants\.py.*Restart"):
        load_and_score()


def test_model_without_recorded_dependencies_loads_with_warning():
    """The description is the one that release 0.1.0 writes for this method."""
    matcher = {"use": "matcher.py", "table": "table.txt", "directory": "tables", "mode": "fast"}
    method = {"features": {"use": "stored", "root": None}, "matcher": matcher}
    description = {
        "name": "custom",
        "method": method | {"max_frames": None, "max_stills": None, "merge_stills": False},
        "people": {"min_face": 24, "detector": None},
        "seed": 0,
        "own_code": {"matcher.py": hashlib.sha256(FILES["matcher.py"].encode()).hexdigest()},
        "fitted_on": [],
        "facereel": "0.1.0",
        "face_data": "",
    }
    assert read_model_file("model.h5")[0]["own_code"] == description["own_code"]
    write_model_file("model.h5", description, {"files": {}})
    with pytest.warns(UserWarning, match="does not record"):
        assert load_and_score() == EXPECTED_SCORE
    append_text("matcher.py", "X = 1\n")
    with pytest.raises(InputError, match=r"matcher\.py has changed since"):
        load_and_score()


def test_changed_computed_import_is_rejected():
    Path("dynamic.py").write_text(
        "import importlib\n"
        "def score(probe, gallery):\n"
        "    return [importlib.import_module('saved_' + 'offset').OFFSET for _ in gallery]\n"
    )
    Recogniser(
        "custom", methods={"custom": STORED_METHOD | {"matcher": {"use": "dynamic.py"}}}
    ).save("model.h5")
    clear_imports()
    Path("unused.py").unlink()
    Path("added.py").touch()
    assert load_and_score() == 1
    clear_imports()
    append_text("saved_offset.py", "OFFSET = 2\n")
    with pytest.raises(InputError, match=r"saved_offset\.py has changed since"):
        load_and_score()
