"""Run a `CropFacesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.crop_faces import CropFacesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, CropFacesJob)
