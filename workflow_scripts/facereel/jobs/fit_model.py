"""Fit a projection or a matcher, for each training group of one shard."""

from dataclasses import dataclass

from facereel.jobs.manifest import JobManifest
from facereel.method.fitted import FittedMethod
from facereel.method.inputs import MethodInputs
from facereel.method.training_inputs import TrainingInputs
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class FitModelJob:
    method: MethodInputs
    training: TrainingInputs

    def run(self, manifest: JobManifest) -> None:
        fits_matcher = "fit" in self.method.function_specs
        fit = FittedMethod.fit_matcher if fits_matcher else FittedMethod.fit_projection
        records = (
            (
                group_id,
                fit(
                    self.method.load_fitted_method(group_id),
                    self.training.load(self.method, group_id),
                ),
            )
            for group_id in self.method.training_group_ids
        )
        write_records(manifest.output_path, manifest.provenance, records)
