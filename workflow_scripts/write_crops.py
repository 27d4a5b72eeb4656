"""Run a `WriteCropsJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.runner import run_job
from facereel.jobs.write_crops import WriteCropsJob

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, WriteCropsJob)
