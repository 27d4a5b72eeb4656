from pathlib import Path

import pytest

from facereel.cache.referenced_files import ReferencedFileHasher
from facereel.config.component_functions import resolve_component_functions
from facereel.config.defaults import load_default_config
from facereel.config.schema import ComponentConfig, load_config

CONFIG = load_config(load_default_config())


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plugin.py").write_text("def extract(face, *, weights=None): ...")


def resolve_extract(use, **settings):
    component = ComponentConfig(use=str(use), **settings)
    return resolve_component_functions(CONFIG, "features", component, "test")["extract"]


def hash_referenced_files(function):
    return ReferencedFileHasher(Path("results")).hash_referenced_files([function]).digest


@pytest.mark.parametrize(
    ("setting", "is_tracked"),
    [("nets/deep/a", True), ("nets", True), ([{"net": "nets/deep/a"}], True), (".", False)],
)
def test_file_named_by_a_setting_is_tracked_by_content(tmp_path, setting, is_tracked):
    (tmp_path / "nets/deep").mkdir(parents=True)
    extract = resolve_extract(tmp_path / "plugin.py", weights=setting)
    digests = []
    for content in ("one", "one", "two"):
        (tmp_path / "nets/deep/a").write_text(content)
        digests.append(hash_referenced_files(extract))
    assert digests[0] == digests[1]
    assert (digests[1] != digests[2]) == is_tracked


def test_parent_package_of_a_plugin_is_a_source_file(tmp_path, monkeypatch):
    (tmp_path / "outer_lab").mkdir()
    (tmp_path / "outer_lab/__init__.py").touch()
    (tmp_path / "plugin.py").rename(tmp_path / "outer_lab/plugin.py")
    monkeypatch.syspath_prepend(tmp_path)
    assert tmp_path / "outer_lab/__init__.py" in resolve_extract("outer_lab.plugin").source_files


@pytest.mark.parametrize(
    ("source", "path", "is_tracked"),
    [
        ("def read(): return np.load('mean.npy')", "mean.npy", True),
        ("PATH = 'nets/a.PT'\ndef read(): return load(PATH)", "nets/a.PT", True),
        ("def read(): return load(Path(__file__).parent / 'mean.npy')", "lab/mean.npy", True),
        ("import literal_helper", "helper.json", True),
        ("def f():\n mean = np.load('mean.npy')\n np.save('b.npy', mean)", "mean.npy", True),
        ("def write(): np.save('debug.npy', 1)", "debug.npy", False),
        ("LOG = 'calls.txt'\ndef write(): open(LOG, mode='a')", "calls.txt", False),
        ("def write(): Path('calls.txt').write_text('')", "calls.txt", False),
    ],
)
def test_file_named_by_a_string_literal_is_tracked(tmp_path, source, path, is_tracked):
    for directory in ("lab", "nets"):
        (tmp_path / directory).mkdir()
    (tmp_path / "lab/literal_helper.py").write_text("SETTINGS = 'helper.json'")
    (tmp_path / "lab/plugin.py").write_text(f"{source}\ndef extract(face): ...")
    digests = []
    for content in ("one", "three"):
        (tmp_path / path).write_text(content)
        digests.append(hash_referenced_files(resolve_extract(tmp_path / "lab/plugin.py")))
    assert (digests[0] != digests[1]) == is_tracked
