"""Which protocols and methods a target covers, decided before any job starts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from facereel.errors import InputError, SkipReason, log_notice
from facereel.graph.protocol_plans import ProtocolPlan, get_group_names
from facereel.graph.score_sets import build_score_set, get_imported_score_files
from facereel.graph.skip_reasons import check_features_available, get_method_skip_reason
from facereel.graph.stage_graph import StageGraph
from facereel.protocols.model import ALL_PAIRS_PROTOCOL, FOLDS_PROTOCOL
from facereel.protocols.unlabelled import PROBES_PROTOCOL
from facereel.scores.imported_scores import MissingScoresError

type Task = Literal["verification", "identification"]

# Such as S3 or SD-HD.
LEAVE_ONE_OUT_NAME_PATTERN = re.compile(r"S\d|\w+-\w+")


def get_main_protocols(graph: StageGraph, dataset_name: str) -> ProtocolPlan:
    """Return the folds of `dataset_name`, or if it has none, its leave-one-out protocols."""
    has_pairs = graph.get_dataset(dataset_name).videos.dataset.pairs
    return graph.get_protocols(dataset_name, FOLDS_PROTOCOL if has_pairs else ALL_PAIRS_PROTOCOL)


def list_leave_one_out_protocols(graph: StageGraph, dataset_name: str) -> list[str]:
    """Return their names. There are none if `dataset_name` has too few videos, or too many."""
    protocols = graph.get_protocols(dataset_name, ALL_PAIRS_PROTOCOL)
    with suppress(InputError):
        return list(protocols.group.protocols)
    return []


def find_protocol(
    graph: StageGraph, dataset_name: str, name: str, task: Task = "verification"
) -> tuple[ProtocolPlan, list[str]]:
    """Return the group of the protocol `name` of `dataset_name`, and the protocols to report.

    An empty `name` means the main protocol for the `task` of verification. For identification it
    means all of leave-one-out, which is returned as an empty list.
    """
    group_names = get_group_names(graph.get_dataset(dataset_name))
    if not name and task == "verification":
        protocols = get_main_protocols(graph, dataset_name)
        return protocols, [protocols.name]
    protocols = graph.get_protocols(dataset_name, group_names.get(name, ALL_PAIRS_PROTOCOL))
    if not name:
        return protocols, []
    is_known = name in group_names or (
        LEAVE_ONE_OUT_NAME_PATTERN.fullmatch(name) and name in protocols.group.protocols
    )
    if not is_known:
        valid_names = [*list_leave_one_out_protocols(graph, dataset_name), *group_names]
        raise InputError(
            f"{dataset_name} has no protocol {name}. "
            f"Choose from: {', '.join(valid_names) or 'none'}."
        )
    if task == "identification" and protocols.group.protocols[name].is_unordered:
        raise InputError(
            f"{name} of {dataset_name} is a list of pairs, with no gallery to search. Request its "
            "verification, or the identification of another protocol."
        )
    return protocols, [name]


def list_unswept_methods(graph: StageGraph) -> list[str]:
    """Return the methods of the config, except the variants that its sweeps generate."""
    variant_prefixes = tuple(f"{name}." for name in graph.config.sweeps)
    return [name for name in graph.config.methods if not name.startswith(variant_prefixes)]


def list_configured_methods(graph: StageGraph, dataset_name: str, task: Task) -> list[str]:
    """Return the methods that the config lists for `task` on `dataset_name`.

    If the dataset has only embeddings and none of those can read them, return all that can.
    """
    dataset, config_key = graph.get_dataset(dataset_name), f"{task}_methods"
    dataset.videos.dataset  # noqa: B018 (an absent dataset is the first error to report)
    configured = getattr(dataset.entry, config_key) or getattr(graph.config, config_key)
    names = list(dict.fromkeys(configured))
    methods = (item.method for name in names for item in graph.get_fusion_inputs(name))
    if dataset.videos.has_images or any(method.cropper is None for method in methods):
        return names

    def reads_embeddings(name: str) -> bool:
        return all(
            "check_files" in item.method.feature_functions
            and not check_features_available(dataset.videos, item.method)
            for item in graph.get_fusion_inputs(name)
        )

    return list(filter(reads_embeddings, list_unswept_methods(graph))) or names


def get_skip_reason(graph: StageGraph, protocols: ProtocolPlan, name: str) -> SkipReason | None:
    """Return why the method or imported system `name` cannot be scored on `protocols`, or None.

    Imported scores that lack pairs are skipped only if they are complete for the main protocol.
    """
    if name not in get_imported_score_files(protocols):
        return get_method_skip_reason(graph, protocols, name)
    try:
        graph.validate_job(build_score_set(graph, protocols, name).scores)
    except MissingScoresError:
        main = get_main_protocols(graph, protocols.dataset.name)
        if protocols is not main and name in get_imported_score_files(main):
            with suppress(InputError):
                graph.validate_job(build_score_set(graph, main, name).scores)
                cause = f"its scores are for {main.name}, and lack pairs of {protocols.name}."
                return SkipReason(cause, "Add those.")
        raise
    return None


def require_runnable(graph: StageGraph, protocols: ProtocolPlan, name: str) -> None:
    """Raise InputError if the method or imported system `name` cannot be scored on `protocols`."""
    protocols.validate_splits()
    if reason := get_skip_reason(graph, protocols, name):
        raise InputError(f"{name} cannot run: {reason}")


def filter_runnable(
    graph: StageGraph, protocols: ProtocolPlan, names: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return those of `names` that can be scored on `protocols`, and caption notes on the others.

    Raise InputError if none can.
    """
    protocols.validate_splits()
    names_by_reason: dict[SkipReason | None, list[str]] = {}
    for name in names:
        names_by_reason.setdefault(get_skip_reason(graph, protocols, name), []).append(name)
    skipped = {reason: ", ".join(group) for reason, group in names_by_reason.items() if reason}
    messages = [f"{group} cannot run: {reason}" for reason, group in skipped.items()]
    if None not in names_by_reason:
        raise InputError("\n".join(messages))
    for message in messages:
        log_notice(message)
    notes = [f"{group} cannot run: {reason.cause}" for reason, group in skipped.items()]
    return names_by_reason[None], notes


def select_rows(
    graph: StageGraph, protocols: ProtocolPlan, task: Task
) -> tuple[list[str], list[str]]:
    """As `filter_runnable`, for the configured methods of `task` and the imported scores."""
    protocols.validate_splits()
    methods = list_configured_methods(graph, protocols.dataset.name, task)
    return filter_runnable(graph, protocols, [*methods, *get_imported_score_files(protocols)])


def select_probe_methods(graph: StageGraph, dataset_name: str) -> list[str]:
    """Return the methods that match the unlabelled videos of `dataset_name`."""
    methods = list_configured_methods(graph, dataset_name, "identification")
    return filter_runnable(graph, graph.get_protocols(dataset_name, PROBES_PROTOCOL), methods)[0]
