"""Write a sweep's table, and plot it with its confidence intervals."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.reporting.inputs import ReportInputs

PLOT_SUFFIXES = ".pdf", ".png"


@dataclass(frozen=True, kw_only=True)
class ReportSweepJob:
    report: ReportInputs
    task: str
    base_method: str
    varied_settings: list[list[tuple[str, str]]]
    """For each variant, the name and the value of each varied setting, in the config's order."""
    far_percentages: list[float]
    draws_caption: bool

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.results import EvaluationResults
        from facereel.reporting.sweeps import build_sweep_table, plot_sweep
        from facereel.reporting.tables import write_table

        results = EvaluationResults(self.report)
        table = build_sweep_table(
            results, self.task, self.base_method, self.varied_settings, self.far_percentages
        )
        plot_paths = [path for path in manifest.output_paths if path.suffix in PLOT_SUFFIXES]
        write_table([path for path in manifest.output_paths if path not in plot_paths], table)
        for path in plot_paths:
            plot_sweep(
                results, table.numeric_table, path, self.task, self.base_method, self.draws_caption
            )
