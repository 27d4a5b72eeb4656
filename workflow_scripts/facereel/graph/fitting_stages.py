"""The stages that fit a method: its projection, its matcher's model and its still dictionary."""

from collections.abc import Callable, Iterable

from facereel.config.component_functions import ComponentFunction
from facereel.config.methods import MethodSpec
from facereel.datasets.shards import Shard
from facereel.datasets.source import LOW_RELATIVE_COST
from facereel.graph.evaluation import Evaluation, MethodStages, select_method_inputs
from facereel.graph.feature_stages import build_feature_stage
from facereel.graph.leakage import has_shared_ids
from facereel.graph.protocol_plans import ProtocolPlan, TrainingData
from facereel.graph.protocol_stages import build_protocol_stage
from facereel.graph.stage import BY_TEMPLATE, Sharding, Stage, list_paths
from facereel.graph.stage_graph import StageGraph, memoize
from facereel.jobs.build_dictionary import BuildDictionaryJob
from facereel.jobs.fit_model import FitModelJob
from facereel.jobs.pool_templates import PoolTemplatesJob
from facereel.method.training_inputs import ExternalTrainingInputs, TrainingInputs


@memoize
def build_protocol_feature_stages(
    graph: StageGraph, protocols: ProtocolPlan, method: MethodSpec
) -> list[Stage]:
    """Return the features of `method` for the ids of `protocols`: a stage for each source, or one
    stage that pools them if the protocols have templates of several videos."""
    stages = [build_feature_stage(graph, source, method) for source in protocols.sources]
    if not protocols.group.videos_by_template:
        return stages
    protocol, features = build_protocol_stage(graph, protocols).paths, list_paths(stages)
    sharding = Sharding.from_source(protocols.dataset.videos, LOW_RELATIVE_COST)
    pooled = graph.add_stage(
        "pooled_features",
        sharding._replace(key=BY_TEMPLATE),
        lambda shard: PoolTemplatesJob(shard=shard, protocol=protocol, features=features),
    )
    return [pooled]


def select_training_inputs(
    graph: StageGraph, evaluation: Evaluation, training: TrainingData
) -> TrainingInputs:
    """Return the features and exclusions of the `training` data, for a job of `evaluation`."""
    dataset, method = evaluation.protocols.dataset, evaluation.method
    split_features = []
    if training.split_key:
        split_features = build_protocol_feature_stages(graph, evaluation.protocols, method)[0].paths
    all_sources = [dataset.videos, *training.sources]
    return TrainingInputs(
        split_key=training.split_key,
        split_features=split_features,
        external=[
            ExternalTrainingInputs(
                title=dataset.get_source_title(source),
                features=build_feature_stage(graph, source, method).paths,
                excluded_subjects=sorted(dataset.get_excluded_subjects(source)),
                has_stills=source.has_stills,
                id_namespace=next(
                    index
                    for index, other in enumerate(all_sources)
                    if other is source or has_shared_ids(other, source)
                ),
            )
            for source in training.sources
        ],
        held_out_cohort_size=evaluation.held_out_cohort_size,
    )


def get_fold_validator(
    protocols: ProtocolPlan, training: TrainingData
) -> Callable[[Shard], None] | None:
    """Return the `Stage.validate` of a stage that reads `training` data of `protocols`."""
    return (lambda _: protocols.check_folds_are_disjoint()) if training.split_key else None


def _build_fit_stage(
    graph: StageGraph,
    evaluation: Evaluation,
    functions: list[ComponentFunction],
    stages: MethodStages,
) -> Stage:
    sharding = evaluation.get_sharding(evaluation.is_fitted_per_group)
    training = select_training_inputs(graph, evaluation, evaluation.training)

    def build_job(shard: Shard) -> FitModelJob:
        inputs = select_method_inputs(graph, evaluation, functions, stages, sharding, shard)
        return FitModelJob(method=inputs, training=training)

    validate = get_fold_validator(evaluation.protocols, evaluation.training)
    return graph.add_stage("model", sharding, build_job, functions=functions, validate=validate)


@memoize
def build_projection_stages(graph: StageGraph, evaluation: Evaluation) -> MethodStages:
    """Return the stage that fits the projection of `evaluation`, if its method has one."""
    method = evaluation.method
    if method.project_function is None:
        return {}
    functions = evaluation.list_called(
        method.fit_projection_function, method.value_regions_function
    )
    return {"projection": [_build_fit_stage(graph, evaluation, functions, {})]}


@memoize
def _build_matcher_model_stage(graph: StageGraph, evaluation: Evaluation) -> Stage:
    method = evaluation.method
    functions = evaluation.list_called(method.fit_matcher_function, method.project_function)
    return _build_fit_stage(
        graph, evaluation, functions, build_projection_stages(graph, evaluation)
    )


@memoize
def _build_dictionary_stage(graph: StageGraph, evaluation: Evaluation) -> Stage:
    dataset, method = evaluation.protocols.dataset, evaluation.method
    functions = evaluation.list_called(method.project_function)
    projection = build_projection_stages(graph, evaluation)
    is_per_group = evaluation.is_fitted_per_group and bool(projection)
    sharding = evaluation.get_sharding(is_per_group, dataset.stills)

    def build_job(shard: Shard) -> BuildDictionaryJob:
        return BuildDictionaryJob(
            method=select_method_inputs(graph, evaluation, functions, projection, sharding, shard),
            still_features=build_feature_stage(graph, dataset.stills, method).paths,
            excluded_subjects=sorted(dataset.get_excluded_subjects(dataset.stills)),
            max_stills=method.max_stills,
            merge_stills=method.merge_stills,
        )

    return graph.add_stage("dictionary", sharding, build_job, functions=functions)


def build_injected_stages(
    graph: StageGraph, evaluation: Evaluation, functions: Iterable[ComponentFunction]
) -> MethodStages:
    """Return the stages of `evaluation` behind the `stills` and `model` that `functions` take."""
    parameters = {name for function in functions for name in function.injected_parameters}
    stages: MethodStages = {}
    if "stills" in parameters:
        stages["dictionary"] = [_build_dictionary_stage(graph, evaluation)]
    if "model" in parameters and evaluation.method.fit_matcher_function:
        stages["model"] = [_build_matcher_model_stage(graph, evaluation)]
    elif "model" in parameters:
        stages |= build_projection_stages(graph, evaluation)
    return stages


def build_fitted_stages(graph: StageGraph, evaluation: Evaluation) -> MethodStages:
    """Return the stages of everything that the method of `evaluation` learns."""
    method = evaluation.method
    functions = filter(None, [*method.steps, method.score_function, method.rank_function])
    injected = build_injected_stages(graph, evaluation, functions)
    return injected | build_projection_stages(graph, evaluation)
