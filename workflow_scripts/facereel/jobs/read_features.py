"""Store the precomputed features of one shard's videos. A video with none gets no record."""

from dataclasses import dataclass
from pathlib import Path

from facereel.features.extraction import build_precomputed_record
from facereel.jobs.manifest import JobManifest
from facereel.method.components import FunctionSpec, bind_function
from facereel.progress import iter_with_progress
from facereel.storage.key_fields import DataFiles, Setting
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class ReadFeaturesJob:
    path_by_video: DataFiles
    row_indices_by_video: dict[str, tuple[int, ...]]
    """For the videos whose file is a matrix of several videos' embeddings."""
    read: Setting[FunctionSpec]
    locate: Setting[FunctionSpec]
    """The hook that gave the paths. Its settings are recorded, but it is not called here."""
    max_frames: Setting[int | None]

    def run(self, manifest: JobManifest) -> None:
        read = bind_function(self.read)
        keywords = {
            video_id: {"rows": rows} for video_id, rows in self.row_indices_by_video.items()
        }
        records = (
            (video_id, build_precomputed_record(features, self.max_frames))
            for video_id, path in iter_with_progress(self.path_by_video.items(), "videos")
            if (features := read(Path(path), **keywords.get(video_id, {}))).any()
        )
        write_records(manifest.output_path, manifest.provenance, records)
