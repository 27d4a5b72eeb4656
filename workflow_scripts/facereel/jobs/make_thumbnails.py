"""Make a thumbnail of each frame of one shard's videos, for near-duplicate detection."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.media.shard_videos import ShardVideos
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class ThumbnailsJob:
    videos: ShardVideos

    def run(self, manifest: JobManifest) -> None:
        from facereel.deduplication.thumbnails import iter_thumbnail_chunks

        records = (
            (video.id, chunk) for video in self.videos for chunk in iter_thumbnail_chunks(video)
        )
        write_records(manifest.output_path, manifest.provenance, records)
