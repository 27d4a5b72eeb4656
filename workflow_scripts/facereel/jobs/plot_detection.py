"""Plot the fraction of each video's frames in which a face was found."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest


@dataclass(frozen=True, kw_only=True)
class PlotDetectionJob:
    video_table: Path
    title: str
    draws_caption: bool

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.detection_rates import plot_detection_rates

        plot_detection_rates(self.video_table, manifest.output_path, self.title, self.draws_caption)
