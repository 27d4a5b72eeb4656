"""Run a `ScorePairsJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.runner import run_job
from facereel.jobs.score_pairs import ScorePairsJob

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ScorePairsJob)
