"""Group the near-duplicate videos of a dataset."""

from dataclasses import dataclass, field
from pathlib import Path

from facereel.deduplication.groups import DUPLICATES_RECORD_ID, DuplicateGroups
from facereel.jobs.manifest import JobManifest
from facereel.storage.records import RecordStore, write_records


@dataclass(frozen=True, kw_only=True)
class FindDuplicatesJob:
    thumbnails: list[Path] = field(default_factory=list)
    known_groups: DuplicateGroups | None = None
    """The result itself, for a dataset of embeddings, which has no thumbnails."""

    def run(self, manifest: JobManifest) -> None:
        from facereel.deduplication.search import find_duplicate_videos

        groups = self.known_groups or find_duplicate_videos(RecordStore(self.thumbnails))
        records = [(DUPLICATES_RECORD_ID, groups.to_arrays())]
        write_records(manifest.output_path, manifest.provenance, records)
