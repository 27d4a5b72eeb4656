"""Write an identification table in each format."""

from dataclasses import dataclass
from typing import Any, Literal

from facereel.jobs.manifest import JobManifest
from facereel.reporting.inputs import GroupColumn, ReportInputs


@dataclass(frozen=True, kw_only=True)
class IdentificationTableJob:
    report: ReportInputs
    view: Literal["methods", "leave_one_out", "groups", "comparison", "paper"]
    published: dict[str, Any] | None = None
    """The table of `reporting/published.yaml` to show beside the results."""
    reference: str = ""
    """For a comparison: the row that the others are tested against."""
    group_column: GroupColumn | None = None

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.comparison import build_identification_comparison_table
        from facereel.reporting.groups import build_identification_group_table
        from facereel.reporting.identification import (
            build_identification_table,
            build_leave_one_out_table,
        )
        from facereel.reporting.paper_tables import build_chen_table
        from facereel.reporting.results import EvaluationResults
        from facereel.reporting.tables import write_table

        results = EvaluationResults(self.report)
        match self.view:
            case "methods":
                table = build_identification_table(results, self.published)
            case "leave_one_out":
                table = build_leave_one_out_table(results)
            case "groups":
                assert self.group_column is not None
                table = build_identification_group_table(results, self.group_column)
            case "comparison":
                table = build_identification_comparison_table(results, self.reference)
            case "paper":
                assert self.published is not None
                table = build_chen_table(results, self.published)
        write_table(manifest.output_paths, table)
