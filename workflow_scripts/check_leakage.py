"""Run a `CheckLeakageJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.check_leakage import CheckLeakageJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, CheckLeakageJob)
