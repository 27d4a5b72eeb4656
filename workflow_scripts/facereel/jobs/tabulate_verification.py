"""Write a verification table in each format."""

from dataclasses import dataclass, field
from typing import Any, Literal

from facereel.jobs.manifest import JobManifest
from facereel.reporting.inputs import GroupColumn, ReportInputs


@dataclass(frozen=True, kw_only=True)
class VerificationTableJob:
    report: ReportInputs
    view: Literal["methods", "folds", "groups", "comparison", "paper"]
    far_percentages: list[float] = field(default_factory=list)
    published: dict[str, Any] | None = None
    """The table of `reporting/published.yaml` to show beside the results."""
    reference: str = ""
    """For a comparison: the row that the others are tested against."""
    group_column: GroupColumn | None = None

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.comparison import build_verification_comparison_table
        from facereel.reporting.groups import build_verification_group_table
        from facereel.reporting.paper_tables import build_bhatt_table
        from facereel.reporting.results import EvaluationResults
        from facereel.reporting.tables import write_table
        from facereel.reporting.verification import build_fold_table, build_verification_table

        results = EvaluationResults(self.report)
        match self.view:
            case "methods":
                table = build_verification_table(results, self.far_percentages, self.published)
            case "folds":
                table = build_fold_table(results)
            case "groups":
                assert self.group_column is not None
                table = build_verification_group_table(results, self.group_column)
            case "comparison":
                table = build_verification_comparison_table(results, self.reference)
            case "paper":
                assert self.published is not None
                table = build_bhatt_table(results, self.published)
        write_table(manifest.output_paths, table)
