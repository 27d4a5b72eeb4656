"""The stages from a method's features to its templates, scores and cohort statistics."""

import math

from facereel.config.component_functions import ComponentFunction
from facereel.config.methods import CohortSpec
from facereel.datasets.shards import Shard
from facereel.graph.evaluation import Evaluation, MethodStages, select_method_inputs
from facereel.graph.feature_files import check_feature_files
from facereel.graph.fitting_stages import (
    build_injected_stages,
    build_projection_stages,
    build_protocol_feature_stages,
    get_fold_validator,
    select_training_inputs,
)
from facereel.graph.protocol_stages import build_protocol_stage
from facereel.graph.stage import Sharding, Stage
from facereel.graph.stage_graph import StageGraph, memoize
from facereel.jobs.make_templates import MakeTemplatesJob
from facereel.jobs.project_features import ProjectFeaturesJob
from facereel.jobs.score_cohort import ScoreCohortJob
from facereel.jobs.score_pairs import ScorePairsJob

# Scoring a listed pair costs little next to a video's features, so fewer jobs do it.
SOURCE_SHARDS_PER_FOLD_SCORING_JOB = 4


def _build_projected_stage(
    graph: StageGraph, evaluation: Evaluation, features: list[Stage], sharding: Sharding
) -> Stage:
    functions = evaluation.list_called(evaluation.method.project_function)
    stages = MethodStages(features=features) | build_projection_stages(graph, evaluation)

    def build_job(shard: Shard) -> ProjectFeaturesJob:
        return ProjectFeaturesJob(
            method=select_method_inputs(graph, evaluation, functions, stages, sharding, shard)
        )

    return graph.add_stage("projected", sharding, build_job, functions=functions)


def _build_step_stage(
    graph: StageGraph,
    evaluation: Evaluation,
    step: ComponentFunction,
    earlier_stages: MethodStages,
    sharding: Sharding,
) -> Stage:
    """The last step of a matcher that has `vectors` also computes and stores those."""
    score = evaluation.method.score_function
    stores_vectors = step is evaluation.method.steps[-1] and score.name == "vectors"
    functions = evaluation.list_called(step, score if stores_vectors else None)
    stages = earlier_stages | build_injected_stages(graph, evaluation, functions)

    def build_job(shard: Shard) -> MakeTemplatesJob:
        return MakeTemplatesJob(
            method=select_method_inputs(graph, evaluation, functions, stages, sharding, shard)
        )

    return graph.add_stage(f"templates/{step.name}", sharding, build_job, functions=functions)


@memoize
def build_template_stages(graph: StageGraph, evaluation: Evaluation) -> MethodStages:
    """Return the stages whose arrays together are the templates of `evaluation`.

    Unless it is fitted per training group, they are sharded like the features, and are shared by
    all protocol groups.
    """
    method = evaluation.method
    all_features = build_protocol_feature_stages(graph, evaluation.protocols, method)
    if evaluation.is_fitted_per_group:
        branches = [(all_features, evaluation.get_sharding(per_group=True))]
    else:
        branches = [([stage], stage.sharding) for stage in all_features]
    all_projected, all_steps = list[Stage](), list[Stage]()
    for features, sharding in branches:
        inputs = MethodStages(features=features)
        if method.project_function:
            all_projected.append(_build_projected_stage(graph, evaluation, features, sharding))
            inputs = MethodStages(projected=all_projected[-1:])
        steps: list[Stage] = []
        for step in method.steps:
            earlier_stages = inputs | MethodStages(templates=steps.copy())
            steps.append(_build_step_stage(graph, evaluation, step, earlier_stages, sharding))
        all_steps += steps
    if method.project_function:
        return MethodStages(projected=all_projected, templates=all_steps)
    return MethodStages(features=all_features, templates=all_steps)


def _get_scoring_sharding(
    evaluation: Evaluation, per_group: bool, source_shards_per_job: int = 1
) -> Sharding:
    if per_group or evaluation.method.score_function.name == "vectors":
        return evaluation.get_sharding(per_group)
    source_shard_count = evaluation.protocols.sources[-1].compute_shard_count()
    shard_count = math.ceil(source_shard_count / source_shards_per_job)
    return Sharding(evaluation.protocols.dataset.name, shard_count=shard_count)


@memoize
def build_score_stage(graph: StageGraph, evaluation: Evaluation) -> Stage:
    """Return the stage that scores all trials of `evaluation`."""
    protocols, method = evaluation.protocols, evaluation.method
    functions = evaluation.list_called(method.score_function, evaluation.rank_function)
    stages = (
        MethodStages(protocol=[build_protocol_stage(graph, protocols)])
        | build_template_stages(graph, evaluation)
        | build_injected_stages(graph, evaluation, functions)
    )
    has_only_folds = all(p.is_cross_validation for p in protocols.group.protocols.values())
    sharding = _get_scoring_sharding(
        evaluation,
        evaluation.is_fitted_per_group,
        SOURCE_SHARDS_PER_FOLD_SCORING_JOB if has_only_folds else 1,
    )

    def build_job(shard: Shard) -> ScorePairsJob:
        return ScorePairsJob(
            method=select_method_inputs(graph, evaluation, functions, stages, sharding, shard),
            shard=shard,
            is_symmetric=evaluation.is_symmetric,
            subject_score_reduction=method.subject_score_reduction,
        )

    sources = [*protocols.sources, *evaluation.external_sources]
    return graph.add_stage(
        "scores",
        sharding,
        build_job,
        functions=functions,
        validate=lambda _: check_feature_files(method, sources),
    )


def build_cohort_stage(graph: StageGraph, evaluation: Evaluation, cohort: CohortSpec) -> Stage:
    """Return the stage that computes the score statistics of `evaluation` against `cohort`."""
    protocols, method = evaluation.protocols, evaluation.method
    cohort_data = protocols.select_training_data(cohort.training_sources)
    per_group = evaluation.is_fitted_per_group or cohort_data.split_key is not None
    matcher_functions = [*method.steps, method.score_function]
    functions = evaluation.list_called(method.project_function, *matcher_functions)
    stages = (
        MethodStages(protocol=[build_protocol_stage(graph, protocols)])
        | build_injected_stages(graph, evaluation, matcher_functions)
        | build_projection_stages(graph, evaluation)
    )
    sharding = evaluation.get_sharding(per_group)
    if cohort.is_per_video:
        stages |= build_template_stages(graph, evaluation)
        sharding = _get_scoring_sharding(evaluation, per_group)
    training = select_training_inputs(graph, evaluation, cohort_data)

    def build_job(shard: Shard) -> ScoreCohortJob:
        return ScoreCohortJob(
            method=select_method_inputs(graph, evaluation, functions, stages, sharding, shard),
            training=training,
            shard=shard,
            cohort_size=cohort.size,
            top_k=cohort.top_k,
            is_per_video=cohort.is_per_video,
            is_symmetric=method.is_symmetric,
        )

    validate = get_fold_validator(protocols, cohort_data)
    return graph.add_stage("cohort", sharding, build_job, functions=functions, validate=validate)
