"""Run a `PlotCurvesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.plot_curves import PlotCurvesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, PlotCurvesJob)
