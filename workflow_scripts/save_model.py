"""Run a `SaveModelJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.runner import run_job
from facereel.jobs.save_model import SaveModelJob

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, SaveModelJob)
