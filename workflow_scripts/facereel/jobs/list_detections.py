"""Write the number of frames read and faces found in each video."""

from dataclasses import dataclass
from pathlib import Path

from facereel.deduplication.groups import read_duplicate_groups
from facereel.faces.detection_stats import read_detection_stats
from facereel.jobs.manifest import JobManifest


@dataclass(frozen=True, kw_only=True)
class ListDetectionsJob:
    detection_stats: list[Path]
    cropper_names: list[str]
    """The column name for each file of `detection_stats`."""
    duplicates: list[Path]
    subject_by_video: dict[str, str]
    excluded_subjects: dict[str, str]
    """The cause of each exclusion."""

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.detection_tables import build_detection_table
        from facereel.storage.spreadsheets import write_csv

        all_stats = map(read_detection_stats, self.detection_stats)
        stats_by_cropper = dict(zip(self.cropper_names, all_stats, strict=True))
        canonical_ids = (
            read_duplicate_groups(self.duplicates).canonical_ids if self.duplicates else {}
        )
        table = build_detection_table(
            stats_by_cropper, self.subject_by_video, self.excluded_subjects, canonical_ids
        )
        write_csv(manifest.output_path, table)
