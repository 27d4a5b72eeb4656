# Video face recognition experiments. README.md lists the targets.

import sys

from snakemake.utils import min_version

min_version("9.27")
if sys.version_info < (3, 14):
    sys.exit("facereel needs Python 3.14. Install it again with that Python, as README.md shows.")


configfile: Path(workflow.snakefile).resolve().with_name("config.yaml")


report: "rules/captions/workflow.rst"


include: "rules/snakemake_adapter.smk"
include: "rules/common.smk"
include: "rules/planning.smk"
include: "rules/report_items.smk"
include: "rules/progress.smk"
include: "rules/networks.smk"
include: "rules/datasets.smk"
include: "rules/faces.smk"
include: "rules/features.smk"
include: "rules/fitting.smk"
include: "rules/templates.smk"
include: "rules/scoring.smk"
include: "rules/detections.smk"
include: "rules/tables.smk"
include: "rules/figures.smk"
include: "rules/exports.smk"
include: "rules/probes.smk"
include: "rules/report.smk"


rule all:
    """Make the curves and tables of every dataset that is present, or else the demo's."""
    default_target: True
    input:
        request_targets(catalog.list_default_targets),


rule demo:
    """Make the curves and tables of the built-in synthetic faces."""
    input:
        request_targets(catalog.list_dataset_defaults, "demo"),


rule paper_tables:
    """Make both papers' tables and figures, for whichever of ytf, mbgc and focs are present."""
    input:
        request_targets(catalog.list_paper_targets),


rule sweeps:
    """Run every sweep of the config, on every dataset that is present, or else on the demo."""
    input:
        request_targets(catalog.list_sweep_targets),
