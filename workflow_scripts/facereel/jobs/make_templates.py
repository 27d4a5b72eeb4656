"""Run one step of a matcher on each video of one shard."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.method.inputs import MethodInputs
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class MakeTemplatesJob:
    method: MethodInputs

    def run(self, manifest: JobManifest) -> None:
        (step,) = self.method.function_specs["steps"]
        records = self.method.map_videos(
            lambda method, template, video_id: method.run_step(step, template, video_id)
        )
        write_records(manifest.output_path, manifest.provenance, records)
