"""`facereel targets`: what can be made for a config, and what is up to date."""

import subprocess
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facereel.errors import InputError, SkipReason
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.catalog import (
    METHOD_PLACEHOLDER,
    iter_offered_suffixes,
    list_present_datasets,
)
from facereel.graph.targets.selection import (
    get_main_protocols,
    get_skip_reason,
    list_leave_one_out_protocols,
    list_unswept_methods,
)
from facereel.method.components import bind_function

# The last column of `snakemake --summary` for a file that would not be made again.
UP_TO_DATE_STATUS = "no update"


class _DatasetTargets(NamedTuple):
    paths_by_pattern: dict[str, list[str]]
    methods_by_skip_reason: dict[SkipReason | None, list[str]]
    """Those that can run are under None."""


def _has_feature_files(graph: StageGraph, dataset: str, method_name: str) -> bool:
    """A method that reads precomputed features is not offered where there are none."""
    video = graph.get_dataset(dataset).videos.dataset.videos[0]
    methods = (item.method for item in graph.get_fusion_inputs(method_name))
    hooks = (method.feature_functions.get("source_file") for method in methods)
    with suppress(InputError):
        return all(bind_function(hook.spec)(video).is_file() for hook in hooks if hook)
    return False


def _list_dataset_targets(graph: StageGraph, dataset: str) -> _DatasetTargets:
    protocols = get_main_protocols(graph, dataset)
    methods_by_reason: dict[SkipReason | None, list[str]] = {None: []}
    if protocols.has_folds or list_leave_one_out_protocols(graph, dataset):
        for name in list_unswept_methods(graph):
            if _has_feature_files(graph, dataset, name):
                reason = get_skip_reason(graph, protocols, name)
                methods_by_reason.setdefault(reason, []).append(name)
    prefix, paths_by_pattern = f"{graph.results_directory}/{dataset}", {}
    for suffix in iter_offered_suffixes(graph, dataset):
        names = methods_by_reason[None] if METHOD_PLACEHOLDER in suffix else [""]
        paths = [prefix + suffix.replace(METHOD_PLACEHOLDER, name) for name in names]
        paths_by_pattern[prefix + suffix] = paths
    return _DatasetTargets(paths_by_pattern, methods_by_reason)


def _find_up_to_date(paths: Sequence[str], snakemake_arguments: Sequence[str]) -> set[str]:
    """Snakemake itself is queried, so that the answer cannot disagree with a run."""
    if not paths:
        return set()
    command = [sys.executable, "-m", "snakemake", *paths, "--summary", *snakemake_arguments]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        raise InputError(process.stderr.rpartition("facereel: ")[2].strip())
    rows = (line.split("\t") for line in process.stdout.splitlines())
    return {row[0] for row in rows if row[-1] == UP_TO_DATE_STATUS}


def _print_dataset_targets(
    targets: _DatasetTargets, existing_paths: Collection[str], up_to_date_paths: Collection[str]
) -> None:
    for pattern, paths in targets.paths_by_pattern.items():
        for path in paths:
            if path in existing_paths:
                print(f"{'up to date' if path in up_to_date_paths else 'out of date':<13}{path}")
        if not all(path in existing_paths for path in paths):
            print(f"{'':<13}{pattern}")
    for reason, names in targets.methods_by_skip_reason.items():
        if reason is None:
            print(f"{METHOD_PLACEHOLDER} is one of: {', '.join(names) or 'none'}.")
        else:
            print(f"Not {', '.join(names)}: {reason}")
    print()


def print_targets(graph: StageGraph, snakemake_arguments: Sequence[str]) -> None:
    """Print the targets of `graph`. `snakemake_arguments` select the same workflow and config."""
    datasets = list_present_datasets(graph) or ["demo"]
    all_targets = [_list_dataset_targets(graph, dataset) for dataset in datasets]
    existing_paths = [
        path
        for targets in all_targets
        for paths in targets.paths_by_pattern.values()
        for path in paths
        if Path(path).exists()
    ]
    up_to_date_paths = _find_up_to_date(existing_paths, snakemake_arguments)
    for targets in all_targets:
        _print_dataset_targets(targets, existing_paths, up_to_date_paths)
    print(
        "Tables also end in .csv, .tex or .html, and curves in .png. docs/targets.md has the rest."
    )
