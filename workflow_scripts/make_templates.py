"""Run a `MakeTemplatesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.make_templates import MakeTemplatesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, MakeTemplatesJob)
