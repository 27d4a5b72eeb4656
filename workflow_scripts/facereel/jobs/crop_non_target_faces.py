"""Crop one face of each non-target identity in one shard's videos, for contact sheets."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.media.shard_videos import ShardVideos
from facereel.storage.records import RecordStore, write_records


@dataclass(frozen=True, kw_only=True)
class CropNonTargetFacesJob:
    videos: ShardVideos
    tracks: list[Path]

    def run(self, manifest: JobManifest) -> None:
        from facereel.faces.cropping import crop_non_target_faces

        tracks = RecordStore(self.tracks)
        records = (
            (video.id, chunk)
            for video in self.videos
            for chunk in crop_non_target_faces(video, tracks.get_record(video.id))
        )
        write_records(manifest.output_path, manifest.provenance, records)
