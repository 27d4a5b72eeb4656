"""`facereel clean`: list and delete what the config does not use, or the whole cache."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from facereel.cache.entries import (
    IMAGE_TARGET_GLOBS,
    delete_result_files,
    iter_cache_entries,
    iter_target_entries,
)
from facereel.cache.inventory import INVENTORY_FILE_NAME, write_inventory
from facereel.cache.purge import iter_stale_targets
from facereel.cache.source_changes import SourceChange, compare_with_inventory
from facereel.datasets.source import DataSource
from facereel.errors import EmptySourceError, InputError
from facereel.graph.all_stages import build_all_stages
from facereel.graph.stage_graph import StageGraph
from facereel.storage.cache_files import get_lineage_path
from facereel.storage.deletion import format_file_total, measure_size

# The files under `cache/` that belong to no stage. Earlier releases' notebooks wrote the last.
AUXILIARY_FILE_GLOBS = (
    "digests",
    "*/digests",
    f"*/{INVENTORY_FILE_NAME}",
    "downloads/*.json",
    "models/*.model",
)


def _is_available(source: DataSource) -> bool:
    """Return whether `source` has videos. An unmounted drive leaves its root absent or empty."""
    if source.root and not source.root.is_dir():
        return False
    with suppress(EmptySourceError):
        return bool(source.listing.videos)
    return False


def _find_used_entries(graph: StageGraph) -> set[Path]:
    """Return the cached files, without suffix, that any target of the config could request."""
    for name in graph.config.datasets:
        dataset = graph.get_dataset(name)
        if not _is_available(dataset.videos):
            continue
        include_probes = dataset.has_probes and _is_available(graph.sources.get_probes(name))
        build_all_stages(graph, name, include_probes=include_probes)
    # The directory of the demo's media has no suffix.
    return {get_lineage_path(path).with_suffix("") for path in graph.jobs_by_output}


def _compare_sources(graph: StageGraph) -> Iterator[SourceChange]:
    """Yield the change of each source that has a cache and whose root exists."""
    for name, source in graph.sources.by_name.items():
        has_cache = (graph.results_directory / "cache" / name).is_dir()
        if has_cache and source.root and source.root.is_dir():
            yield compare_with_inventory(source, graph.sources.by_name, graph.results_directory)


def _iter_all_files(graph: StageGraph) -> Iterator[Path]:
    cache_directory = graph.results_directory / "cache"
    log_directory = graph.results_directory / "logs"
    for entry in iter_cache_entries(graph.results_directory):
        yield from entry.files
    for target in iter_target_entries(graph.results_directory, IMAGE_TARGET_GLOBS):
        yield from target.list_deletable_files()[0]
    for dataset_name in graph.config.datasets:
        yield from (log_directory / dataset_name).rglob("*.log")
    for pattern in AUXILIARY_FILE_GLOBS:
        yield from cache_directory.glob(pattern)
    yield from filter(Path.is_file, cache_directory.glob("face_*"))
    yield from filter(Path.is_file, log_directory.glob("fetch_face_*.log"))


def _find_unused_files(graph: StageGraph) -> tuple[list[Path], list[SourceChange], list[str]]:
    """Return the files to delete, the sources' changes, and the reasons to ask for confirmation."""
    used_paths = _find_used_entries(graph)
    changes = list(_compare_sources(graph))
    entries = iter_cache_entries(graph.results_directory)
    unused_entries = [entry for entry in entries if entry.base_path not in used_paths]
    paths = [path for entry in unused_entries for path in entry.files]
    reasons = [change.describe_missing_subjects() for change in changes if change.exceeds_limit]
    for change in changes:
        # If a dataset was replaced or is entirely absent, its subjects were not removed.
        is_replaced_or_absent = change.is_relocated or not change.current.videos
        if not (change.exceeds_limit and is_replaced_or_absent):
            for target in iter_stale_targets(graph.results_directory, change):
                paths += target.list_deletable_files()[0]
    lineage = [lineage_entry for entry in unused_entries for lineage_entry in entry.lineage or ()]
    for name in sorted({lineage_entry.source_name for lineage_entry in lineage}):
        if (source := graph.sources.by_name.get(name)) is None:
            reasons.append(f"the config has no source {name}")
        elif source.root and not source.root.is_dir():
            reasons.append(f"{source.root}, the root of {name}, is absent")
    return paths, changes, reasons


def _print_sizes(paths: list[Path], results_directory: Path) -> None:
    sizes_by_directory: dict[Path, list[int]] = defaultdict(list)
    for path in paths:
        top_directory = results_directory / path.relative_to(results_directory).parts[0]
        sizes_by_directory[top_directory if top_directory.name == "logs" else path.parent].append(
            measure_size(path)
        )
    for directory, file_sizes in sorted(sizes_by_directory.items()):
        print(f"{sum(file_sizes) / 1e6:10,.1f} MB {len(file_sizes):6,} files  {directory}")


def _confirm_deletion(total: str, reasons: list[str]) -> None:
    """Exit unless the user agrees. Without a terminal, exit only if there are `reasons`."""
    warning = f"The data may only be unavailable: {'; '.join(reasons)}. " if reasons else ""
    if sys.stdin.isatty():
        if input(f"{warning}Delete these {total}? [y/N] ").strip().lower() not in ("y", "yes"):
            sys.exit("Nothing was deleted.")
    elif reasons:
        raise InputError(f"Nothing was deleted. {warning}To delete these {total}, add --yes.")


def clean_cache(graph: StageGraph, *, delete_all: bool, dry_run: bool, is_confirmed: bool) -> None:
    """List and delete the files that `graph` does not use, or with `delete_all` the whole cache.

    A `dry_run` only lists them. With `is_confirmed`, there is no prompt.
    """
    paths, changes, reasons = (
        (list(_iter_all_files(graph)), [], []) if delete_all else _find_unused_files(graph)
    )
    paths = list(dict.fromkeys(paths))
    _print_sizes(paths, graph.results_directory)
    if not paths:
        print("There is nothing to delete.")
    elif dry_run:
        print(f"Would delete {format_file_total(paths)}.")
    elif not is_confirmed:
        _confirm_deletion(format_file_total(paths), reasons)
    if not dry_run:
        description = "the whole cache" if delete_all else "what the config does not use"
        delete_result_files(graph.results_directory, paths, description, print)
        for change in changes:
            write_inventory(graph.results_directory / "cache" / change.source.name, change.current)
