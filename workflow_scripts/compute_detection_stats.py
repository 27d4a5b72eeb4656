"""Run a `DetectionStatsJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.compute_detection_stats import DetectionStatsJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, DetectionStatsJob)
