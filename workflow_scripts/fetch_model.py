"""Run a `FetchModelJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.fetch_model import FetchModelJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, FetchModelJob)
