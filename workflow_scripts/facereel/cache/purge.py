"""Before a run's first job, delete what derives from data that was removed or changed."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from facereel.cache.entries import (
    IMAGE_TARGET_GLOBS,
    MODEL_TARGET_GLOBS,
    CacheEntry,
    TargetEntry,
    delete_result_files,
    iter_cache_entries,
    iter_target_entries,
)
from facereel.cache.inventory import write_inventory
from facereel.cache.source_changes import SourceChange, compare_with_inventory
from facereel.datasets.source import DataSource
from facereel.errors import InputError, log_notice


def iter_stale_targets(results_directory: Path, change: SourceChange) -> Iterator[TargetEntry]:
    """Yield the images and saved models in `results_directory` with data that `change` removed."""
    images = iter_target_entries(results_directory, IMAGE_TARGET_GLOBS)
    yield from filter(change.shows_removed_video, images)
    models = iter_target_entries(results_directory, MODEL_TARGET_GLOBS)
    yield from filter(change.contains_removed_subject, models)


class CachePurger:
    """Purges each source once, and once more if the run turns out to require it."""

    def __init__(self, results_directory: Path, sources: Mapping[str, DataSource]) -> None:
        self._results_directory = results_directory
        self._sources = sources
        self._was_required_by_source: dict[str, bool] = {}

    @cached_property
    def _entries(self) -> list[CacheEntry]:
        return list(iter_cache_entries(self._results_directory))

    @cached_property
    def _stored_sources(self) -> set[DataSource]:
        """The sources from which any cached file, image or saved model derives."""
        targets = iter_target_entries(
            self._results_directory, IMAGE_TARGET_GLOBS + MODEL_TARGET_GLOBS
        )
        lineages = [entry.lineage or [] for entry in self._entries]
        lineages += [target.lineage for target in targets]
        source_names = {entry.source_name for lineage in lineages for entry in lineage}
        return {
            source.parent or source
            for name, source in self._sources.items()
            if name in source_names
        }

    def purge(self, *, planning_failed: bool = False) -> None:
        """Call this before Snakemake looks for a cached file of any source that has been hashed.

        A source is required if planning hashed it, unless `planning_failed`. Raise InputError if
        too many subjects of a required source are missing.
        """
        for name, source in self._sources.items():
            if source.parent or source.render_settings:
                continue
            is_required = source.is_hashed and not planning_failed
            if self._was_required_by_source.get(name) in (True, is_required):
                continue
            self._was_required_by_source[name] = is_required
            if is_required:
                self._purge_required(source)
            elif source in self._stored_sources:
                self._purge_unrequired(source, planning_failed=planning_failed)

    def _purge_required(self, source: DataSource) -> None:
        change = compare_with_inventory(source, self._sources, self._results_directory)
        if change.exceeds_limit and not change.is_relocated:
            raise InputError(_describe_blocked_purge(change))
        self._delete_cache_entries(change)
        if not change.exceeds_limit:
            self._delete_targets(change)
        write_inventory(self._results_directory / "cache" / source.name, change.current)

    def _purge_unrequired(self, source: DataSource, *, planning_failed: bool) -> None:
        try:
            change = compare_with_inventory(source, self._sources, self._results_directory)
        except InputError as error:
            # A failed plan prints its own error, which is usually this one.
            if not planning_failed:
                log_notice(
                    f"The cache of {source.name} is kept, since its videos cannot be listed; "
                    f"`facereel clean` deletes it. {error}"
                )
            return
        if change.is_relocated:
            return
        if change.exceeds_limit:
            log_notice(_describe_blocked_purge(change))
            return
        self._delete_targets(change)
        if change.previous and change.missing_videos:
            self._delete_cache_entries(change)
            remaining_inventory = change.previous._replace(
                videos=change.previous.videos - change.missing_videos,
                subjects=change.previous.subjects - change.missing_subjects,
            )
            write_inventory(self._results_directory / "cache" / source.name, remaining_inventory)

    def _delete_cache_entries(self, change: SourceChange) -> None:
        stale_files = {
            entry.base_path: entry.files for entry in self._entries if change.is_entry_stale(entry)
        }
        self._entries[:] = [entry for entry in self._entries if entry.base_path not in stale_files]
        description = f"the outdated cache of {change.source.name}, since {change.describe_cause()}"
        paths = (path for files in stale_files.values() for path in files)
        delete_result_files(self._results_directory, paths, description, log_notice)

    def _delete_targets(self, change: SourceChange) -> None:
        for target in iter_stale_targets(self._results_directory, change):
            paths, modified_count = target.list_deletable_files()
            description = f"{target.path}, which held data that {change.source.name} no longer has"
            if modified_count:
                description = (
                    f"what facereel wrote for {description}. Files there that it did not write are "
                    f"kept: {modified_count:,}"
                )
            delete_result_files(self._results_directory, paths, description, log_notice)


def _describe_blocked_purge(change: SourceChange) -> str:
    return (
        f"{change.describe_missing_subjects()}, so none of its cache was deleted. If the copy is "
        "incomplete, finish it. If you removed them, run `facereel clean` with this config to "
        "delete their data."
    )
