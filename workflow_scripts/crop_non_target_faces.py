"""Run a `CropNonTargetFacesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.crop_non_target_faces import CropNonTargetFacesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, CropNonTargetFacesJob)
