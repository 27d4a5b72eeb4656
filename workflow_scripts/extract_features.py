"""Run a `ExtractFeaturesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.extract_features import ExtractFeaturesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ExtractFeaturesJob)
