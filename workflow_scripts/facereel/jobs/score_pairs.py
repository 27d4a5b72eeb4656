"""Score one shard of the trials of a protocol group."""

from dataclasses import dataclass

from facereel.datasets.shards import Shard
from facereel.jobs.manifest import JobManifest
from facereel.method.inputs import MethodInputs
from facereel.scores.scoring import score_training_groups
from facereel.storage.key_fields import Setting
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class ScorePairsJob:
    method: MethodInputs
    shard: Shard
    is_symmetric: Setting[bool]
    subject_score_reduction: Setting[str]

    def run(self, manifest: JobManifest) -> None:
        records = score_training_groups(
            self.method, self.shard, self.is_symmetric, self.subject_score_reduction
        )
        write_records(manifest.output_path, manifest.provenance, records)
