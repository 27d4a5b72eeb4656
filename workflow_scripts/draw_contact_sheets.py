"""Run a `ContactSheetsJob`."""

from typing import TYPE_CHECKING

from facereel.jobs.draw_contact_sheets import ContactSheetsJob
from facereel.jobs.runner import run_job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

run_job(snakemake, ContactSheetsJob)
