"""Extract the features of each face of one shard. A video with no face gets no record."""

from dataclasses import dataclass
from pathlib import Path

from facereel.features.extraction import FeatureExtractor
from facereel.jobs.manifest import JobManifest
from facereel.method.components import FunctionSpec
from facereel.progress import iter_with_progress
from facereel.storage.cache_files import verify_checksum
from facereel.storage.key_fields import Setting
from facereel.storage.records import RecordStore, write_records


@dataclass(frozen=True, kw_only=True)
class ExtractFeaturesJob:
    faces: list[Path]
    fetched_model: Path | None
    extract: Setting[FunctionSpec]
    setup: Setting[dict[str, FunctionSpec]]
    """The hooks that run once before `extract`, by name."""
    max_frames: Setting[int | None]

    def run(self, manifest: JobManifest) -> None:
        model_path = verify_checksum(self.fetched_model) if self.fetched_model else None
        extractor = FeatureExtractor(self.extract, self.setup, model_path)
        faces = RecordStore(self.faces)
        video_ids = iter_with_progress(faces.ids, "videos")
        face_records = ((video_id, faces.get_record(video_id)) for video_id in video_ids)
        records = extractor.extract_features(face_records, self.max_frames)
        write_records(manifest.output_path, manifest.provenance, records)
