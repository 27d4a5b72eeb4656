"""Count the frames and faces of each video of a source."""

from dataclasses import dataclass
from pathlib import Path

from facereel.faces.detection_stats import compute_detection_stats
from facereel.jobs.manifest import JobManifest
from facereel.storage.records import RecordStore, write_records


@dataclass(frozen=True, kw_only=True)
class DetectionStatsJob:
    faces: list[Path]
    """Or the precomputed features, for a method that reads those."""
    video_ids: list[str]

    def run(self, manifest: JobManifest) -> None:
        records = compute_detection_stats(RecordStore(self.faces), self.video_ids)
        write_records(manifest.output_path, manifest.provenance, records)
