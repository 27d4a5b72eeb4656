"""Run a `FitModelJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.fit_model import FitModelJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, FitModelJob)
