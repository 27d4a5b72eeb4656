"""Normalise one method's scores by a cohort, or fuse those of several methods."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.protocols.model import read_protocol_group
from facereel.scores.fusion import iter_fused_score_records
from facereel.scores.store import ScoreStore
from facereel.storage.key_fields import Setting
from facereel.storage.records import write_records


@dataclass(frozen=True)
class FusedScoreInputs:
    weight: Setting[float]
    scores: list[Path]
    cohort_stats: list[Path]


@dataclass(frozen=True, kw_only=True)
class FuseScoresJob:
    protocol: list[Path]
    inputs: list[FusedScoreInputs]
    training_group_ids: list[str]
    is_symmetric: Setting[bool]

    def run(self, manifest: JobManifest) -> None:
        group = read_protocol_group(self.protocol)
        inputs = [
            (item.weight, ScoreStore(group, item.scores), item.cohort_stats) for item in self.inputs
        ]
        records = iter_fused_score_records(
            group, inputs, self.training_group_ids, self.is_symmetric
        )
        write_records(manifest.output_path, manifest.provenance, records)
