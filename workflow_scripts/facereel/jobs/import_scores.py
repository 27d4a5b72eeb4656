"""Store a user's pair scores in the format of a method's."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.protocols.model import read_protocol_group
from facereel.scores.imported_scores import ImportedScores
from facereel.storage.key_fields import DataFiles, Setting
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class ImportScoresJob:
    name: Setting[str]
    files: DataFiles
    """The CSV file, under the key `scores`."""
    protocol: list[Path]

    def run(self, manifest: JobManifest) -> None:
        imported = ImportedScores(Path(self.files["scores"]), read_protocol_group(self.protocol))
        write_records(manifest.output_path, manifest.provenance, imported.iter_records())
