"""Run a `ListDetectionsJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.list_detections import ListDetectionsJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ListDetectionsJob)
