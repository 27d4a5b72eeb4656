"""Run a `BuildDictionaryJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.build_dictionary import BuildDictionaryJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, BuildDictionaryJob)
