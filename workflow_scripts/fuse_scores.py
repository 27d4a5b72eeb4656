"""Run a `FuseScoresJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.fuse_scores import FuseScoresJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, FuseScoresJob)
