"""Write one of the tables of identification."""

from typing import TYPE_CHECKING

from facereel.job import logged_job
from facereel.reporting.comparison import identification_comparison
from facereel.reporting.groups import identification_by_group
from facereel.reporting.identification import leave_one_out_table, protocol_table
from facereel.reporting.paper_tables import paper_b_table
from facereel.reporting.results import Results
from facereel.reporting.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

TABLES = {
    "identification": protocol_table,
    "leave_one_out": leave_one_out_table,
    "by_group": identification_by_group,
    "comparison": identification_comparison,
    "paper": paper_b_table,
}

with logged_job(snakemake) as job:
    write_table(snakemake.output, TABLES[job["view"]](Results(job, snakemake.input)))
