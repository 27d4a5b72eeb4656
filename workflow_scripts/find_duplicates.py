"""Run a `FindDuplicatesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.find_duplicates import FindDuplicatesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, FindDuplicatesJob)
