"""Write the best match of each person in the probes, for the report."""

from typing import TYPE_CHECKING

from facereel.job import logged_job
from facereel.reporting.matches import best_matches, matches_page
from facereel.storage.atomic import write_text

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged_job(snakemake) as job:
    best = best_matches(snakemake.input.matches[0])
    write_text(snakemake.output[0], matches_page(best, job["title"], names=job["names"]))
