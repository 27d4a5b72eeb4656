"""Save a fitted method, its settings and its networks in one file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facereel.jobs.manifest import JobManifest
from facereel.method.inputs import MethodInputs
from facereel.method.serialization import save_model
from facereel.pretrained.face_networks import verify_face_networks
from facereel.storage.cache_files import verify_checksum


@dataclass(frozen=True, kw_only=True)
class SaveModelJob:
    method: MethodInputs
    description: dict[str, Any]
    fetched_model: Path | None
    face_networks: Path | None
    leakage_checks: list[Path]

    def run(self, manifest: JobManifest) -> None:
        network_paths = {}
        if self.fetched_model:
            network_paths["fetched"] = verify_checksum(self.fetched_model)
        if self.face_networks:
            network_paths["networks"] = verify_face_networks(self.face_networks)
        (group_id,) = self.method.training_group_ids
        fitted_method = self.method.load_fitted_method(group_id)
        save_model(manifest.output_path, self.description, fitted_method, network_paths)
