"""Run a `ProvenanceJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.describe_provenance import ProvenanceJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ProvenanceJob)
