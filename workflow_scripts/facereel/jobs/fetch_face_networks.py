"""Get BlazeFace and Face Mesh from their makers' package or from the user's copy."""

from dataclasses import dataclass
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.pretrained.face_networks import fetch_face_networks


@dataclass(frozen=True, kw_only=True)
class FetchFaceNetworksJob:
    local_copy: str | None

    def run(self, manifest: JobManifest) -> None:
        fetch_face_networks(
            manifest.output_path, Path(self.local_copy) if self.local_copy else None
        )
