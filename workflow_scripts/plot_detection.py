"""Run a `PlotDetectionJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.plot_detection import PlotDetectionJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, PlotDetectionJob)
