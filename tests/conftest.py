import os
from importlib.metadata import files
from pathlib import Path

import pytest
from hypothesis import settings

from facereel.pretrained.dlib_weights import DLIB_WEIGHTS_FILE_NAME
from facereel.pretrained.face_networks import fetch_face_networks
from in_process import InProcess
from workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# The workers inherit this. With a thread for every core in each, they spin against one another.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
# Without bytecode, each of some thousand subprocesses would compile the library again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Session fixtures that run a workflow. All tests of one go to one worker, which builds it once.
WORKFLOW_FIXTURES = ("demo", "finished_ytf")
SLOW_PATH_PARTS = {"regression", "test_contract.py", "workflow"}


def pytest_addoption(parser):
    parser.addoption(
        "--update-references",
        action="store_true",
        help="overwrite tests/regression/references, and the rule graph in docs/development.md",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Group the tests for xdist. Slow groups start first, so that the workers end together."""
    groups = {
        item: next((name for name in WORKFLOW_FIXTURES if name in item.fixturenames), None)
        for item in items
    }
    for item, group in groups.items():
        item.add_marker(pytest.mark.xdist_group(group or "_".join(item.path.parts[-2:])))
    items.sort(
        key=lambda item: (not groups[item], not SLOW_PATH_PARTS.intersection(item.path.parts[-2:]))
    )


@pytest.fixture(scope="session")
def real_data():
    """The directory of the datasets that the tests marked `real_data` measure on."""
    if "FACEREEL_TEST_DATA" not in os.environ:
        pytest.fail("Set FACEREEL_TEST_DATA to the directory described in docs/development.md.")
    return Path(os.environ["FACEREEL_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def networks(pytestconfig):
    """The path of the archive of BlazeFace and Face Mesh, downloaded once into pytest's cache."""
    path = pytestconfig.cache.mkdir("models") / "face_networks.zip"
    if not path.exists():
        fetch_face_networks(path, None)
    return path


@pytest.fixture(scope="session")
def dlib_weights():
    """The path of dlib's weights in the installed package `face_recognition_models`."""
    (path,) = (
        file for file in files("face_recognition_models") if file.name == DLIB_WEIGHTS_FILE_NAME
    )
    return str(path.locate())


@pytest.fixture(scope="session", autouse=True)
def use_local_networks(networks, dlib_weights):
    """Configure `InProcess` and `Workspace` so that no job downloads a network."""
    InProcess.face_networks_path = networks
    InProcess.base_config = {"features": {"dlib_resnet": {"model": dlib_weights}}}
    Workspace.base_config = InProcess.base_config | {
        "models": {"face_mesh": str(networks)},
        "progress": False,
    }


@pytest.fixture
def touch(tmp_path):
    """A function that creates non-empty files at paths relative to `tmp_path`."""

    def create_files(*relative_paths):
        for relative_path in relative_paths:
            path = tmp_path / relative_path
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"abc")

    return create_files
