"""A set of videos or stills, read from disk only when a stage needs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from facereel.datasets.content_hashing import compute_video_stat_signature, hash_video_content
from facereel.datasets.embedding_files import is_embedding
from facereel.datasets.listing import can_sample_frames, is_image, may_exceed_frame_count
from facereel.datasets.model import Dataset, Video
from facereel.datasets.shards import MAX_SHARD_COUNT, Shard, compute_shard_count
from facereel.hashing import hash_json
from facereel.storage.digests import ContentDigest, DigestCache

# Estimated CPU time of face tracking, from which the number of shards follows.
SECONDS_PER_VIDEO = 0.02
SECONDS_PER_FRAME = 0.004
SECONDS_PER_STILL = 0.012
SECONDS_PER_VIDEO_MEGABYTE = 0.6
# The time of a later stage as a fraction of that: with a network or a cascade, and without.
HIGH_RELATIVE_COST, LOW_RELATIVE_COST = 0.5, 0.25

Role = Literal["videos", "stills", "probes", "images"]


class LineageEntry(NamedTuple):
    """Hashes of one shard of a source. A cached file lists those that it derives from."""

    source_name: str
    shard: str
    video_ids_hash: str
    """Of the ids before any limit was applied."""
    settings_hash: str
    content_hash: str
    """Empty for a file that holds nothing from the images."""


@dataclass(eq=False)
class DataSource:
    owner: str
    """The dataset that it belongs to, or `stills` for those that all datasets share."""
    role: Role
    settings: Mapping[str, Any]
    """What selects its images, apart from their location."""
    read_listing: Callable[[], Dataset]
    configured_shard_count: int | None
    results_directory: Path
    render_settings: Mapping[str, Any] | None = None
    """For a synthetic source, the arguments of the job that renders it."""
    apply_limit: Callable[[Dataset], Dataset] = lambda dataset: dataset
    has_images: bool = True
    annotate: Callable[[Dataset], Dataset] = lambda dataset: dataset
    """Adds pairs and boxes, which may be invalid while the videos can still be listed."""
    parent: DataSource | None = None
    """The source whose videos this one selects from, if any."""
    root: Path | None = None
    manifest: Path | None = None
    filters: Mapping[str, Any] = field(default_factory=dict)
    """The settings that select its videos under `root`."""

    def __post_init__(self) -> None:
        is_primary = self.role == "videos" or self.owner == "stills"
        self.name = self.owner if is_primary else f"{self.owner}+{self.role}"
        self.is_hashed = False
        self.may_exceed_frame_count = cache(partial(self._test_videos, may_exceed_frame_count))
        self.can_sample_frames = cache(partial(self._test_videos, can_sample_frames))
        self.list_shard_videos = cache(self._list_shard_videos)
        self.get_lineage_entry = cache(self._compute_lineage_entry)

    @cached_property
    def location_hashes(self) -> Sequence[str]:
        """Hashes of where it is read from: as configured, and with its paths resolved."""
        paths = list(filter(None, [self.root, self.manifest]))
        spellings = (list(map(str, paths)), [str(path.resolve()) for path in paths])
        return [hash_json(spelling, self.filters) for spelling in spellings]

    def shares_root(self, other: DataSource | None) -> bool:
        """Return whether this source's root and that of `other` are equal or nested."""
        if self.root is None or other is None or other.root is None:
            return False
        first, second = self.root.resolve(), other.root.resolve()
        return first.is_relative_to(second) or second.is_relative_to(first)

    @cached_property
    def listing(self) -> Dataset:
        """All its videos, without pairs or boxes."""
        return self.read_listing()

    @cached_property
    def full_dataset(self) -> Dataset:
        """With pairs and boxes, before any limit."""
        return self.annotate(self.listing)

    @cached_property
    def dataset(self) -> Dataset:
        return self.apply_limit(self.full_dataset)

    @cached_property
    def content_by_video(self) -> dict[str, ContentDigest]:
        """The digest of each video's files, by id. A synthetic source has none."""
        if self.render_settings:
            return {}
        videos = {self._make_digest_key(video): video for video in self.dataset.videos}
        digest_cache = DigestCache(self.results_directory / "cache" / self.name / "digests")
        contents = digest_cache.hash_items(
            videos, compute_video_stat_signature, hash_video_content, evict_unlisted=True
        )
        self.is_hashed = True
        return dict(zip((video.id for video in videos.values()), contents, strict=True))

    def _make_digest_key(self, video: Video) -> str:
        """Embeddings are hashed by rows, so their keys differ from those of file digests."""
        selection = (video.stills, video.box_file) if self.has_images else (video.row_indices,)
        return repr((video.id, video.path, *selection))

    @property
    def has_stills(self) -> bool:
        """Whether each id is a subject's unrelated photographs."""
        return any(video.stills for video in self.dataset.videos[:1])

    def compute_shard_count(self, relative_cost: float = 1) -> int:
        """Return the number of shards of a stage that takes `relative_cost` of tracking's time."""
        if self.configured_shard_count or self.render_settings:
            return self.configured_shard_count or 1
        max_count = MAX_SHARD_COUNT if relative_cost > LOW_RELATIVE_COST else MAX_SHARD_COUNT // 2
        seconds = relative_cost * self._tracking_seconds
        return compute_shard_count(len(self.content_by_video), seconds, max_count)

    @cached_property
    def _tracking_seconds(self) -> float:
        return sum(
            _estimate_tracking_seconds(video, self.content_by_video[video.id])
            for video in self.dataset.videos
        )

    def _test_videos(self, predicate: Callable[[Video, int], bool], frame_count: int) -> bool:
        return any(predicate(video, frame_count) for video in self.dataset.videos)

    def _list_shard_videos(self, shard: Shard) -> list[Video]:
        return [video for video in self.dataset.videos if shard.contains_video(video.id)]

    def describe_shard(self, shard: Shard) -> dict[str, dict[str, Any]]:
        """Return, for each video of `shard`, all that can change the faces found in it."""
        contents = self.content_by_video
        # These keys enter the stored lineage, so renaming one would make all data look changed.
        return {
            video.id: {
                "digest": contents[video.id].digest if contents else None,
                "centred": video.is_centred,
                "given": video.annotated_boxes,
                "are_stills": video.stills is not None,
            }
            for video in self.list_shard_videos(shard)
        }

    def _compute_lineage_entry(self, shard: Shard, with_content: bool = True) -> LineageEntry:
        video_ids = [video.id for video in self.listing.videos if shard.contains_video(video.id)]
        content_hash = hash_json({"contents": self.describe_shard(shard)}) if with_content else ""
        return LineageEntry(
            self.name, str(shard), hash_json(video_ids), hash_json(self.settings), content_hash
        )

    def has_changed_video_ids(self, entry: LineageEntry) -> bool:
        """Return whether the shard of `entry` has lost or gained a video. No image is read."""
        current = self.get_lineage_entry(Shard.from_string(entry.shard), False)
        return current.video_ids_hash != entry.video_ids_hash

    def has_changed_content(self, entry: LineageEntry) -> bool:
        """Return whether the images of `entry` have changed. False if its settings are others."""
        if not entry.content_hash or entry.settings_hash != hash_json(self.settings):
            return False
        current = self.get_lineage_entry(Shard.from_string(entry.shard), True)
        return current.content_hash != entry.content_hash


def _estimate_tracking_seconds(video: Video, content: ContentDigest) -> float:
    if video.stills is not None:
        return SECONDS_PER_STILL * content.file_count
    if is_embedding(video.path) or (content.file_count == 1 and not is_image(video.path)):
        return SECONDS_PER_VIDEO + SECONDS_PER_VIDEO_MEGABYTE * content.size / 1e6
    return SECONDS_PER_VIDEO + SECONDS_PER_FRAME * content.file_count
