"""Gather the stills' features into a dictionary: one for each fitted projection, if any."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from facereel.jobs.manifest import JobManifest
from facereel.method.inputs import MethodInputs
from facereel.method.training_inputs import select_included_videos
from facereel.storage.key_fields import Setting
from facereel.storage.records import write_records


@dataclass(frozen=True, kw_only=True)
class BuildDictionaryJob:
    method: MethodInputs
    still_features: list[Path]
    excluded_subjects: list[str]
    max_stills: Setting[int | None]
    merge_stills: Setting[bool]

    def run(self, manifest: JobManifest) -> None:
        store = self.method.open_feature_store(self.still_features)
        loaders = {
            still_id: partial(store.load_template, still_id)
            for still_id in select_included_videos(store, self.excluded_subjects)
        }
        records = (
            (
                group_id,
                self.method.load_fitted_method(group_id).build_dictionary(
                    loaders, self.max_stills, self.merge_stills
                ),
            )
            for group_id in self.method.training_group_ids
        )
        write_records(manifest.output_path, manifest.provenance, records)
