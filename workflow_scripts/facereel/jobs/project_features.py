"""Apply each training group's fitted projection to one shard's features."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.method.inputs import MethodInputs
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class ProjectFeaturesJob:
    method: MethodInputs

    def run(self, manifest: JobManifest) -> None:
        records = self.method.map_videos(
            lambda method, template, _: method.project_template(template)
        )
        write_records(manifest.output_path, manifest.provenance, records)
