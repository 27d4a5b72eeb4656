"""Run a `ReportSweepJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.report_sweep import ReportSweepJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ReportSweepJob)
