"""The environment variables and memory limit that jobs inherit from the main process."""

import os
from pathlib import Path

import psutil

from facereel.cache.code_digest import PACKAGE_DIRECTORY
from facereel.datasets.limits import MAX_IMAGE_PIXELS
from facereel.errors import InputError
from facereel.jobs.process import IN_WORKFLOW_VARIABLE

CGROUP_MEMORY_LIMIT_PATH = Path("/sys/fs/cgroup/memory.max")
# Of the total memory. The rest is reserved for the system and Snakemake.
JOB_MEMORY_FRACTION = 0.8


def get_memory_limit_mb() -> int:
    """Return the total memory that local jobs may use on this machine, or in its container."""
    total_bytes = psutil.virtual_memory().total
    if CGROUP_MEMORY_LIMIT_PATH.exists():
        cgroup_limit = CGROUP_MEMORY_LIMIT_PATH.read_text().strip()
        if cgroup_limit.isdigit():
            total_bytes = min(total_bytes, int(cgroup_limit))
    return int(JOB_MEMORY_FRACTION * total_bytes / 1e6)


def reject_braces(*directories: str | Path) -> None:
    """Raise if any of `directories`, which Snakemake reads or writes, has a brace in its path."""
    for directory in directories:
        if not {"{", "}"}.isdisjoint(str(directory)):
            raise InputError(
                f"The path {directory} contains a brace, which Snakemake takes for a wildcard. "
                "Rename that directory, or use another. A dataset's path may contain braces."
            )


def prepare_job_environment(scripts_directory: Path) -> None:
    """Set the environment variables of the jobs whose scripts are in `scripts_directory`."""
    # Every job uses one core. Snakemake limits the threads of BLAS, but not those of OpenCV.
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    os.environ["OPENCV_IO_MAX_IMAGE_PIXELS"] = str(MAX_IMAGE_PIXELS)
    os.environ[IN_WORKFLOW_VARIABLE] = "1"
    # By default glibc unmaps each large array when it is freed, so the next one causes page faults.
    for name, megabytes in (("MMAP_THRESHOLD", 32), ("TRIM_THRESHOLD", 64), ("TOP_PAD", 16)):
        os.environ.setdefault(f"MALLOC_{name}_", str(megabytes * 2**20))
    # Jobs must import the package that was hashed: in a clone, that one and not an installed copy.
    if scripts_directory.samefile(PACKAGE_DIRECTORY.parent):
        paths = [str(scripts_directory), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
