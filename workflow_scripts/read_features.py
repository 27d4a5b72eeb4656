"""Run a `ReadFeaturesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.read_features import ReadFeaturesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ReadFeaturesJob)
