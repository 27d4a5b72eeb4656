"""One method on one protocol group, and the inputs that its jobs share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

from facereel.config.component_functions import ComponentFunction
from facereel.config.methods import CohortSpec, MethodSpec
from facereel.datasets.shards import Shard
from facereel.datasets.source import LOW_RELATIVE_COST, DataSource
from facereel.graph.protocol_plans import ProtocolPlan, TrainingData
from facereel.graph.protocol_stages import build_protocol_stage
from facereel.graph.stage import BY_TRAINING_GROUP, Sharding, Stage
from facereel.graph.stage_graph import StageGraph
from facereel.method.inputs import MethodInputs


@dataclass(frozen=True)
class Evaluation:
    """One method on one protocol group."""

    protocols: ProtocolPlan
    method: MethodSpec
    held_out_cohort_size: int | None = None
    """The size of a cohort that fitting must exclude from the training set."""

    @cached_property
    def training(self) -> TrainingData:
        if not self.method.fit_functions:
            return TrainingData()
        return self.protocols.select_training_data(
            self.method.training_sources, self.method.needs_stills
        )

    @property
    def is_fitted_per_group(self) -> bool:
        """Whether it trains on the splits' own videos, and so once for each training group."""
        return self.training.split_key is not None

    @property
    def external_sources(self) -> list[DataSource]:
        """The training sets and the still dictionary that it uses beside the dataset."""
        stills = [self.protocols.dataset.stills] if self.method.needs_stills else []
        return [*self.training.sources, *stills]

    @property
    def rank_function(self) -> ComponentFunction | None:
        """The matcher's `rank`, if any protocol has a gallery to search."""
        protocols = self.protocols.group.protocols.values()
        return None if all(p.is_unordered for p in protocols) else self.method.rank_function

    @property
    def is_symmetric(self) -> bool:
        """Whether one direction of a pair suffices. `rank` needs each probe's whole row."""
        return self.method.is_symmetric and not self.rank_function

    def hold_out_cohort(self, cohort: CohortSpec) -> Evaluation:
        """Return it fitted without `cohort`, since a method scores its training videos higher."""
        cohort_data = self.protocols.select_training_data(cohort.training_sources)
        shares_split_videos = self.is_fitted_per_group and cohort_data.split_key
        if shares_split_videos or not set(self.training.sources).isdisjoint(cohort_data.sources):
            return Evaluation(self.protocols, self.method, cohort.size)
        return self

    def list_called(self, *functions: ComponentFunction | None) -> list[ComponentFunction]:
        """Return what a job runs to call `functions`: those, and the features' `expand`."""
        return [f for f in (*functions, self.method.feature_functions.get("expand")) if f]

    def get_sharding(self, per_group: bool, *other_sources: DataSource) -> Sharding:
        """Return one shard, or if `per_group`, shards of whole training groups.

        Their number follows the size of the dataset and of `other_sources`.
        """
        videos = self.protocols.dataset.videos
        if not per_group:
            return Sharding(videos.name)
        group_ids = list(self.protocols.group.training_ids_by_group)
        shard_count = max(
            s.compute_shard_count(LOW_RELATIVE_COST) for s in (videos, *other_sources)
        )
        return Sharding(videos.name, BY_TRAINING_GROUP, min(len(group_ids), shard_count), group_ids)


class MethodStages(TypedDict, total=False):
    """The stages behind each input of a `MethodInputs`."""

    protocol: list[Stage]
    features: list[Stage]
    projected: list[Stage]
    templates: list[Stage]
    projection: list[Stage]
    model: list[Stage]
    dictionary: list[Stage]


def select_method_inputs(
    graph: StageGraph,
    evaluation: Evaluation,
    functions: Iterable[ComponentFunction],
    stages: MethodStages,
    sharding: Sharding,
    shard: Shard,
) -> MethodInputs:
    """Return the inputs of the job that calls `functions` on `shard` of `sharding`.

    They are the job's part of `stages`, and the protocol group if it is sharded by training group.
    """
    protocol: Sequence[Stage] = stages.get("protocol", [])
    if sharding.key == BY_TRAINING_GROUP:
        protocol = [build_protocol_stage(graph, evaluation.protocols)]
    return MethodInputs(
        function_specs=evaluation.method.build_function_specs(graph.config.seed, list(functions)),
        training_group_ids=sharding.select_training_groups(shard),
        protocol=sharding.select_paths(protocol, shard),
        features=sharding.select_paths(stages.get("features", []), shard),
        projected=sharding.select_paths(stages.get("projected", []), shard),
        templates=sharding.select_paths(stages.get("templates", []), shard),
        projection=sharding.select_paths(stages.get("projection", []), shard),
        model=sharding.select_paths(stages.get("model", []), shard),
        dictionary=sharding.select_paths(stages.get("dictionary", []), shard),
    )
