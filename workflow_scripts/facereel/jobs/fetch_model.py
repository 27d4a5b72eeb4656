"""Download or copy the pretrained network that a feature extractor needs."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.method.components import FunctionSpec, bind_function
from facereel.storage.cache_files import write_cache_entry, write_checksum
from facereel.storage.key_fields import Setting


@dataclass(frozen=True, kw_only=True)
class FetchModelJob:
    fetch: Setting[FunctionSpec]

    def run(self, manifest: JobManifest) -> None:
        with write_cache_entry(manifest.output_path, manifest.provenance) as temporary_path:
            bind_function(self.fetch)(temporary_path)
            write_checksum(temporary_path, manifest.output_path)
