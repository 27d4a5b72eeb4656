"""Draw rows of faces that show what a method does. Each view reads only some of the inputs."""

from dataclasses import dataclass, field
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.storage.records import RecordStore


@dataclass(frozen=True, kw_only=True)
class DrawExamplesJob:
    view: str
    title: str
    faces: list[Path]
    non_target_faces: list[Path] = field(default_factory=list)
    templates: list[Path] = field(default_factory=list)
    dictionary: list[Path] = field(default_factory=list)
    still_faces: list[Path] = field(default_factory=list)
    probe_faces: list[Path] = field(default_factory=list)
    table: Path | None = None
    """The exported scores or matches."""
    protocol_name: str = ""
    has_folds: bool = False

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting import examples

        faces = RecordStore(self.faces)
        match self.view:
            case "contact_sheet":
                rows = examples.build_contact_sheet_rows(faces, RecordStore(self.non_target_faces))
            case "signatures":
                stores = map(RecordStore, [self.templates, self.dictionary, self.still_faces])
                rows = examples.build_signature_rows(faces, *stores)
            case "partitions":
                rows = examples.build_partition_rows(faces, RecordStore(self.templates))
            case "pairs":
                assert self.table is not None
                rows = examples.build_pair_rows(
                    faces, self.table, self.protocol_name, self.has_folds
                )
            case _:
                assert self.table is not None
                rows = examples.build_match_rows(faces, RecordStore(self.probe_faces), self.table)
        examples.save_example_sheet(rows, self.title, manifest.output_path)
