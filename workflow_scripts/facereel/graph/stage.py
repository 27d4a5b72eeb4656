"""The graph's only node type, and how a stage's work is divided into shards."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from facereel.datasets.shards import Shard
from facereel.datasets.source import DataSource
from facereel.jobs.manifest import JobManifest
from facereel.method.fitted import ALL_TRAINING_GROUPS

SINGLE_SHARD = Shard(1, 1)
# Shard keys that cannot be the name of a source.
BY_TRAINING_GROUP, BY_TEMPLATE = "/training_groups", "/templates"


@dataclass(eq=False, kw_only=True)
class Stage:
    """The jobs of one rule with one set of settings: a job for each shard.

    A cached output is `cache/<source>/<stage>/<settings hash>/<shard>.<key>`, so it is up to date
    if it exists. A target has a fixed path, and a build record holds its key.
    """

    name: str
    manifests: dict[Shard, JobManifest] = field(default_factory=dict)
    dependencies: list[Stage] = field(default_factory=list)
    settings_hash: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)
    """The settings of this stage and of all its ancestors."""
    sharding: Sharding
    validate: Callable[[Shard], object] | None = None
    """Raises for bad input before any job starts. It runs only if the shard's output is absent."""
    method_names: set[str] = field(default_factory=set)
    """The requested methods that need it. Methods share stages, so no key includes these."""
    face_lineage: Sequence[tuple[str, ...]] = ()
    """For a target: the `LineageEntry` of each source shard whose images or features it holds."""
    subject_hashes: Mapping[str, list[str]] = field(default_factory=dict)
    """For a saved model: by source name, the hashed subjects whose face data it holds."""

    @property
    def paths(self) -> list[Path]:
        """The cached file of each shard."""
        return [manifest.output_path for manifest in self.manifests.values()]


class Sharding(NamedTuple):
    source_name: str
    """The directory under `cache/` that holds the stage."""
    key: str | None = None
    """What the shards partition: the videos of the named source, training groups or templates."""
    shard_count: int = 1
    training_group_ids: Sequence[str] = ()

    @classmethod
    def from_source(cls, source: DataSource, relative_cost: float = 1) -> Sharding:
        """Partition the videos of `source`, for a stage of `relative_cost` times that of tracking.

        A stage must not cost more than one that it reads, or its shards would repeat videos.
        """
        return cls(source.name, source.name, source.compute_shard_count(relative_cost))

    def select_paths(self, stages: Iterable[Stage], shard: Shard) -> list[Path]:
        """Return the files of `stages` that `shard` reads: all, unless they have the same key."""
        return [
            manifest.output_path
            for stage in stages
            for other_shard, manifest in stage.manifests.items()
            if self.key is None or stage.sharding.key != self.key or other_shard.overlaps(shard)
        ]

    def select_training_groups(self, shard: Shard) -> list[str]:
        """Return the ids of the training groups that `shard` processes."""
        return list(self.training_group_ids[shard.shard_slice]) or [ALL_TRAINING_GROUPS]


def list_paths(stages: Iterable[Stage]) -> list[Path]:
    """Return the cached files of all shards of `stages`."""
    return [path for stage in stages for path in stage.paths]


def list_with_ancestors(stages: Iterable[Stage]) -> list[Stage]:
    """Return `stages` and every stage that they depend on, each once."""
    pending, visited = list(stages), dict[Stage, None]()
    while pending:
        if (stage := pending.pop()) not in visited:
            visited[stage] = None
            pending += stage.dependencies
    return list(visited)
