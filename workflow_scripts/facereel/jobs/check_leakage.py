"""Fail if an external source has an image of a test video. The output is empty."""

from dataclasses import dataclass
from pathlib import Path

from facereel.deduplication.groups import read_duplicate_groups
from facereel.deduplication.still_leakage import (
    find_leaked_unpaired_subjects,
    reject_leaked_subjects,
)
from facereel.jobs.manifest import JobManifest
from facereel.storage.key_fields import Setting
from facereel.storage.records import RecordStore, write_records


@dataclass(frozen=True, kw_only=True)
class CheckLeakageJob:
    source_title: Setting[str]
    source_thumbnails: list[Path]
    video_thumbnails: list[Path]
    duplicates: list[Path]
    """In place of the thumbnails, if the source consists of the dataset's unpaired videos."""
    evaluation_ids: list[str]
    excluded_subjects: list[str]
    configured_exclusions: list[str]
    """The entries of `stills.leave_out` that match a subject of the source."""

    def run(self, manifest: JobManifest) -> None:
        from facereel.deduplication.search import find_stills_in_videos

        if self.duplicates:
            groups = read_duplicate_groups(self.duplicates)
            leaks = find_leaked_unpaired_subjects(
                groups, self.evaluation_ids, self.excluded_subjects
            )
        else:
            stills, videos = RecordStore(self.source_thumbnails), RecordStore(self.video_thumbnails)
            leaks = find_stills_in_videos(stills, videos, self.excluded_subjects)
        reject_leaked_subjects(leaks, self.source_title, self.configured_exclusions)
        write_records(manifest.output_path, manifest.provenance, [])
