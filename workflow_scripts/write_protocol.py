"""Run a `WriteProtocolJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.runner import run_job
from facereel.jobs.write_protocol import WriteProtocolJob

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, WriteProtocolJob)
