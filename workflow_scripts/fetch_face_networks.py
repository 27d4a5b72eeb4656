"""Run a `FetchFaceNetworksJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.fetch_face_networks import FetchFaceNetworksJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, FetchFaceNetworksJob)
