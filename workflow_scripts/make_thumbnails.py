"""Run a `ThumbnailsJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.make_thumbnails import ThumbnailsJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ThumbnailsJob)
