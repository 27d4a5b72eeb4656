"""Partition the work of a stage into shards, by a stable hash of the video id."""

import math
import zlib
from typing import NamedTuple, Self

# The CPU time of a shard, in seconds, that amortises a job's start-up of about half a second.
TARGET_SECONDS_PER_SHARD = 16
MIN_VIDEOS_PER_SHARD = 2
MAX_SHARD_COUNT = 32


class Shard(NamedTuple):
    """One of `shard_count` disjoint subsets of a stage's videos or work items."""

    number: int
    """1-based."""
    shard_count: int

    def __str__(self) -> str:
        return f"{self.number}of{self.shard_count}"

    @classmethod
    def from_string(cls, text: str) -> Self:
        """Parse `text` such as `3of8`."""
        number, shard_count = text.split("of")
        return cls(int(number), int(shard_count))

    @property
    def shard_slice(self) -> slice:
        """This shard's items of a list that is distributed round-robin."""
        return slice(self.number - 1, None, self.shard_count)

    def overlaps(self, other: Shard) -> bool:
        """Return whether this shard and `other` can contain the same video or list index."""
        return (self.number - other.number) % math.gcd(self.shard_count, other.shard_count) == 0

    def contains_video(self, video_id: str) -> bool:
        """Return whether the video `video_id` is assigned to this shard."""
        checksum = zlib.crc32(video_id.encode(errors="surrogateescape"))
        return checksum % self.shard_count == self.number - 1


def compute_shard_count(
    video_count: int, estimated_seconds: float, max_shard_count: int = MAX_SHARD_COUNT
) -> int:
    """Return the shard count for `video_count` videos that take `estimated_seconds` in total.

    It is limited to `max_shard_count`, then rounded up to a power of two so that it seldom changes.
    """
    shard_count = min(
        math.ceil(estimated_seconds / TARGET_SECONDS_PER_SHARD),
        video_count // MIN_VIDEOS_PER_SHARD,
        max_shard_count,
    )
    return 1 << max(shard_count - 1, 0).bit_length()
