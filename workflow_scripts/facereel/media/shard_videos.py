"""A job's pass over its shard's videos, which fails if one differs from what was planned."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from facereel.datasets.content_hashing import verify_video_unchanged
from facereel.datasets.model import Video
from facereel.progress import iter_with_progress
from facereel.storage.cache_files import verify_checksum
from facereel.storage.key_fields import Unhashed


@dataclass(frozen=True)
class ShardVideos:
    videos: Unhashed[list[Video]]
    contents: dict[str, dict[str, Any]]
    """By video id, its `digest` and whatever else can change the faces that are found in it."""
    demo_directory: Path | None = None
    """Where the paths of synthetic videos start."""

    def __iter__(self) -> Iterator[Video]:
        """Yield each video. Its content is verified again when the next is requested."""
        root = verify_checksum(self.demo_directory) if self.demo_directory else Path()
        for planned in iter_with_progress(self.videos, "videos"):
            located = replace(planned, path=str(root / planned.path))
            with verify_video_unchanged(located, self.contents[planned.id]["digest"]) as video:
                yield video
