"""Refine and crop the tracked faces of one shard's videos."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.media.shard_videos import ShardVideos
from facereel.method.components import FunctionSpec, bind_function
from facereel.storage.key_fields import Setting
from facereel.storage.records import RecordStore, write_records


@dataclass(frozen=True, kw_only=True)
class CropFacesJob:
    videos: ShardVideos
    tracks: list[Path]
    face_networks: Path | None
    cropper: Setting[FunctionSpec]
    crop_all_faces: Setting[bool]
    """Crop every identity, as in a probe, and not only the target."""
    max_frames: Setting[int | None]

    def run(self, manifest: JobManifest) -> None:
        from facereel.faces.cropping import crop_tracked_faces

        cropper = bind_function(self.cropper, {"networks": self.face_networks})
        tracks = RecordStore(self.tracks)
        records = (
            record
            for video in self.videos
            for record in crop_tracked_faces(
                video,
                tracks.get_record(video.id),
                cropper,
                crop_all_faces=self.crop_all_faces,
                max_frames=self.max_frames,
            )
        )
        write_records(manifest.output_path, manifest.provenance, records)
