"""One row of a table: the scores of a method, of a fusion of methods, or of an imported system."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from facereel.config.methods import FusionInput, MethodSpec, get_outside_data_flag
from facereel.datasets.model import Note
from facereel.datasets.shards import Shard
from facereel.datasets.source import DataSource
from facereel.errors import InputError
from facereel.graph.evaluation import Evaluation
from facereel.graph.feature_files import check_feature_files
from facereel.graph.feature_stages import build_detection_stats_stage
from facereel.graph.leakage import NAME_MATCH
from facereel.graph.protocol_plans import ProtocolPlan
from facereel.graph.protocol_stages import build_leakage_check_stages, build_protocol_stage
from facereel.graph.scoring_stages import build_cohort_stage, build_score_stage
from facereel.graph.stage import Sharding, Stage, list_with_ancestors
from facereel.graph.stage_graph import StageGraph, memoize
from facereel.hashing import compute_file_sha256
from facereel.jobs.fuse_scores import FusedScoreInputs, FuseScoresJob
from facereel.jobs.import_scores import ImportScoresJob
from facereel.method.fitted import ALL_TRAINING_GROUPS
from facereel.protocols.model import SPLIT_TRAINING_KEYS
from facereel.scores.imported_scores import ImportedScores


class ScoreSet(NamedTuple):
    scores: Stage
    metadata: dict[str, Any]
    """What is known before any job of the JSON file that is exported with the scores."""
    notes: Sequence[Note]
    detection_stats: Sequence[Stage] = ()
    external_stats: Mapping[DataSource, Stage] = {}
    """The detection statistics of each external source that it uses."""
    leakage_checks: Sequence[Stage] = ()
    split_training_key: str | None = None
    """The widest of `SPLIT_TRAINING_KEYS` that any part of it is fitted on."""


def get_imported_score_files(protocols: ProtocolPlan) -> dict[str, str]:
    """Return the score files that the config imports for `protocols`, by the name of their row."""
    entry = protocols.dataset.entry
    custom_protocol = entry.protocols.get(protocols.name)
    return entry.scores | (custom_protocol.scores if custom_protocol else {})


def iter_external_sources(
    protocols: ProtocolPlan, fusion_inputs: Sequence[FusionInput]
) -> Iterator[tuple[DataSource, MethodSpec]]:
    """Yield each external source that `fusion_inputs` use on `protocols`, with its method."""
    for method, _, cohort in fusion_inputs:
        sources = Evaluation(protocols, method).external_sources
        if cohort:
            sources += protocols.select_training_data(cohort.training_sources).sources
        yield from ((source, method) for source in sources)


@memoize
def build_score_set(graph: StageGraph, protocols: ProtocolPlan, name: str) -> ScoreSet:
    """Return the scores on `protocols` of the method or imported system `name`."""
    if score_file := get_imported_score_files(protocols).get(name):
        score_set = _build_imported_score_set(graph, protocols, name, score_file)
    else:
        score_set = _build_method_score_set(graph, protocols, name)
    stats = [*score_set.detection_stats, *score_set.external_stats.values()]
    for stage in list_with_ancestors([score_set.scores, *stats, *score_set.leakage_checks]):
        stage.method_names.add(name)
    return score_set


def _describe_scores(protocols: ProtocolPlan, name: str, notes: Sequence[Note]) -> dict[str, Any]:
    videos = protocols.dataset.videos
    return {
        "dataset": videos.name,
        "method": name,
        "synthetic": videos.render_settings is not None,
        "notes": list(map(str, notes)),
        "caption_notes": [note.caption_text for note in notes],
        "fitted_on": None,
        "fitted_on_folds": False,
    }


def _build_fusion_stage(
    graph: StageGraph,
    protocols: ProtocolPlan,
    fusion_inputs: Sequence[FusionInput],
    per_group: bool,
) -> Stage:
    """Fusion takes each input's scale from a copy of its method that is fitted without the cohort.

    Normalisation needs the scale of the scoring method itself. A projection keeps the cohort in
    its training set, since excluding it costs more accuracy than it gains. A matcher that learns
    must exclude it even so: MBGS cannot score its own background set.
    """
    inputs, is_symmetric = [], True
    for method, weight, cohort in fusion_inputs:
        assert cohort is not None
        plain = Evaluation(protocols, method)
        held_out = plain.hold_out_cohort(cohort)
        scored = held_out if cohort.is_per_video and method.fit_matcher_function else plain
        cohort_stats = build_cohort_stage(
            graph, scored if cohort.is_per_video else held_out, cohort
        )
        scores = build_score_stage(graph, scored)
        inputs.append(FusedScoreInputs(weight, scores.paths, cohort_stats.paths))
        is_symmetric &= scored.is_symmetric

    def validate(_: Shard) -> None:
        for source, method in iter_external_sources(protocols, fusion_inputs):
            check_feature_files(method, [*protocols.sources, source])

    group_ids = list(protocols.group.training_ids_by_group) if per_group else [ALL_TRAINING_GROUPS]
    job = FuseScoresJob(
        protocol=build_protocol_stage(graph, protocols).paths,
        inputs=inputs,
        training_group_ids=group_ids,
        is_symmetric=is_symmetric,
    )
    sharding = Sharding(protocols.dataset.name)
    return graph.add_stage("combined_scores", sharding, lambda _: job, validate=validate)


def _build_method_score_set(graph: StageGraph, protocols: ProtocolPlan, name: str) -> ScoreSet:
    dataset, fusion_inputs = protocols.dataset, graph.get_fusion_inputs(name)
    methods = [item.method for item in fusion_inputs]
    cohorts = [item.cohort for item in fusion_inputs if item.cohort]
    training = [Evaluation(protocols, method).training for method in methods]
    training += [protocols.select_training_data(cohort.training_sources) for cohort in cohorts]
    used_keys = {data.split_key for data in training}
    split_key = next((key for key in SPLIT_TRAINING_KEYS if key in used_keys), None)
    if cohorts:
        scores = _build_fusion_stage(graph, protocols, fusion_inputs, split_key is not None)
    else:
        scores = build_score_stage(graph, Evaluation(protocols, methods[0]))
    stats = [
        build_detection_stats_stage(graph, source, method)
        for method in methods
        for source in protocols.sources
    ]
    external_stats = {
        source: build_detection_stats_stage(graph, source, method)
        for source, method in iter_external_sources(protocols, fusion_inputs)
    }
    notes, excluded_stills = list(dataset.videos.dataset.notes), {}
    if dataset.stills in external_stats:
        notes += dataset.stills.dataset.notes
        excluded_stills = dataset.get_excluded_subjects(dataset.stills)
    checks: list[Stage] = []
    for source in external_stats:
        notes += dataset.describe_numeric_overlap(source)
        checks += build_leakage_check_stages(graph, dataset, source)

    fitted_on = [split_key, *(dataset.get_source_key(s) for data in training for s in data.sources)]
    uses_other_datasets = not all(map(dataset.is_fallback_dictionary, external_stats))
    metadata = _describe_scores(protocols, name, notes) | {
        "remark": graph.config.methods[name].remark if cohorts else methods[0].remark,
        "identity_labels": any(method.uses_labels for method in methods),
        "outside_data": uses_other_datasets or get_outside_data_flag(graph.config, methods),
        "fitted_on": ", ".join(dict.fromkeys(filter(None, fitted_on))) or None,
        "fitted_on_folds": split_key is not None,
        "namesakes": [subject for subject, cause in excluded_stills.items() if cause == NAME_MATCH],
        "stills_left_out": excluded_stills,
        "settings": scores.provenance,
    }
    distinct_stats = list(dict.fromkeys(stats))
    return ScoreSet(scores, metadata, notes, distinct_stats, external_stats, checks, split_key)


def _build_imported_score_set(
    graph: StageGraph, protocols: ProtocolPlan, name: str, score_file: str
) -> ScoreSet:
    dataset, path = protocols.dataset, Path(score_file).expanduser()
    if not path.is_file():
        raise InputError(f"{path} does not exist. Correct the `scores` of {dataset.name}.")
    job = ImportScoresJob(
        name=name,
        files={"scores": str(path)},
        protocol=build_protocol_stage(graph, protocols).paths,
    )
    excludes_duplicates = "copies_left_out" in protocols.group.metadata

    def validate(_: Shard) -> None:
        ImportedScores(path, protocols.build_group(), are_duplicates_known=not excludes_duplicates)

    scores = graph.add_stage(
        "imported_scores", Sharding(dataset.name), lambda _: job, validate=validate
    )
    notes = dataset.videos.dataset.notes
    metadata = _describe_scores(protocols, name, notes) | {
        "remark": "imported",
        "imported": True,
        "identity_labels": None,
        "outside_data": None,
        "settings": {"file": score_file, "sha256": compute_file_sha256(path)},
    }
    return ScoreSet(scores, metadata, notes)
