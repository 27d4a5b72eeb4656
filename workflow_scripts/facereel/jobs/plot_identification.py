"""Draw CMC curves, or those of open-set identification."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.reporting.inputs import ReportInputs


@dataclass(frozen=True, kw_only=True)
class PlotIdentificationJob:
    report: ReportInputs
    is_open_set: bool
    draws_caption: bool

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.identification_plots import plot_identification
        from facereel.reporting.results import EvaluationResults

        results = EvaluationResults(self.report)
        plot_identification(results, manifest.output_path, self.is_open_set, self.draws_caption)
