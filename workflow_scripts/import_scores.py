"""Run a `ImportScoresJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.import_scores import ImportScoresJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ImportScoresJob)
