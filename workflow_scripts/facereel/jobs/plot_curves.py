"""Draw ROC or DET curves."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.reporting.inputs import ReportInputs


@dataclass(frozen=True, kw_only=True)
class PlotCurvesJob:
    report: ReportInputs
    view: str
    """`roc`, `roc_log` or `det`."""
    panels: list[tuple[str, list[str]]]
    """The title and the protocol names of each panel."""
    draws_caption: bool

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.results import EvaluationResults
        from facereel.reporting.verification_plots import plot_verification

        results = EvaluationResults(self.report)
        plot_verification(results, manifest.output_path, self.view, self.panels, self.draws_caption)
