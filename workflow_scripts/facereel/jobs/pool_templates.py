"""Pool the features of one shard's templates. A single video is left as it is."""

from dataclasses import dataclass
from pathlib import Path

from facereel.datasets.shards import Shard
from facereel.features.pooling import pool_template_features
from facereel.jobs.manifest import JobManifest
from facereel.progress import iter_with_progress
from facereel.protocols.model import read_protocol_group
from facereel.storage.records import RecordStore, write_records


@dataclass(frozen=True, kw_only=True)
class PoolTemplatesJob:
    shard: Shard
    protocol: list[Path]
    features: list[Path]

    def run(self, manifest: JobManifest) -> None:
        group, features = read_protocol_group(self.protocol), RecordStore(self.features)
        used_ids = {*group.get_evaluation_ids(), *group.get_training_ids()}
        shard_ids = sorted(filter(self.shard.contains_video, used_ids))
        records = (
            (template_id, arrays)
            for template_id in iter_with_progress(shard_ids, "templates")
            if (
                arrays := pool_template_features(
                    features, group.videos_by_template.get(template_id, [[template_id]])
                )
            )
        )
        write_records(manifest.output_path, manifest.provenance, records)
