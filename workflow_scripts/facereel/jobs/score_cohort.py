"""Compute the mean and SD of a method's scores against a cohort from its training set."""

from dataclasses import dataclass

from facereel.datasets.shards import Shard
from facereel.jobs.manifest import JobManifest
from facereel.method.inputs import MethodInputs
from facereel.method.training_inputs import TrainingInputs
from facereel.scores.cohort import iter_cohort_stats_records
from facereel.storage.key_fields import Setting
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class ScoreCohortJob:
    method: MethodInputs
    training: TrainingInputs
    shard: Shard
    cohort_size: Setting[int]
    top_k: Setting[int | None]
    is_per_video: Setting[bool]
    is_symmetric: Setting[bool]

    def run(self, manifest: JobManifest) -> None:
        records = iter_cohort_stats_records(
            self.method,
            self.training,
            self.shard,
            cohort_size=self.cohort_size,
            top_k=self.top_k,
            is_per_video=self.is_per_video,
            is_symmetric=self.is_symmetric,
        )
        write_records(manifest.output_path, manifest.provenance, records)
