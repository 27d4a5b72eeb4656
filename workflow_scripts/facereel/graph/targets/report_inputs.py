"""Gather the stages behind the rows of a table, figure or export."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from facereel.errors import log_notice
from facereel.graph.protocol_plans import CALIBRATION_PROTOCOL, ProtocolPlan
from facereel.graph.protocol_stages import build_protocol_stage
from facereel.graph.score_sets import build_score_set
from facereel.graph.stage import list_paths
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.selection import get_main_protocols
from facereel.hashing import hash_json
from facereel.protocols.training_groups import (
    TrainingGroup,
    build_calibration_groups,
    build_scoring_groups,
    select_threshold_folds,
)
from facereel.reporting.inputs import ExternalSourceInputs, ReportInputs, ScoreSetInputs


def _select_score_set(graph: StageGraph, protocols: ProtocolPlan, name: str) -> ScoreSetInputs:
    dataset, score_set = protocols.dataset, build_score_set(graph, protocols, name)
    for note in score_set.notes:
        if note.example:
            log_notice(str(note))
    scores_key = hash_json([manifest.key for manifest in score_set.scores.manifests.values()])
    return ScoreSetInputs(
        metadata=score_set.metadata | {"scores_key": scores_key},
        scores=score_set.scores.paths,
        detection_stats=list_paths(score_set.detection_stats),
        external_sources=[
            ExternalSourceInputs(
                dataset.get_source_key(source),
                stats.paths,
                sorted(dataset.get_excluded_subjects(source)),
            )
            for source, stats in score_set.external_stats.items()
        ],
        leakage_checks=list_paths(score_set.leakage_checks),
    )


def _name_threshold_folds(groups: list[TrainingGroup]) -> dict[str, list[int]]:
    return {str(fold): others for fold, others in select_threshold_folds(groups).items()}


def _add_threshold_folds(
    graph: StageGraph, protocols: ProtocolPlan, name: str, inputs: ScoreSetInputs
) -> ScoreSetInputs:
    """A fold must have no part in its own threshold, even as training data for other folds."""
    folds = [int(split.name) for _, split in protocols.group.iter_splits()]
    if len(folds) < 2:
        return inputs
    training_key = build_score_set(graph, protocols, name).split_training_key
    threshold_folds = _name_threshold_folds(build_scoring_groups(folds, training_key))
    if all(threshold_folds.values()):
        return replace(inputs, threshold_folds=threshold_folds)
    calibration = graph.get_protocols(protocols.dataset.name, CALIBRATION_PROTOCOL)
    return replace(
        inputs,
        threshold_folds=_name_threshold_folds(build_calibration_groups(folds)),
        calibration_protocol=build_protocol_stage(graph, calibration).paths,
        calibration_scores=build_score_set(graph, calibration, name).scores.paths,
    )


def select_scores(
    graph: StageGraph, protocols: ProtocolPlan, names: Sequence[str], protocol_names: Sequence[str]
) -> ReportInputs:
    """Return the scores of the rows `names` on `protocol_names`, or if empty on all `protocols`."""
    return ReportInputs(
        protocol=build_protocol_stage(graph, protocols).paths,
        protocol_names=list(protocol_names),
        score_sets=[_select_score_set(graph, protocols, name) for name in names],
    )


def _find_existing_exports(
    graph: StageGraph, protocols: ProtocolPlan, names: Sequence[str]
) -> list[Path]:
    directories = []
    for protocol_name, protocol in protocols.group.protocols.items():
        kinds = ["scores", "bob"] if protocol.is_unordered else ["scores", "bob", "predictions"]
        directories += [f"{protocol_name}/{kind}" for kind in kinds]
    if protocols is get_main_protocols(graph, protocols.dataset.name):
        directories += ["scores", "bob"]
    if protocols.is_leave_one_out:
        directories += ["all_pairs", "predictions"]
    stems = [f"{directory}/{name}" for directory in directories for name in names]
    for name in names if protocols.has_folds else ():
        if build_score_set(graph, protocols, name).split_training_key:
            stems.append(f"{CALIBRATION_PROTOCOL}/{name}")
    paths = (graph.results_directory / protocols.dataset.name / f"{stem}.csv" for stem in stems)
    return list(filter(Path.exists, paths))


def select_report_inputs(
    graph: StageGraph,
    protocols: ProtocolPlan,
    names: Sequence[str],
    protocol_names: Sequence[str],
    notes: Sequence[str] = (),
    *,
    with_thresholds: bool = False,
) -> ReportInputs:
    """As `select_scores`, with what a table or figure needs for its intervals and its caption.

    The caption ends in `notes`. With `with_thresholds`, each fold gets a threshold from the others.
    """
    inputs = select_scores(graph, protocols, names, protocol_names)
    score_sets = inputs.score_sets
    if with_thresholds and protocols.has_folds:
        score_sets = [
            _add_threshold_folds(graph, protocols, name, score_set)
            for name, score_set in zip(names, score_sets, strict=True)
        ]
    directory = graph.results_directory / protocols.dataset.name
    listings = [directory / "videos.csv"]
    if any(source.key == "stills" for row in score_sets for source in row.external_sources):
        listings.append(directory / "stills.csv")
    return replace(
        inputs,
        score_sets=score_sets,
        notes=list(notes),
        resample_count=graph.config.statistics.draws,
        seed=graph.config.seed,
        listings=listings,
        exports=_find_existing_exports(graph, protocols, names),
    )
