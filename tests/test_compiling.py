"""Numba's cache, when several machines share one installation."""

import os
import shutil
import subprocess
import sys

import pytest

from workspace import ROOT, UNPRIVILEGED

KERNEL_SCRIPT = """
import numpy
from facereel.matchers.rank_aggregation.ksim import compute_ksim
print(compute_ksim(numpy.eye(3)))
"""


@pytest.fixture
def install_directory(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "workflow_scripts/facereel", tmp_path / "facereel", ignore=ignore)
    return tmp_path


def run_kernel(install_directory, **extra_variables):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")
    }
    environment["HOME"] = str(install_directory / "home")
    environment["XDG_CACHE_HOME"] = str(install_directory / "home/.cache")
    result = subprocess.run(
        [*UNPRIVILEGED, sys.executable, "-c", KERNEL_SCRIPT],
        cwd=install_directory,
        env=environment | extra_variables,
        capture_output=True,
        text=True,
    )
    assert result.stdout == "0.0\n", result.stderr


def test_each_cpu_type_has_a_separate_cache_directory(install_directory):
    run_kernel(install_directory)
    run_kernel(install_directory, NUMBA_CPU_NAME="generic")
    run_kernel(install_directory)
    cache_paths = list(install_directory.rglob("*.nbc"))
    assert len(cache_paths) == len({path.parent for path in cache_paths}) == 2


def test_read_only_installation_runs_without_a_home_directory(install_directory):
    for directory in [install_directory, *install_directory.rglob("*/")]:
        directory.chmod(0o555)
    run_kernel(install_directory)
