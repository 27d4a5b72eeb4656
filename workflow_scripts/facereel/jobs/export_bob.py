"""Write a method's scores in bob's CSV format."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.reporting.inputs import ReportInputs


@dataclass(frozen=True, kw_only=True)
class ExportBobJob:
    report: ReportInputs

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.results import EvaluationResults
        from facereel.scores.exports import convert_to_bob_table, iter_score_table_chunks
        from facereel.storage.spreadsheets import write_csv

        results = EvaluationResults(self.report)
        chunks = iter_score_table_chunks(results.method_results[0].scores, results.protocol_names)
        subject_by_video = results.protocol_group.subject_by_video
        write_csv(
            manifest.output_path,
            (convert_to_bob_table(chunk, subject_by_video) for chunk in chunks),
        )
