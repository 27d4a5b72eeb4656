"""Write the ranked list of subjects for each unlabelled video."""

from dataclasses import dataclass, field
from pathlib import Path

from facereel.faces.detection_stats import read_detection_stats
from facereel.jobs.manifest import JobManifest
from facereel.protocols.model import read_protocol_group
from facereel.protocols.unlabelled import describe_insufficient_non_mated_probes
from facereel.reporting.inputs import ReportInputs
from facereel.scores.store import ScoreStore


@dataclass(frozen=True, kw_only=True)
class CollectMatchesJob:
    report: ReportInputs
    false_positive_percent: float
    non_mated_count: int
    """The labelled videos that can serve as non-mated probes, to set the threshold."""
    non_mated_protocol: list[Path] = field(default_factory=list)
    non_mated_scores: list[Path] = field(default_factory=list)
    """Empty if there are too few non-mated probes for `false_positive_percent`."""

    def run(self, manifest: JobManifest) -> None:
        from facereel.scores.matches import (
            compute_acceptance_threshold,
            compute_non_mated_scores,
            iter_match_table_chunks,
        )
        from facereel.storage.spreadsheets import write_csv

        threshold, non_mated_count = None, self.non_mated_count
        if self.non_mated_scores:
            store = ScoreStore(read_protocol_group(self.non_mated_protocol), self.non_mated_scores)
            top_scores = compute_non_mated_scores(store)
            threshold = compute_acceptance_threshold(top_scores, self.false_positive_percent)
            non_mated_count = len(top_scores)
        (inputs,) = self.report.score_sets
        failure_by_probe: dict[str, str] = {}
        for path in inputs.detection_stats:
            # In a fusion, a probe fails if it does for any of the methods.
            for probe_id, stats in read_detection_stats(path).items():
                failure_by_probe[probe_id] = max(failure_by_probe.get(probe_id, ""), stats.failure)
        scores = ScoreStore(read_protocol_group(self.report.protocol), inputs.scores)
        no_threshold_cause = describe_insufficient_non_mated_probes(
            non_mated_count, self.false_positive_percent
        )
        write_csv(
            manifest.output_path,
            iter_match_table_chunks(scores, failure_by_probe, threshold, no_threshold_cause),
        )
