"""A method's config entry, resolved to the functions that its jobs call."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from facereel.config.component_functions import (
    ComponentFunction,
    check_component_defaults,
    resolve_component_functions,
)
from facereel.config.component_modules import ENTRY_POINTS_BY_KIND, get_step_names
from facereel.config.schema import TRAINING_KEYWORDS, ComponentConfig, Config, MethodConfig
from facereel.config.validation import format_suggestion
from facereel.errors import InputError
from facereel.features.extraction import get_batch_settings
from facereel.method.components import bind_function
from facereel.method.fitted import MethodFunctionSpecs

# In videos. Fusion only needs the mean and standard deviation of the scores within the cohort.
FUSION_COHORT_SIZE = 64


@dataclass(frozen=True, eq=False)
class MethodSpec:
    """A resolved, unfitted method that has a matcher."""

    cropper: ComponentFunction | None
    """None if the features are read from files."""
    feature_functions: dict[str, ComponentFunction]
    """The functions of the feature module, by name."""
    max_frames: int | None
    max_stills: int | None
    merge_stills: bool
    fit_projection_function: ComponentFunction | None
    project_function: ComponentFunction | None
    fit_matcher_function: ComponentFunction | None
    training_sources: list[str]
    steps: list[ComponentFunction]
    """The matcher's `STEPS`, in order."""
    score_function: ComponentFunction
    """The matcher's `score`, or its `vectors`."""
    rank_function: ComponentFunction | None
    subject_score_reduction: str
    remark: str

    @property
    def extract_function(self) -> ComponentFunction:
        """The feature module's entry point: `extract`, `extract_batch` or `read`."""
        return self._select_feature_functions(*ENTRY_POINTS_BY_KIND["features"])[0]

    @property
    def setup_functions(self) -> list[ComponentFunction]:
        """The hooks that run once per job, before `extract_function`."""
        return self._select_feature_functions("load_network", "face_size")

    @property
    def value_regions_function(self) -> ComponentFunction | None:
        """The feature module's `value_regions`, if the projection's `fit` takes `regions`."""
        fit = self.fit_projection_function
        takes_regions = fit is not None and "regions" in fit.injected_parameters
        return self.feature_functions.get("value_regions") if takes_regions else None

    @property
    def is_symmetric(self) -> bool:
        return getattr(self.score_function.module, "SYMMETRIC", False)

    @property
    def needs_stills(self) -> bool:
        """Whether the matcher uses the stills as a dictionary, as opposed to training data."""
        functions = filter(None, [*self.steps, self.score_function, self.rank_function])
        return any("stills" in function.injected_parameters for function in functions)

    @property
    def fit_functions(self) -> list[ComponentFunction]:
        return list(filter(None, [self.fit_projection_function, self.fit_matcher_function]))

    @property
    def uses_labels(self) -> bool:
        return any("people" in function.injected_parameters for function in self.fit_functions)

    def build_function_specs(
        self, seed: int, functions: list[ComponentFunction] | None = None
    ) -> MethodFunctionSpecs:
        """Return the specs for a job that calls only `functions`, or by default all of them.

        `seed` is included only if one of them takes `rng`.
        """
        function_by_key = {
            "fit_projection": self.fit_projection_function,
            "project": self.project_function,
            "fit": self.fit_matcher_function,
            self.score_function.name: self.score_function,
            "rank": self.rank_function,
            "value_regions": self.value_regions_function,
        }
        if functions is None:
            functions = [*filter(None, function_by_key.values()), *self.steps]
        specs: Any = {
            key: function.spec
            for key, function in function_by_key.items()
            if function and function in functions
        }
        specs["steps"] = [step.spec for step in self.steps if step in functions]
        if expand := self.feature_functions.get("expand"):
            specs["expand"] = expand.spec
        if any("rng" in function.injected_parameters for function in functions):
            specs["seed"] = seed
        return specs

    def _select_feature_functions(self, *names: str) -> list[ComponentFunction]:
        return [self.feature_functions[name] for name in names if name in self.feature_functions]


class CohortSpec(NamedTuple):
    training_sources: list[str]
    size: int
    top_k: int | None
    is_per_video: bool
    """Whether each video has its own statistics, or all use those of the scores in the cohort."""


class FusionInput(NamedTuple):
    """A weighted input to fusion or normalisation. Without a cohort, it is a plain method."""

    method: MethodSpec
    weight: float = 1
    cohort: CohortSpec | None = None


def _get_method_config(config: Config, method_name: str) -> MethodConfig:
    if method_name not in config.methods:
        suggestion = format_suggestion(method_name, list(config.methods))
        raise InputError(f"There is no method {method_name}. {suggestion}")
    return config.methods[method_name]


def resolve_method(config: Config, method_name: str) -> MethodSpec:
    """Resolve the method `method_name` of `config`, which must not use `fuse` or `normalise`."""
    entry = _get_method_config(config, method_name)
    config_key = f"methods.{method_name}"
    if entry.features is None or entry.matcher is None:
        raise InputError(
            f"{method_name} is made of other methods' scores. Name a method that has a matcher."
        )

    def resolve(kind: str, component: ComponentConfig, key: str) -> dict[str, ComponentFunction]:
        return resolve_component_functions(config, kind, component, f"{config_key}.{key}")

    features = resolve("features", entry.features, "features")
    matcher = resolve("matchers", entry.matcher, "matcher")
    if "extract_batch" in features:
        # Raises for invalid batch settings before any job starts.
        get_batch_settings(features["extract_batch"].spec["module"])
    cropper = None
    if features.keys() & {"extract", "extract_batch"}:
        if entry.faces is None:
            raise InputError(
                f"Config key {config_key}.faces is missing. Add `faces: {{use: mesh}}`."
            )
        cropper = resolve("trackers", entry.faces, "faces")["find_faces"]
    projection = {}
    if entry.projection:
        projection = resolve("projections", entry.projection, "projection")
        if "fit" not in projection:
            raise InputError(f"Config key {config_key}.projection must define `fit`. Add it.")
    feature_remark = bind_function(features["remark"].spec)() if "remark" in features else ""
    score_function = matcher.get("score") or matcher["vectors"]
    return MethodSpec(
        cropper=cropper,
        feature_functions=features,
        max_frames=entry.max_frames,
        max_stills=entry.max_stills,
        merge_stills=entry.merge_stills,
        fit_projection_function=projection.get("fit"),
        project_function=projection.get("project"),
        fit_matcher_function=matcher.get("fit"),
        training_sources=entry.training or ["other_folds"],
        steps=[matcher[name] for name in get_step_names(score_function.module)],
        score_function=score_function,
        rank_function=matcher.get("rank"),
        subject_score_reduction=entry.person_score,
        remark=", ".join(filter(None, [feature_remark, entry.remark])),
    )


def resolve_fusion_inputs(
    config: Config, method_name: str, training_sources: list[str] | None = None
) -> list[FusionInput]:
    """Return the inputs of `method_name` in `config`: one, unless it is a fusion.

    A cohort comes from the first that is set of this method's `training`, the enclosing fusion's
    `training_sources`, and the input method's `training`.
    """
    entry = _get_method_config(config, method_name)
    training_sources = entry.training or training_sources
    if entry.normalise:
        method = resolve_method(config, entry.normalise)
        sources = training_sources or method.training_sources
        cohort = CohortSpec(sources, entry.cohort, entry.nearest, is_per_video=True)
        return [FusionInput(method, cohort=cohort)]
    if not entry.fuse:
        return [FusionInput(resolve_method(config, method_name))]
    fusion_inputs = []
    for input_name, weight in entry.fuse.items():
        if _get_method_config(config, input_name).fuse:
            raise InputError(
                f"Config key methods.{method_name}.fuse names {input_name}, a fusion. "
                "List its input methods instead."
            )
        (fusion_input,) = resolve_fusion_inputs(config, input_name, training_sources)
        sources = training_sources or fusion_input.method.training_sources
        default_cohort = CohortSpec(sources, FUSION_COHORT_SIZE, top_k=None, is_per_video=False)
        cohort = fusion_input.cohort or default_cohort
        fusion_inputs.append(FusionInput(fusion_input.method, weight, cohort))
    return fusion_inputs


def resolve_cropper(config: Config, cropper_name: str) -> ComponentFunction:
    """Return the cropper `cropper_name`, with its settings from `trackers` in `config`."""
    component = ComponentConfig(use=cropper_name)
    config_key = f"trackers.{cropper_name}"
    return resolve_component_functions(config, "trackers", component, config_key)["find_faces"]


def resolve_tracking_settings(
    config: Config,
) -> tuple[dict[str, Any], dict[str, ComponentFunction]]:
    """Return the keyword arguments of `TrackingPipeline`, and any custom detector's functions."""
    functions = {}
    if detector := config.people.detector:
        functions = resolve_component_functions(config, "detectors", detector, "people.detector")
    specs = {name: function.spec for name, function in functions.items() if name != "job_resources"}
    return {"min_face": config.people.min_face, "detector": specs}, functions


def get_outside_data_flag(config: Config, methods: list[MethodSpec]) -> bool | None:
    """Return whether a component of `methods` uses external data, or None if that is unknown.

    A plug-in may load any network, so it is unknown unless the plug-in declares `OUTSIDE_DATA`.
    That includes a custom detector in `config`.
    """
    functions: list[ComponentFunction | None] = []
    for method in methods:
        functions += [method.cropper, method.extract_function]
        functions += [method.project_function, method.score_function]
    if any(method.cropper for method in methods):
        _, detector_functions = resolve_tracking_settings(config)
        functions += detector_functions.values()
    flags = [
        getattr(function.module, "OUTSIDE_DATA", False if function.is_built_in else None)
        for function in functions
        if function
    ]
    if any(flags):
        return True
    return None if None in flags else False


def check_methods(config: Config) -> None:
    """Raise for an unknown key or an invalid value in any method of `config`, even if unused."""
    check_component_defaults(config)
    resolve_tracking_settings(config)
    valid_sources = [*TRAINING_KEYWORDS, *config.datasets]
    for method_name, entry in config.methods.items():
        resolve_fusion_inputs(config, method_name)
        for source_name in sorted(entry.training or ()):
            if source_name not in valid_sources:
                raise InputError(
                    f"Config key methods.{method_name}.training names {source_name}, which is not "
                    f"a dataset. {format_suggestion(source_name, valid_sources)}"
                )
