"""Run a `DrawExamplesJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.draw_examples import DrawExamplesJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, DrawExamplesJob)
