"""A fitted method and its videos' templates, loaded from a job's input files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from facereel.features.templates import Template, TemplateStore, format_fitted_record_id
from facereel.method.fitted import ALL_TRAINING_GROUPS, FittedMethod, MethodFunctionSpecs
from facereel.progress import iter_with_progress
from facereel.protocols.model import ProtocolGroup, build_index_by_id, read_protocol_group
from facereel.storage.key_fields import Setting
from facereel.storage.records import Arrays, RecordStore

# Starts the id of a record of many videos' vectors. No video id does, even an unlabelled one.
VECTOR_STACK_PREFIX = "//vectors/"
VALUES_PER_VECTOR_STACK = 4_000_000


@dataclass(frozen=True, kw_only=True)
class MethodInputs:
    function_specs: Setting[MethodFunctionSpecs]
    """Only those that the job calls, so that the others cannot change its key."""
    training_group_ids: list[str]
    protocol: list[Path] = field(default_factory=list)
    features: list[Path] = field(default_factory=list)
    projected: list[Path] = field(default_factory=list)
    templates: list[Path] = field(default_factory=list)
    projection: list[Path] = field(default_factory=list)
    model: list[Path] = field(default_factory=list)
    dictionary: list[Path] = field(default_factory=list)

    @cached_property
    def protocol_group(self) -> ProtocolGroup:
        return read_protocol_group(self.protocol)

    @cached_property
    def template_store(self) -> TemplateStore:
        """Projected features are stored with augmentations, so only plain ones are expanded."""
        if self.features:
            return self.open_feature_store([*self.features, *self.templates])
        return TemplateStore([*self.projected, *self.templates], None)

    def open_feature_store(self, paths: Iterable[Path]) -> TemplateStore:
        """Return the method's unprojected features in `paths`."""
        return TemplateStore(paths, self.function_specs.get("expand"))

    def load_fitted_method(self, training_group_id: str) -> FittedMethod:
        """Return the method as fitted for `training_group_id`, with the parts that all share."""
        stores = map(RecordStore, [self.projection, self.model, self.dictionary])
        arrays = (
            store.get_record(ALL_TRAINING_GROUPS, training_group_id) if store.ids else None
            for store in stores
        )
        return FittedMethod(self.function_specs, training_group_id, *arrays)

    def map_videos(
        self, compute_arrays: Callable[[FittedMethod, Template, str], Arrays]
    ) -> Iterator[tuple[str, Arrays]]:
        """Yield a record for each video that has a face, in each of the job's training groups.

        `compute_arrays` takes the fitted method, the video's template and its id. If the job calls
        the matcher's `vectors`, records of stacked vectors are yielded too.
        """
        store = self.template_store
        for group_id in self.training_group_ids:
            method, is_shared = self.load_fitted_method(group_id), group_id == ALL_TRAINING_GROUPS
            video_ids = store.ids if is_shared else self.protocol_group.get_evaluation_ids(group_id)
            video_ids = [
                video_id for video_id in video_ids if store.has_template(video_id, group_id)
            ]
            vectors: dict[str, Sequence[np.ndarray]] = {}
            for video_id in iter_with_progress(video_ids, "videos"):
                template = store.load_template(video_id, group_id)
                arrays = compute_arrays(method, template, video_id)
                yield video_id if is_shared else format_fitted_record_id(group_id, video_id), arrays
                if "vectors" not in self.function_specs:
                    continue
                vectors[video_id] = method.compute_vectors(template.with_arrays(arrays), video_id)
                if len(vectors) * vectors[video_id][0].size > VALUES_PER_VECTOR_STACK:
                    yield _stack_vectors(group_id, vectors)
                    vectors = {}
            if vectors:
                yield _stack_vectors(group_id, vectors)

    def iter_stacked_vectors(
        self, training_group_id: str
    ) -> Iterator[tuple[list[int], Sequence[np.ndarray]]]:
        """Yield each stack of `training_group_id`: its videos' indices in the protocol group, and
        their probe and gallery vectors, each of shape (video_count, dimension)."""
        index_by_id = build_index_by_id(self.protocol_group.subject_by_video)
        prefixes = tuple(
            format_fitted_record_id(group_id, VECTOR_STACK_PREFIX)
            for group_id in (training_group_id, ALL_TRAINING_GROUPS)
        )
        for record_id in self.template_store.ids:
            if record_id.startswith(prefixes):
                record = self.template_store.get_record(record_id)
                indices = [index_by_id[video_id] for video_id in record["videos"].tolist()]
                probe_vectors = record["probes"]
                yield indices, (probe_vectors, record.get("gallery", probe_vectors))


def _stack_vectors(
    training_group_id: str, vectors: Mapping[str, Sequence[np.ndarray]]
) -> tuple[str, Arrays]:
    """Reading a record for each video would take longer than scoring them all."""
    probe_vectors, gallery_vectors = map(np.array, zip(*vectors.values(), strict=True))
    arrays = {"videos": np.array(list(vectors)), "probes": probe_vectors}
    if not np.array_equal(probe_vectors, gallery_vectors):
        arrays["gallery"] = gallery_vectors
    return format_fitted_record_id(training_group_id, VECTOR_STACK_PREFIX + min(vectors)), arrays
