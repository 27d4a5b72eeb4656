"""Lists of targets: those that the aggregate rules request, and those that a dataset offers."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from facereel.config.defaults import load_default_config
from facereel.errors import EmptySourceError, InputError, log_notice
from facereel.graph.protocol_plans import ProtocolPlan, get_group_names
from facereel.graph.sources import is_dataset_present
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.examples import select_example_methods, select_match_example_method
from facereel.graph.targets.selection import (
    get_main_protocols,
    list_leave_one_out_protocols,
    select_probe_methods,
    select_rows,
)
from facereel.protocols.model import ALL_PAIRS_PROTOCOL

# Each suffix follows `results/DATASET` or `results/DATASET/PROTOCOL`. The default targets are the
# formats that `snakemake --report` shows, and the offered ones are one format of each.
DEFAULT_VERIFICATION = ("_roc.pdf", "_roc.png", "_verification.html", "/provenance.html")
DEFAULT_IDENTIFICATION = ("_cmc.pdf", "_cmc.png", "_identification.html")
DEFAULT_OPEN_SET = ("_open_set.pdf", "_open_set.png")
OFFERED_VERIFICATION = ("_roc.pdf", "_verification.md", "_comparison.md")
OFFERED_IDENTIFICATION = ("_cmc.pdf", "_identification.md")
METHOD_PLACEHOLDER = "METHOD"
PAPER_FILES_BY_DATASET = {
    "ytf": ("a_table1.csv", "a_figure2.pdf"),
    "mbgc": ("b_leave_one_out.csv", "b_sd_hd.csv", "b_figure4.pdf"),
    "focs": ("b_leave_one_out.csv",),
}
# A score file with more rows than this is not a default target.
MAX_DEFAULT_SCORE_ROWS = 200_000


def _make_paths(graph: StageGraph, dataset: str, suffixes: Iterable[str]) -> list[Path]:
    return [graph.results_directory / f"{dataset}{suffix}" for suffix in dict.fromkeys(suffixes)]


def list_present_datasets(graph: StageGraph) -> list[str]:
    """Return the datasets of the config whose root directory exists."""
    return [name for name in graph.config.datasets if is_dataset_present(graph.config, name)]


def _list_default_datasets(graph: StageGraph) -> list[str]:
    present, built_in = list_present_datasets(graph), load_default_config()["datasets"]
    for name, entry in graph.config.datasets.items():
        default_root = built_in.get(name, {}).get("root")
        if name not in present and getattr(entry, "root", None) != default_root:
            # A directory that the user configured must exist. Reading it raises the error.
            graph.get_dataset(name).videos.dataset  # noqa: B018
    if not present:
        log_notice("No dataset is present, so this makes the synthetic demo. See docs/datasets.md.")
    return present or ["demo"]


def _iter_main_defaults(graph: StageGraph, protocols: ProtocolPlan) -> Iterator[str]:
    dataset = protocols.dataset
    yield from (*DEFAULT_VERIFICATION, "/detection.png")
    pair_count = sum(split.pair_count for _, split in protocols.group.iter_splits())
    if pair_count <= MAX_DEFAULT_SCORE_ROWS:
        names, _ = select_rows(graph, protocols, "verification")
        yield from (f"/scores/{name}.csv" for name in names)
    # Folds save a large dataset from comparing all pairs, so that is done only on request.
    if dataset.videos.render_settings or not protocols.has_folds:
        leave_one_out = graph.get_protocols(dataset.name, ALL_PAIRS_PROTOCOL)
        names, _ = select_rows(graph, leave_one_out, "identification")
        yield from (*DEFAULT_IDENTIFICATION, *(f"/predictions/{name}.csv" for name in names))
    if dataset.entry.show_faces:
        yield from (f"/faces/{view}.png" for view in select_example_methods(graph, dataset.name))


def _iter_custom_defaults(protocols: ProtocolPlan) -> Iterator[str]:
    (protocol,), subjects = protocols.group.protocols.values(), protocols.group.subject_indices
    suffixes = list(DEFAULT_VERIFICATION)
    if not protocol.is_unordered:
        suffixes += DEFAULT_IDENTIFICATION
        if all(
            set(subjects[split.probe_indices]) - set(subjects[split.gallery_indices])
            for split in protocol.splits
        ):
            suffixes += DEFAULT_OPEN_SET
    yield "/detection.png"
    yield from (f"/{protocols.name}{suffix}" for suffix in suffixes)


def _has_probe_videos(graph: StageGraph, dataset: str) -> bool:
    try:
        return bool(graph.sources.get_probes(dataset).listing.videos)
    except EmptySourceError as error:
        log_notice(f"No matches are made for {dataset}: {error}")
        return False


def list_dataset_defaults(graph: StageGraph, dataset: str) -> list[Path]:
    """Return the default targets of `dataset`."""
    evaluated, main = graph.get_dataset(dataset), get_main_protocols(graph, dataset)
    # One video of each subject is enough for a gallery, but not for measuring anything.
    is_gallery_only = evaluated.has_probes and not (
        main.has_folds or list_leave_one_out_protocols(graph, dataset)
    )
    suffixes: list[str] = []
    if main.has_folds or not (evaluated.entry.protocols or is_gallery_only):
        suffixes += _iter_main_defaults(graph, main)
    for name in evaluated.entry.protocols:
        suffixes += _iter_custom_defaults(graph.get_protocols(dataset, name))
    if evaluated.has_probes and (is_gallery_only or _has_probe_videos(graph, dataset)):
        for name in select_probe_methods(graph, dataset):
            suffixes += [f"/matches/{name}.csv", f"/matches/{name}.html"]
        if evaluated.entry.show_faces and select_match_example_method(graph, dataset):
            suffixes.append("/faces/matches.png")
    return _make_paths(graph, dataset, suffixes)


def list_default_targets(graph: StageGraph) -> list[Path]:
    """Return the default targets of every dataset that is present, or else the demo's."""
    datasets = _list_default_datasets(graph)
    return [path for dataset in datasets for path in list_dataset_defaults(graph, dataset)]


def list_sweep_targets(graph: StageGraph) -> list[Path]:
    """Return the table of each sweep, on every dataset that is present or else on the demo."""
    if not graph.config.sweeps:
        raise InputError("The config has no `sweeps`. See docs/configuration.md for examples.")
    suffixes = [f"/sweeps/{name}.csv" for name in graph.config.sweeps]
    datasets = _list_default_datasets(graph)
    return [path for dataset in datasets for path in _make_paths(graph, dataset, suffixes)]


def list_paper_targets(graph: StageGraph) -> list[Path]:
    """Return the papers' tables and figures on those of their datasets that are present."""
    present = [name for name in PAPER_FILES_BY_DATASET if is_dataset_present(graph.config, name)]
    absent = [name for name in PAPER_FILES_BY_DATASET if name not in present]
    message = f"Not present, so without tables: {', '.join(absent)}. See docs/datasets.md."
    if not present:
        raise InputError(
            f"{message} For another dataset, request a file such as "
            "results/demo/paper/a_table1.csv; docs/targets.md lists them."
        )
    if absent:
        log_notice(message)
    return [
        graph.results_directory / dataset / "paper" / file_name
        for dataset in present
        for file_name in PAPER_FILES_BY_DATASET[dataset]
    ]


def iter_offered_suffixes(graph: StageGraph, dataset: str) -> Iterator[str]:
    """Yield the suffixes of the targets of `dataset`, with `METHOD_PLACEHOLDER` for a method."""
    evaluated = graph.get_dataset(dataset)
    has_leave_one_out = bool(list_leave_one_out_protocols(graph, dataset))
    if has_leave_one_out or evaluated.videos.dataset.pairs:
        yield from (*OFFERED_VERIFICATION, f"/scores/{METHOD_PLACEHOLDER}.csv")
    if has_leave_one_out:
        yield from (*OFFERED_IDENTIFICATION, f"/predictions/{METHOD_PLACEHOLDER}.csv")
    for name, group_name in get_group_names(evaluated).items():
        protocols = graph.get_protocols(dataset, group_name)
        if not protocols.has_folds:
            yield from (f"/{name}{suffix}" for suffix in OFFERED_VERIFICATION)
            if not protocols.group.protocols[name].is_unordered:
                yield from (f"/{name}{suffix}" for suffix in OFFERED_IDENTIFICATION)
    if evaluated.has_probes:
        yield f"/matches/{METHOD_PLACEHOLDER}.csv"
    yield from (f"/models/{METHOD_PLACEHOLDER}.h5", "/videos.csv")
    if evaluated.videos.has_images:
        yield from ("/tracks.csv", "/contact_sheets/mesh.pdf", "/crops")
    yield from (f"/sweeps/{name}.pdf" for name in graph.config.sweeps)
