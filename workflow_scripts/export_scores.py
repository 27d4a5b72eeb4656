"""Run a `ExportScoresJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.export_scores import ExportScoresJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ExportScoresJob)
