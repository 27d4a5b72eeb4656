"""Run a `ListTracksJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.list_tracks import ListTracksJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ListTracksJob)
