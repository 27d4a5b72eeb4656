"""Store a protocol group's splits, without near-duplicates and overlapping subjects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facereel.deduplication.groups import read_duplicate_groups
from facereel.faces.face_ids import list_probe_ids
from facereel.hashing import hash_json
from facereel.jobs.manifest import JobManifest
from facereel.method.components import FunctionSpec, bind_function
from facereel.protocols.model import iter_protocol_group_records
from facereel.protocols.subject_overlap import exclude_overlapping_subjects
from facereel.storage.key_fields import DataFiles, Setting
from facereel.storage.records import RecordStore, write_records


@dataclass(frozen=True, kw_only=True)
class WriteProtocolJob:
    name: Setting[str]
    builder: Setting[FunctionSpec]
    arguments: dict[str, Any]
    """The keyword arguments of `builder`, apart from its `file_arguments`."""
    file_arguments: DataFiles
    subject_by_video: dict[str, str]
    duplicates: list[Path]
    probe_tracks: list[Path]
    """Of unlabelled videos, in which each identity becomes a probe."""

    def run(self, manifest: JobManifest) -> None:
        duplicates, arguments = (
            read_duplicate_groups(self.duplicates),
            self.arguments | self.file_arguments,
        )
        if self.probe_tracks:
            arguments["probes"] = list_probe_ids(RecordStore(self.probe_tracks))
        group = bind_function(self.builder)(
            self.subject_by_video, duplicates.canonical_ids, **arguments
        )
        pairs = arguments.get("pairs")
        group.metadata = {
            "copies_left_out": 0,
            **group.metadata,
            "duplicates": duplicates.canonical_ids,
            "kept_from_training": exclude_overlapping_subjects(group, duplicates),
            "pairs_digest": hash_json(pairs) if pairs else manifest.key,
        }
        write_records(manifest.output_path, manifest.provenance, iter_protocol_group_records(group))
