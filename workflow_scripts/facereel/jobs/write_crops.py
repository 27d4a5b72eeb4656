"""Write a dataset's aligned faces as image files, with an index."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facereel.jobs.manifest import JobManifest
from facereel.storage.atomic import write_atomically
from facereel.storage.records import RecordStore


@dataclass(frozen=True, kw_only=True)
class WriteCropsJob:
    faces: list[Path]
    subject_by_video: dict[str, str]
    settings: dict[str, Any]
    """The config's `crops` section."""

    def run(self, manifest: JobManifest) -> None:
        from facereel.faces.crop_export import CROP_INDEX_FILE_NAME, write_crops
        from facereel.storage.spreadsheets import write_csv

        with write_atomically(manifest.output_path) as directory:
            directory.mkdir()
            index = write_crops(
                directory, RecordStore(self.faces), self.subject_by_video, self.settings
            )
            write_csv(directory / CROP_INDEX_FILE_NAME, index)
