"""Detect and track the faces in one shard's videos, and choose each video's target identity."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.media.shard_videos import ShardVideos
from facereel.method.components import FunctionSpec
from facereel.storage.key_fields import Setting
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class TrackFacesJob:
    videos: ShardVideos
    face_networks: Path
    min_face: Setting[int]
    detector: Setting[dict[str, FunctionSpec]]
    """The hooks of a custom detector by name. Empty for the built-in one."""
    track_all_faces: Setting[bool]
    max_frames: Setting[int | None]

    def run(self, manifest: JobManifest) -> None:
        from facereel.tracking.pipeline import TrackingPipeline

        pipeline = TrackingPipeline(
            self.face_networks, min_face=self.min_face, detector=self.detector
        )
        track = partial(
            pipeline.track_video, track_all_faces=self.track_all_faces, max_frames=self.max_frames
        )
        records = ((video.id, track(video)) for video in self.videos)
        write_records(manifest.output_path, manifest.provenance, records)
