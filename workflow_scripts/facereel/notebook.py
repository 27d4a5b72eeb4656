"""Run a method on individual videos, in memory, from a notebook or a script."""

import shutil
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from facereel.cache.plugin_dependencies import hash_running_modules
from facereel.cache.referenced_files import ReferencedFileHasher
from facereel.config.defaults import load_default_config
from facereel.config.methods import resolve_method, resolve_tracking_settings
from facereel.config.schema import load_config
from facereel.datasets.content_hashing import verify_video_unchanged
from facereel.datasets.lfw import LFW_URL
from facereel.datasets.model import Video
from facereel.errors import InputError
from facereel.faces.cropping import crop_tracked_faces
from facereel.features.extraction import FeatureExtractor, build_precomputed_record
from facereel.features.templates import Template, bind_expand
from facereel.graph.feature_stages import build_fetch_stages
from facereel.graph.stage_graph import FACE_NETWORKS_PATH, StageGraph
from facereel.jobs.fetch_model import FetchModelJob
from facereel.jobs.runner import execute_job
from facereel.media.in_memory_videos import FrameCachingVideo, InMemoryVideo
from facereel.method.components import bind_function
from facereel.method.description import (
    LOADED_METHOD_NAME,
    build_config_overlay,
    describe_method,
    list_plugins,
)
from facereel.method.fitted import ALL_TRAINING_GROUPS, FittedMethod
from facereel.method.model_files import INVALID_MODEL_HINT, read_model_file
from facereel.method.plugin_errors import add_method_names_to_errors
from facereel.method.serialization import (
    FITTED_ARRAY_GROUPS,
    NETWORK_FILES_GROUP,
    describe_face_data,
    get_fitted_arrays,
    save_model,
)
from facereel.method.training_set import TrainingSet
from facereel.pretrained.face_networks import fetch_face_networks
from facereel.storage.cache_files import verify_checksum
from facereel.storage.records import Arrays, concatenate_record_chunks
from facereel.tracking.pipeline import TrackingPipeline

FilePath = str | Path
VideoInput = FilePath | np.ndarray | Sequence[np.ndarray]
ChannelOrder = Literal["bgr", "rgb"]


class Recogniser:
    """Computes the same scores as the workflow. Call `fit` first if it needs stills or training."""

    def __init__(self, method: str, **config: Any) -> None:
        """Use the method named `method`. `config` is merged into the defaults, like an overlay."""
        self._config_values = load_default_config(**config)
        self._config = load_config(self._config_values)
        self._results_directory = Path(self._config.pathvars.get("results", "results"))
        # These differ in a loaded model, which keeps the name that it was saved under.
        self.name = self._config_method_name = method
        self.method = resolve_method(self._config, method)
        # Hash the plug-ins as they are imported, since their files may change before `save`.
        resolve_tracking_settings(self._config)
        for plugin_name in list_plugins(self._config, method):
            hash_running_modules(plugin_name)
        self.fitted = FittedMethod(self.method.build_function_specs(self._config.seed))
        self.fitted_on: list[str] = []
        self._is_fitted = not (self.method.fit_functions or self.method.needs_stills)

    @classmethod
    def load(cls, path: FilePath, *, own_code: bool = False) -> Self:
        """Load the model that the workflow or `save` wrote to `path`, without config or downloads.

        A model whose method has plug-ins is loaded, and runs their code, only with `own_code`.
        """
        description, groups = read_model_file(path)
        try:
            overlay = build_config_overlay(description, path, own_code)
            name = description["name"]
            fitted_on = description["fitted_on"]
            network_files = groups[NETWORK_FILES_GROUP]
            try:
                self = cls(LOADED_METHOD_NAME, **overlay)
            except InputError as error:
                raise InputError(
                    f"{path} holds a method that cannot be run here. {error}"
                ) from None
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is an incomplete model ({error!r}). {INVALID_MODEL_HINT}"
            ) from None
        self.name = name
        fitted_arrays = map(groups.get, FITTED_ARRAY_GROUPS)
        self._set_fitted_method(
            FittedMethod(self.fitted.function_specs, ALL_TRAINING_GROUPS, *fitted_arrays), fitted_on
        )
        self._network_paths = {}
        for network_name in self._network_names:
            if network_name not in network_files:
                raise InputError(
                    f"{path} lacks the network file `{network_name}`. {INVALID_MODEL_HINT}"
                )
            self._network_paths[network_name] = self._get_temporary_path(network_name)
            network_files[network_name].tofile(self._network_paths[network_name])
        return self

    def save(self, path: FilePath) -> None:
        """Write everything that `load` needs to `path`. Check `face_data` before sharing it."""
        self._check_fitted()
        file_hasher = ReferencedFileHasher(self._results_directory)
        description = describe_method(self._config, self._config_method_name, file_hasher)
        description |= {"name": self.name, "fitted_on": self.fitted_on}
        save_model(path, description, self.fitted, self._network_paths)

    @property
    def face_data(self) -> str:
        """A notice of the face data that the model holds, or an empty string if it has none."""
        return describe_face_data(get_fitted_arrays(self.fitted))

    def fit(self, files: Mapping[str, Iterable[FilePath]]) -> Self:
        """Fit on `files`, each subject's videos or images. They are also the still dictionary.

        There is no leakage check: these subjects must not be among those that are compared.
        """
        subjects: list[str] = []
        loaders = {}
        for subject in sorted(files):
            for path in sorted(files[subject], key=str):
                loaders[f"{subject}/{len(subjects)}"] = cache(partial(self._extract_features, path))
                subjects.append(subject)
        training_set = TrainingSet("the argument `files`", list(loaders.values()), subjects)
        still_loaders = loaders if self.method.needs_stills else None
        fitted = FittedMethod(self.fitted.function_specs)
        with add_method_names_to_errors([self.name]):
            fitted.fit(
                training_set, still_loaders, self.method.max_stills, self.method.merge_stills
            )
        self._set_fitted_method(fitted, ["files in a notebook"])
        return self

    def template(self, footage: VideoInput, *, channels: ChannelOrder = "bgr") -> Template:
        """Return the template of `footage`, which can be passed to `compare` repeatedly.

        `footage` is the path of a video, a directory of frames, an image or stored features, or
        uint8 arrays of frames whose colour order is `channels`.
        """
        self._check_fitted()
        with add_method_names_to_errors([self.name]):
            features = self._extract_features(footage, channels)
            return self.fitted.build_template(features, _get_input_name(footage))

    def compare(
        self,
        first: VideoInput | Template,
        second: VideoInput | Template,
        *,
        channels: ChannelOrder = "bgr",
    ) -> float:
        """Return the similarity of `first` and `second`: templates, or arguments of `template`.

        Higher is more similar. As in the fold protocol, it is the mean of the two directions.
        `channels` is the colour order of arrays.
        """
        templates = [
            video if isinstance(video, Template) else self.template(video, channels=channels)
            for video in (first, second)
        ]
        with add_method_names_to_errors([self.name]):
            scores = [
                self.fitted.compute_frame_scores(probe, [reference], "passed to `compare`").max()
                for probe, reference in (templates, templates[::-1])
            ]
        return float(np.mean(scores))

    def _set_fitted_method(self, fitted: FittedMethod, fitted_on: list[str]) -> None:
        self.fitted = fitted
        self.fitted_on = fitted_on
        self._is_fitted = True

    def _check_fitted(self) -> None:
        if not self._is_fitted:
            raise InputError(
                f"{self.name} needs stills or training. Call `fit` first, on other subjects, such "
                f"as those of LFW, which is free at {LFW_URL}"
            )

    @property
    def _network_names(self) -> list[str]:
        """The network files that the method needs, by the names of their injected parameters."""
        names = ["networks"] if self.method.cropper else []
        if "fetch" in self.method.feature_functions:
            names.append("fetched")
        return names

    @cached_property
    def _network_paths(self) -> dict[str, Path]:
        """The file of each of `_network_names`, fetched into the workflow's cache if absent."""
        fetchers = {"networks": self._fetch_face_networks, "fetched": self._fetch_feature_model}
        return {name: fetchers[name]().resolve() for name in self._network_names}

    @cached_property
    def _temporary_directory(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="facereel-")

    def _get_temporary_path(self, network_name: str) -> Path:
        return Path(self._temporary_directory.name, f"{network_name}.zip")

    def _fetch_face_networks(self) -> Path:
        path = self._results_directory / FACE_NETWORKS_PATH
        if not path.exists():
            local_copy = self._config.models.face_mesh
            fetch_face_networks(path, Path(local_copy).expanduser() if local_copy else None)
        return path

    def _fetch_feature_model(self) -> Path:
        graph = StageGraph(self._config_values, self._results_directory)
        (stage,) = build_fetch_stages(graph, self.method)
        (manifest,) = stage.manifests.values()
        if not manifest.output_path.exists():
            execute_job(manifest, FetchModelJob)
        # A fetch of newer weights deletes the cached file, and `save` must still write these.
        cached_path = verify_checksum(manifest.output_path)
        return shutil.copyfile(cached_path, self._get_temporary_path("fetched"))

    @cached_property
    def _tracking_pipeline(self) -> TrackingPipeline:
        settings, _ = resolve_tracking_settings(self._config)
        return TrackingPipeline(self._network_paths["networks"], **settings)

    @cached_property
    def _feature_extractor(self) -> FeatureExtractor:
        setup_specs = {function.name: function.spec for function in self.method.setup_functions}
        model_path = self._network_paths.get("fetched")
        return FeatureExtractor(self.method.extract_function.spec, setup_specs, model_path)

    def _crop_faces(self, video: Video) -> Arrays:
        assert self.method.cropper is not None
        max_frames = self.method.max_frames
        tracks = self._tracking_pipeline.track_video(video, max_frames=max_frames)
        if tracks["runner_up_area_ratio"]:
            message = (
                f"{video.id} shows several people with similar face areas. The largest is used."
            )
            warnings.warn(message, stacklevel=2)
        if unused_streams := str(tracks["unused_streams"]):
            warnings.warn(f"{video.id} has unused video streams: {unused_streams}.", stacklevel=2)
        injected_arguments = {"networks": self._network_paths["networks"]}
        cropper = bind_function(self.method.cropper.spec, injected_arguments)
        records = crop_tracked_faces(video, tracks, cropper, max_frames=max_frames)
        return concatenate_record_chunks(chunk for _, chunk in records)

    def _extract_features(self, footage: VideoInput, channels: ChannelOrder = "bgr") -> Template:
        name = _get_input_name(footage)
        max_frames = self.method.max_frames
        if self.method.cropper is None:
            if not isinstance(footage, str | Path):
                raise InputError(f"{self.name} reads its features from files. Pass a file's path.")
            read = bind_function(self.method.extract_function.spec, self._network_paths)
            features = read(Path(footage))
            failure = "" if features.any() else "it has no rows, or only zeros"
            chunks = [build_precomputed_record(features, max_frames)]
        else:
            if isinstance(footage, str | Path):
                with verify_video_unchanged(FrameCachingVideo(name, "", name), None) as video:
                    faces = self._crop_faces(video)
            else:
                faces = self._crop_faces(InMemoryVideo.from_frames(name, footage, channels))
            failure = str(faces["failure"])
            records = self._feature_extractor.extract_features([(name, faces)], max_frames)
            chunks = [chunk for _, chunk in records]
        if failure:
            raise InputError(f"{name} has no usable face: {failure}. Check it, or exclude it.")
        expand_spec = self.fitted.function_specs.get("expand")
        expand = bind_expand(expand_spec) if expand_spec else None
        return Template(concatenate_record_chunks(chunks), expand)


def _get_input_name(footage: VideoInput) -> str:
    return str(footage) if isinstance(footage, str | Path) else "The array of frames"
