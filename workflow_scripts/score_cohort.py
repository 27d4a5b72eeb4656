"""Run a `ScoreCohortJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.runner import run_job
from facereel.jobs.score_cohort import ScoreCohortJob

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ScoreCohortJob)
