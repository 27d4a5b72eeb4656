"""Run a `PlotIdentificationJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.plot_identification import PlotIdentificationJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, PlotIdentificationJob)
