"""How a source differs from its inventory, and which of its stored files that makes stale."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from facereel.cache.entries import CacheEntry, TargetEntry
from facereel.cache.inventory import (
    Inventory,
    build_inventory,
    exceeds_removal_limit,
    read_inventory,
)
from facereel.datasets.source import DataSource, LineageEntry
from facereel.errors import EmptySourceError, InputError


@dataclass
class SourceChange:
    source: DataSource
    related_sources: Mapping[str, DataSource]
    """By name, the source and those derived from it, such as its fallback dictionary."""
    previous: Inventory | None
    current: Inventory

    @property
    def is_relocated(self) -> bool:
        return self.previous is not None and not self.previous.matches_source_location(self.source)

    @cached_property
    def missing_subjects(self) -> frozenset[str]:
        return self.previous.subjects - self.current.subjects if self.previous else frozenset()

    @cached_property
    def missing_videos(self) -> frozenset[str]:
        return self.previous.videos - self.current.videos if self.previous else frozenset()

    @property
    def exceeds_limit(self) -> bool:
        subjects = self.previous.subjects if self.previous else ()
        return exceeds_removal_limit(self.missing_subjects, subjects)

    def describe_missing_subjects(self) -> str:
        """Return a clause that counts the missing subjects, and names the source's root."""
        subject_count = len(self.previous.subjects) if self.previous else 0
        return (
            f"{len(self.missing_subjects):,} of the {subject_count:,} subjects of "
            f"{self.source.name} are missing from {self.source.root}"
        )

    def describe_cause(self) -> str:
        """Return the cause of a deletion, as the end of a sentence."""
        if self.is_relocated:
            return "its root, manifest or filters changed"
        if self.missing_subjects or self.missing_videos:
            return (
                f"data was removed from it (subjects: {len(self.missing_subjects):,}; "
                f"videos: {len(self.missing_videos):,})"
            )
        return "videos were added to it or changed"

    def _is_lineage_stale(self, lineage_entry: LineageEntry) -> bool:
        if (source := self.related_sources.get(lineage_entry.source_name)) is None:
            return False
        try:
            return source.has_changed_video_ids(lineage_entry) or (
                source.is_hashed and source.has_changed_content(lineage_entry)
            )
        except InputError:
            # It is empty, or is the fallback dictionary and the pairs file names a removed video.
            return bool(self.missing_videos)

    def is_entry_stale(self, entry: CacheEntry) -> bool:
        """Return whether `entry` derives from videos that are no longer the source's."""
        # Without a lineage, as in a version 1 cache, it may hold any removed subject.
        if entry.lineage is None:
            return entry.source_name in self.related_sources
        return any(map(self._is_lineage_stale, entry.lineage))

    def shows_removed_video(self, target: TargetEntry) -> bool:
        """Return whether the images of `target` may show a video that was removed."""
        is_unknown = self.previous is None and self.source.is_hashed
        may_have_removals = is_unknown or self.missing_videos or self.missing_subjects
        return bool(may_have_removals) and any(map(self._is_lineage_stale, target.lineage))

    def contains_removed_subject(self, model: TargetEntry) -> bool:
        """Return whether the saved `model` holds the face data of a subject who was removed."""
        # The build records of a version 2 cache have only a lineage.
        if "subject_hashes" not in model.record:
            return bool(self.missing_subjects) and any(map(self._is_lineage_stale, model.lineage))
        model_subjects = frozenset(model.record["subject_hashes"].get(self.source.name, ()))
        absent_subjects = model_subjects - self.current.subjects
        # If many of its subjects were never in the inventory, the model is of another dataset.
        return bool(absent_subjects) and (
            absent_subjects <= self.missing_subjects
            or not exceeds_removal_limit(absent_subjects, model_subjects)
        )


def compare_with_inventory(
    source: DataSource, sources: Mapping[str, DataSource], results_directory: Path
) -> SourceChange:
    """Compare `source`, one of `sources`, with the inventory under `results_directory`.

    Raise InputError if it cannot be listed. A root that exists and is empty lists no videos.
    """
    related_sources = {
        name: other for name, other in sources.items() if source in (other, other.parent)
    }
    try:
        current = build_inventory(source)
    except EmptySourceError:
        current = Inventory(frozenset(), frozenset(), source.location_hashes)
    previous = read_inventory(results_directory / "cache" / source.name)
    return SourceChange(source, related_sources, previous, current)
