"""Read a video's cached faces and features from a notebook or script. Nothing is computed."""

from pathlib import Path
from typing import Any

import numpy as np

from facereel.config.methods import resolve_method
from facereel.config.schema import format_suggestion
from facereel.datasets.model import normalize_nfc
from facereel.datasets.source import DataSource
from facereel.errors import InputError
from facereel.faces.face import Face
from facereel.faces.face_records import decode_faces
from facereel.features.templates import TemplateStore
from facereel.graph.feature_stages import build_face_stage, build_feature_stage
from facereel.graph.loader import ConfigPaths, load_stage_graph
from facereel.graph.stage import Stage
from facereel.storage.records import RecordStore

MAX_SUGGESTION_CANDIDATES = 20_000
MAX_SUGGESTION_LENGTH = 200


class Cache:
    def __init__(self, configfile: ConfigPaths = (), **config: Any) -> None:
        """Open the cache of a run with `configfile` (default: facereel.yaml) and `config` keys."""
        self._graph = load_stage_graph(configfile, **config)

    def faces(self, dataset: str, video: str, method: str) -> list[Face]:
        """Return the target identity's faces in `video` of `dataset`, as `method` crops them."""
        spec, video_id = resolve_method(self._graph.config, method), normalize_nfc(video)
        if spec.cropper is None:
            raise InputError(f"{method} reads its features from files, so it has no faces.")
        source = self._get_source(dataset, video_id)
        stage = build_face_stage(self._graph, source, spec.cropper, spec.max_frames)
        store = RecordStore([self._find_file(stage, dataset, video_id, method)])
        return list(decode_faces(store.get_record(video_id), spec.max_frames))

    def features(self, dataset: str, video: str, method: str) -> np.ndarray:
        """Return the features of `method` for `video` of `dataset`, before any projection.

        The shape is (face_count, dimension). A video with no face has no rows.
        """
        spec, video_id = resolve_method(self._graph.config, method), normalize_nfc(video)
        stage = build_feature_stage(self._graph, self._get_source(dataset, video_id), spec)
        path = self._find_file(stage, dataset, video_id, method)
        expand = spec.feature_functions.get("expand")
        store = TemplateStore([path], expand.spec if expand else None)
        return store.load_template(video_id)["features"] if video_id in store else np.empty((0, 0))

    def _get_source(self, dataset: str, video_id: str) -> DataSource:
        source = self._graph.get_dataset(dataset).videos
        if video_id not in source.dataset.subject_by_video:
            candidates = list(source.dataset.subject_by_video)[:MAX_SUGGESTION_CANDIDATES]
            suggestion = format_suggestion(video_id, candidates)[:MAX_SUGGESTION_LENGTH]
            raise InputError(f"{dataset} has no video {video_id}. {suggestion}")
        return source

    def _find_file(self, stage: Stage, dataset: str, video_id: str, method: str) -> Path:
        (shard,) = (shard for shard in stage.manifests if shard.contains_video(video_id))
        if not (path := stage.manifests[shard].output_path).exists():
            target = self._graph.results_directory / dataset / "scores" / f"{method}.csv"
            raise InputError(
                f"The cache has no {stage.name} of {video_id} for this config, code and data. "
                f"Make {target} first, with the same config."
            )
        return path
