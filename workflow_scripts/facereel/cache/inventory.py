"""Which videos and subjects a source had when a run last used it.

Comparing that with the present listing tells a removed subject from an added video, a partly
synchronised dataset or another dataset under the same name. Names are stored only as hashes.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facereel.cache.build_records import read_json_sidecar
from facereel.datasets.model import get_subject
from facereel.datasets.source import DataSource
from facereel.errors import InputError
from facereel.faces.detection_stats import DETECTION_STATS_RECORD_ID
from facereel.storage.atomic import write_json
from facereel.storage.digests import hash_text
from facereel.storage.records import RECORD_FORMAT_VERSION, RecordStore

INVENTORY_FILE_NAME = "inventory.json"
# Limits on missing subjects. Exceeding both indicates an incomplete copy, and not a removal.
MAX_REMOVED_FRACTION = 0.2
MAX_REMOVED_COUNT = 2
# The stage, record id and format version of the files that list a source's videos. A version 2
# cache has no inventory file, so its subjects are only known from the second.
VIDEO_LIST_FORMATS = (
    ("detection_stats", DETECTION_STATS_RECORD_ID, RECORD_FORMAT_VERSION),
    ("survey", "survey", 2),
)


def hash_names(names: Iterable[str]) -> frozenset[str]:
    """Return the hashes under which video ids or subject `names` are stored."""
    return frozenset(map(hash_text, names))


def exceeds_removal_limit(missing_subjects: Collection[str], subjects: Collection[str]) -> bool:
    """Return whether `missing_subjects` are too many of `subjects` to purge unconfirmed."""
    return len(missing_subjects) > max(MAX_REMOVED_COUNT, MAX_REMOVED_FRACTION * len(subjects))


class Inventory(NamedTuple):
    """Sets of hashes. The field names are the keys of inventory.json."""

    videos: frozenset[str]
    subjects: frozenset[str]
    locations: Sequence[str] = ()
    """The source's `location_hashes`. Empty if they are unknown."""

    def matches_source_location(self, source: DataSource) -> bool:
        """Return whether `source` is still read from the same root, manifest and filters."""
        return not self.locations or not set(self.locations).isdisjoint(source.location_hashes)


def build_inventory(source: DataSource) -> Inventory:
    """List `source`. Once its files are hashed, a subject with only empty ones counts as absent."""
    videos = source.listing.videos
    contents = source.content_by_video if source.is_hashed else {}
    subjects = (
        video.subject
        for video in videos
        if video.id not in contents or contents[video.id].file_count
    )
    return Inventory(
        hash_names(video.id for video in videos),
        hash_names(filter(None, subjects)),
        source.location_hashes,
    )


def write_inventory(cache_directory: Path, inventory: Inventory) -> None:
    """Store `inventory` in a source's `cache_directory`."""
    fields = {name: " ".join(sorted(hashes)) for name, hashes in inventory._asdict().items()}
    if read_json_sidecar(cache_directory / INVENTORY_FILE_NAME) != fields:
        write_json(cache_directory / INVENTORY_FILE_NAME, fields)


def read_inventory(cache_directory: Path) -> Inventory | None:
    """Return the inventory in a source's `cache_directory`, or None if nothing lists its videos."""
    with suppress(TypeError, KeyError, AttributeError):
        fields = read_json_sidecar(cache_directory / INVENTORY_FILE_NAME)
        videos, subjects, locations = (fields[name].split() for name in Inventory._fields)
        return Inventory(frozenset(videos), frozenset(subjects), locations)
    return _reconstruct_inventory(cache_directory)


def _reconstruct_inventory(cache_directory: Path) -> Inventory | None:
    video_ids: set[str] = set()
    for stage_name, record_id, format_version in VIDEO_LIST_FORMATS:
        for path in cache_directory.glob(f"{stage_name}/*/[!.]*.h5"):
            with suppress(InputError):
                record = RecordStore([path], format_version).get_record(record_id)
                video_ids.update(record["videos"].tolist())
    if not video_ids:
        return None
    subjects = filter(None, map(get_subject, video_ids))
    return Inventory(hash_names(video_ids), hash_names(subjects))
