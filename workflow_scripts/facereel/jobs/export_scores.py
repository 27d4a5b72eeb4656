"""Write a method's scores or predictions as CSV, and their metadata as JSON."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.reporting.inputs import ReportInputs


@dataclass(frozen=True, kw_only=True)
class ExportScoresJob:
    report: ReportInputs
    prediction_columns: list[str] | None
    """None exports the scores of the trials."""

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.results import EvaluationResults
        from facereel.scores.exports import (
            iter_prediction_table_chunks,
            iter_score_table_chunks,
            write_export,
        )

        results = EvaluationResults(self.report)
        metadata, scores, *_ = results.method_results[0]
        if self.prediction_columns is None:
            chunks = iter_score_table_chunks(scores, results.protocol_names)
        else:
            chunks = iter_prediction_table_chunks(
                scores, results.protocol_names, self.prediction_columns
            )
            group = results.protocol_group
            metadata["gallery_people"] = {
                name: len(set(group.subject_indices[split.gallery_indices]))
                for name, split in group.iter_splits()
            }
        table_path, metadata_path = manifest.output_paths
        write_export(table_path, metadata_path, chunks, metadata)
