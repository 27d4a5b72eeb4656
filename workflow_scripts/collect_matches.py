"""Run a `CollectMatchesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.collect_matches import CollectMatchesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, CollectMatchesJob)
