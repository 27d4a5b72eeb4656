"""All stages that a config can request: for `facereel clean`, or to find a cached file's job."""

from contextlib import suppress
from itertools import product
from pathlib import Path

from facereel.config.methods import resolve_cropper
from facereel.datasets.shards import Shard
from facereel.errors import InputError
from facereel.graph.feature_files import MissingFeaturesError
from facereel.graph.feature_stages import (
    build_detection_stats_stage,
    build_face_stage,
    build_non_target_face_stage,
    build_track_stage,
)
from facereel.graph.protocol_plans import CALIBRATION_PROTOCOL, get_group_names
from facereel.graph.score_sets import build_score_set, get_imported_score_files
from facereel.graph.stage import Stage
from facereel.graph.stage_graph import StageGraph
from facereel.protocols.model import ALL_PAIRS_PROTOCOL
from facereel.protocols.rep_ytf import REP_YTF_IMAGES_PROTOCOL
from facereel.protocols.training_only import TRAINING_ONLY_PROTOCOL
from facereel.protocols.unlabelled import NON_MATED_PROTOCOL, PROBES_PROTOCOL

# These are offered without being configured, so a dataset need not be suitable for them.
OPTIONAL_GROUPS = (ALL_PAIRS_PROTOCOL, REP_YTF_IMAGES_PROTOCOL)


def build_all_stages(graph: StageGraph, dataset_name: str, *, include_probes: bool = True) -> None:
    """Add to `graph` the stages of every method on every protocol group of `dataset_name`.

    Without `include_probes`, the dataset's directory of unlabelled videos is not read. An error
    in the config or the data is raised, so that the affected files are not mistaken for unused.
    """
    dataset = graph.get_dataset(dataset_name)
    for cropper_name in graph.config.trackers:
        build_face_stage(graph, dataset.videos, resolve_cropper(graph.config, cropper_name))
    build_non_target_face_stage(graph, dataset.videos)
    build_track_stage(graph, dataset.videos, track_all_faces=True)
    for name, source in product(graph.config.methods, [dataset.videos, dataset.stills]):
        for item in graph.get_fusion_inputs(name):
            with suppress(MissingFeaturesError):
                build_detection_stats_stage(graph, source, item.method)

    group_names = [*get_group_names(dataset).values(), ALL_PAIRS_PROTOCOL, TRAINING_ONLY_PROTOCOL]
    if dataset.videos.dataset.pairs:
        group_names.append(CALIBRATION_PROTOCOL)
    if dataset.has_probes:
        group_names.append(NON_MATED_PROTOCOL)
    if dataset.has_probes and include_probes:
        group_names.append(PROBES_PROTOCOL)
    for group_name in dict.fromkeys(group_names):
        try:
            protocols = graph.get_protocols(dataset_name, group_name)
            protocols.validate_splits()
        except InputError:
            if group_name in OPTIONAL_GROUPS:
                continue
            raise
        for name in (*graph.config.methods, *get_imported_score_files(protocols)):
            with suppress(MissingFeaturesError):
                build_score_set(graph, protocols, name)


def find_cached_job(graph: StageGraph, output_path: Path) -> tuple[Stage, Shard]:
    """Return the stage and shard that write `output_path`, even if no target has requested it."""
    for dataset_name in graph.config.datasets:
        if output_path not in graph.jobs_by_output:
            with suppress(InputError):
                build_all_stages(graph, dataset_name)
    if output_path not in graph.jobs_by_output:
        raise InputError(
            f"The settings, code or data behind {output_path} have changed since that file was "
            "requested. Request your target again."
        )
    return graph.jobs_by_output[output_path]
