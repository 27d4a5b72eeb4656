"""Run a `VerificationTableJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.runner import run_job
from facereel.jobs.tabulate_verification import VerificationTableJob

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, VerificationTableJob)
