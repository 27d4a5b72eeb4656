"""Write the versions, settings and data digests behind a dataset's verification results."""

from dataclasses import dataclass

from facereel.cache.code_digest import get_library_versions
from facereel.jobs.manifest import JobManifest
from facereel.reporting.inputs import ReportInputs
from facereel.storage.atomic import write_text


@dataclass(frozen=True, kw_only=True)
class ProvenanceJob:
    report: ReportInputs

    def run(self, manifest: JobManifest) -> None:
        from facereel.reporting.provenance import render_provenance_page
        from facereel.reporting.results import EvaluationResults

        metadata = [result.metadata for result in EvaluationResults(self.report).method_results]
        write_text(manifest.output_path, render_provenance_page(metadata, get_library_versions()))
