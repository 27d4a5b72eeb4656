"""Draw each video's tracked crops with their landmarks."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.storage.records import RecordStore


@dataclass(frozen=True, kw_only=True)
class ContactSheetsJob:
    faces: list[Path]
    non_target_faces: list[Path]
    title: str

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.contact_sheets import write_contact_sheets

        faces, non_target_faces = RecordStore(self.faces), RecordStore(self.non_target_faces)
        write_contact_sheets(manifest.output_path, faces, non_target_faces, self.title)
