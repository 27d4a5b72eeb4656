"""A fitted method: its functions with their settings, and its learned arrays.

A job calls one of its functions and caches the result. A notebook calls all of them in memory.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypedDict

import numpy as np

from facereel.errors import InputError
from facereel.features.templates import Template
from facereel.hashing import create_seeded_rng
from facereel.matchers.voting import count_votes
from facereel.method.components import (
    STILL_DICTIONARY_MODULE,
    FunctionSpec,
    bind_function,
    has_parameter,
    load_function,
    load_module,
)
from facereel.method.plugin_errors import PluginError, convert_to_array, describe_value
from facereel.method.training_set import TemplateLoader, TrainingSet
from facereel.storage.records import Arrays

# The training group id of a fit that uses no split's data, and so is shared by all splits.
ALL_TRAINING_GROUPS = "all"
# The score of a failed comparison in score files. A matcher's scores must be greater.
FAILED_COMPARISON_SCORE = -1e30


class MethodFunctionSpecs(TypedDict, total=False):
    """A job receives only the specs that it calls, so that the others cannot change its key."""

    seed: int
    expand: FunctionSpec
    value_regions: FunctionSpec
    fit_projection: FunctionSpec
    project: FunctionSpec
    fit: FunctionSpec
    steps: list[FunctionSpec]
    score: FunctionSpec
    vectors: FunctionSpec
    rank: FunctionSpec


@dataclass
class FittedMethod:
    """Video ids are used only in messages, and no component is given a subject's name."""

    function_specs: MethodFunctionSpecs
    training_group_id: str = ALL_TRAINING_GROUPS
    projection: Arrays | None = None
    model: Arrays | None = None
    """The matcher's learned arrays."""
    dictionary: Arrays | None = None
    _vector_length: int = field(default=0, init=False)

    def fit(
        self,
        training_set: TrainingSet,
        still_loaders: Mapping[str, TemplateLoader] | None,
        max_stills: int | None,
        merge_stills: bool,
    ) -> None:
        """Fit any projection and then any matcher on `training_set`, as the workflow's stages do.

        Unless `still_loaders` is None, also call `build_dictionary` with the other arguments.
        """
        if "fit_projection" in self.function_specs:
            self.fit_projection(training_set)
        if "fit" in self.function_specs:
            self.fit_matcher(training_set)
        if still_loaders is not None:
            self.build_dictionary(still_loaders, max_stills, merge_stills)

    def fit_projection(self, training_set: TrainingSet) -> Arrays:
        """Fit the projection on `training_set`, and store and return its arrays."""
        self.projection = self._run_fit_hook(self.function_specs["fit_projection"], training_set)
        return self.projection

    def fit_matcher(self, training_set: TrainingSet) -> Arrays:
        """Fit the matcher on the projected `training_set`, and store and return its arrays.

        A `fit` that takes `project` applies the projection itself, which is faster in batches.
        """
        spec = self.function_specs["fit"]
        if not has_parameter(load_function(spec), "project"):
            training_set = training_set.map_templates(self.project_template)
        project = self._project_features if "project" in self.function_specs else np.asarray
        self.model = self._run_fit_hook(spec, training_set, project=project)
        return self.model

    def build_dictionary(
        self,
        still_loaders: Mapping[str, TemplateLoader],
        max_stills: int | None,
        merge_stills: bool,
    ) -> Arrays:
        """Build, store and return the projected dictionary of `still_loaders`, given by video id.

        `max_stills` and `merge_stills` are the method's config keys of those names.
        """
        project = self._project_features if "project" in self.function_specs else None
        build = load_module(STILL_DICTIONARY_MODULE).build_dictionary
        self.dictionary = dictionary = build(still_loaders, max_stills, merge_stills, project)
        return dictionary

    def project_template(self, video: Template) -> Template:
        """Return `video` with projected features, or unchanged if there is no projection."""
        if "project" not in self.function_specs:
            return video
        features = self._project_features(video["features"])
        return Template({"features": features, "frames": video["frames"]})

    def run_step(self, spec: FunctionSpec, video: Template, video_id: str) -> Arrays:
        """Return the arrays that the matcher's step `spec` adds to `video`, named `video_id`."""
        return _validate_arrays(spec, video_id, self._bind_matcher_function(spec)(video))

    def build_template(self, video: Template, video_id: str) -> Template:
        """Apply the projection and all of the matcher's steps to `video`, named `video_id`."""
        template = self.project_template(video)
        for spec in self.function_specs.get("steps", ()):
            template = template.with_arrays(self.run_step(spec, template, video_id))
        return template

    def compute_vectors(self, video: Template, video_id: str) -> Sequence[np.ndarray]:
        """Return the probe vector and the gallery vector of `video`, named `video_id`.

        Each has shape (dimension,). A score is the dot product of one of each.
        """
        result = self._vectors_hook(video)
        is_sequence = isinstance(result, Sequence) or getattr(result, "ndim", 0) > 0
        vectors = tuple(map(convert_to_array, result)) if is_sequence else ()
        length = self._vector_length or (vectors[0].size if vectors else 0)
        are_valid = all(vector.shape == (length,) and _is_finite(vector) for vector in vectors)
        if not (len(vectors) == 2 and length and are_valid):
            hint = f" Earlier vectors had {length} values." if self._vector_length else ""
            raise PluginError(
                "`vectors` must return two vectors of one length, all finite, for every video, but "
                f"for {video_id} it returned {describe_value(result)}.{hint}",
                load_function(self.function_specs["vectors"]),
            )
        self._vector_length = length
        return vectors

    def compute_frame_scores(
        self, probe: Template, gallery: list[Template], probe_id: str
    ) -> np.ndarray:
        """Return the similarities of `probe`, named `probe_id`, to the videos of `gallery`.

        The shape is (row_count, gallery_count), with one row, or one per frame or partition of the
        probe. A gallery video's score is the maximum of its column.
        """
        if "vectors" in self.function_specs:
            spec = self.function_specs["vectors"]
            probe_vector = self.compute_vectors(probe, probe_id)[0]
            scores = [probe_vector @ self.compute_vectors(video, probe_id)[1] for video in gallery]
        else:
            spec = self.function_specs["score"]
            scores = self._bind_matcher_function(spec)(probe, gallery)
        return validate_scores(scores, len(gallery), probe_id, spec)

    def compute_ranking_scores(
        self,
        probe: Template,
        gallery: list[Template],
        gallery_subjects: np.ndarray,
        frame_scores: np.ndarray,
        probe_id: str,
    ) -> np.ndarray:
        """Return values of shape (gallery_count,) that rank `gallery` for `probe`, highest first.

        They come from the matcher's `rank`, which is given `gallery_subjects` as indices, or else
        from the votes of the rows of `frame_scores`. `probe_id` is for messages.
        """
        if (spec := self.function_specs.get("rank")) is None:
            return count_votes(frame_scores)
        subject_indices = np.unique(gallery_subjects, return_inverse=True)[1]
        rank = self._bind_matcher_function(spec)
        scores = rank(probe, gallery, people=subject_indices, scores=frame_scores.max(axis=0))
        return validate_scores(scores, len(gallery), probe_id, spec, max_rows=1)[0]

    def _run_fit_hook(
        self, spec: FunctionSpec, training_set: TrainingSet, **injected_arguments: object
    ) -> Arrays:
        rng = create_seeded_rng(self.function_specs.get("seed", 0), "fit", self.training_group_id)
        subject_indices = training_set.subject_indices
        fit = bind_function(spec, {"people": subject_indices, "rng": rng, **injected_arguments})
        if "people" in fit.keywords and np.bincount(subject_indices).max() < 2:
            raise InputError(
                f"No subject in {training_set.name} has two images or videos with a usable face, "
                f"and {spec['module']} learns from labels. Add more of each subject."
            )
        if has_parameter(fit.func, "regions"):
            fit = partial(fit, regions=self._compute_region_indices(training_set[0]))
        return _validate_arrays(spec, training_set.name, fit(training_set))

    def _compute_region_indices(self, video: Template) -> np.ndarray | None:
        """Return the face region of each feature dimension, or None without `value_regions`."""
        if (spec := self.function_specs.get("value_regions")) is None:
            return None
        regions = convert_to_array(bind_function(spec)())
        dimension = video["features"].shape[1]
        if regions.shape != (dimension,):
            raise PluginError(
                f"`value_regions` of {spec['module']} gave an array of shape {regions.shape}. It "
                f"must return one number for each of a face's {dimension} values.",
                load_function(spec),
            )
        return np.unique(regions, return_inverse=True)[1]

    @cached_property
    def _project_features(self) -> Callable[[np.ndarray], np.ndarray]:
        """The `project` hook, bound to its model, with its result validated."""
        model = Template(self.projection or {})
        project = bind_function(self.function_specs["project"], {"model": model})

        def project_rows(rows: np.ndarray) -> np.ndarray:
            result = project(rows)
            projected = convert_to_array(result)
            is_valid_shape = projected.shape[:-1] == np.shape(rows)[:-1] and all(
                projected.shape[1:]
            )
            if not (is_valid_shape and _is_finite(projected)):
                raise PluginError(
                    f"`project` returned {describe_value(result)} for features of shape "
                    f"{np.shape(rows)}. It must return finite numbers of shape "
                    f"({len(rows)}, dimension).",
                    project.func,
                )
            return projected

        return project_rows

    @cached_property
    def _vectors_hook(self) -> Callable[[Template], Any]:
        return self._bind_matcher_function(self.function_specs["vectors"])

    @cached_property
    def _matcher_arguments(self) -> dict[str, object]:
        arguments: dict[str, object] = {"model": Template(self.model or self.projection or {})}
        if self.dictionary:
            dictionary_module = load_module(STILL_DICTIONARY_MODULE)
            arguments["stills"] = dictionary_module.StillDictionary(self.dictionary)
        return arguments

    def _bind_matcher_function(self, spec: FunctionSpec) -> partial[Any]:
        function = bind_function(spec, self._matcher_arguments)
        if not has_parameter(function.func, "rng"):
            return function
        # The seed omits the video id, since the subject's name in it must not affect a score.
        rng = create_seeded_rng(self.function_specs["seed"], spec["function"])
        return partial(function, rng=rng)


def _is_finite(array: np.ndarray) -> bool:
    return array.dtype.kind in "biuf" and bool(np.isfinite(array).all())


def validate_scores(
    raw_scores: Any,
    gallery_count: int,
    probe_id: str,
    spec: FunctionSpec | None = None,
    max_rows: float = np.inf,
) -> np.ndarray:
    """Return `raw_scores` as an array of shape (row_count, `gallery_count`).

    Raise PluginError, naming `probe_id` and the function `spec`, for an invalid score or shape, or
    more than `max_rows` rows.
    """
    scores = np.atleast_2d(convert_to_array(raw_scores))
    if (
        scores.shape[1:] != (gallery_count,)
        or not 0 < len(scores) <= max_rows
        or not gallery_count
        or scores.dtype.kind not in "fiu"
    ):
        returned = describe_value(raw_scores)
    elif not (scores.min() > FAILED_COMPARISON_SCORE and scores.max() < np.inf):
        returned = f"NaN, infinity or a value under {FAILED_COMPARISON_SCORE}"
    else:
        return scores
    raise PluginError(
        f"For the probe {probe_id}, the matcher returned {returned}. "
        f"It must return one finite number for each of the {gallery_count} gallery videos.",
        load_function(spec) if spec else None,
    )


def _validate_arrays(spec: FunctionSpec, input_name: str, arrays: Any) -> Arrays:
    if not isinstance(arrays, Mapping) or not all(
        isinstance(key, str) and convert_to_array(value).dtype.kind in "biufU"
        for key, value in arrays.items()
    ):
        raise PluginError(
            f"`{spec['function']}` of {spec['module']} must return a dict from names to arrays of "
            f"numbers or text, but for {input_name} it returned {describe_value(arrays):.400}.",
            load_function(spec),
        )
    return arrays
