"""Run a `TrackFacesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.runner import run_job
from facereel.jobs.track_faces import TrackFacesJob

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, TrackFacesJob)
