"""Run a `ProjectFeaturesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.project_features import ProjectFeaturesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ProjectFeaturesJob)
