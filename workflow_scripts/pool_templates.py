"""Run a `PoolTemplatesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.pool_templates import PoolTemplatesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, PoolTemplatesJob)
