"""Run a `ExportBobJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.export_bob import ExportBobJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ExportBobJob)
