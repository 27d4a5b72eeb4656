"""Write the box of each identity's face in each frame."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.storage.records import RecordStore


@dataclass(frozen=True, kw_only=True)
class ListTracksJob:
    tracks: list[Path]

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.detection_tables import iter_track_tables
        from facereel.storage.spreadsheets import write_csv

        write_csv(manifest.output_path, iter_track_tables(RecordStore(self.tracks)))
