"""Render the demo's synthetic videos or its stills."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.storage.cache_files import write_cache_entry, write_checksum
from facereel.storage.key_fields import Setting


@dataclass(frozen=True, kw_only=True)
class RenderDemoJob:
    seed: Setting[int]
    subject_count: Setting[int]
    samples_per_subject: Setting[int]
    """Videos or stills."""
    frame_count: Setting[int | None] = None
    """Of each video. None renders stills."""

    def run(self, manifest: JobManifest) -> None:
        from facereel.demo.output_files import write_demo_stills, write_demo_videos

        with write_cache_entry(manifest.output_path, manifest.provenance) as directory:
            arguments = directory, self.seed, self.subject_count, self.samples_per_subject
            if self.frame_count is None:
                write_demo_stills(*arguments)
            else:
                write_demo_videos(*arguments, self.frame_count)
            write_checksum(directory, directory)
