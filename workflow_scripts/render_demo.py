"""Run a `RenderDemoJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.render_demo import RenderDemoJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, RenderDemoJob)
