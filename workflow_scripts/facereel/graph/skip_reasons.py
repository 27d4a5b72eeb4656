"""Why a method cannot run on a dataset, decided before any job starts."""

import importlib.util
from collections.abc import Iterator

import numpy as np

from facereel.config.methods import MethodSpec
from facereel.datasets.lfw import LFW_URL
from facereel.datasets.source import DataSource
from facereel.errors import InputError, SkipReason
from facereel.graph.evaluation import Evaluation
from facereel.graph.feature_stages import build_fetch_stages
from facereel.graph.protocol_plans import ProtocolPlan
from facereel.graph.score_sets import iter_external_sources
from facereel.graph.stage import list_paths
from facereel.graph.stage_graph import StageGraph
from facereel.method.components import bind_function
from facereel.numerics.sampling import creates_mostly_singletons

STILLS_HINT = (
    "Set stills.root to LFW, Multi-PIE or any directory of photographs of other subjects. LFW is "
    f"free: download lfw.tgz from {LFW_URL} and unpack it."
)
PRECOMPUTED_FEATURES_HINT = (
    "Name a dataset of other subjects, with such features, in stills.dataset or in `training`."
)


def check_features_available(source: DataSource, method: MethodSpec) -> SkipReason | None:
    """Return the reason why `method` cannot get its features from `source`, or None."""
    if not source.dataset.videos or (method.cropper and source.has_images):
        return None
    if method.cropper:
        return SkipReason(
            f"{source.name} has embeddings and no images.",
            "Use a method such as {features: {use: stored}, matcher: {use: mean_cosine}}.",
        )
    if source.has_stills:
        return SkipReason(
            "the stills lack the features that come with the videos.", PRECOMPUTED_FEATURES_HINT
        )
    try:
        bind_function(method.feature_functions["source_file"].spec)(source.dataset.videos[0])
    except InputError as error:
        return SkipReason(f"{source.name} has no such features.", str(error))
    return None


def _check_external_source(
    protocols: ProtocolPlan, source: DataSource, method: MethodSpec
) -> SkipReason | None:
    dataset, subjects = protocols.dataset, set(source.dataset.subject_by_video.values())
    hint = STILLS_HINT if method.cropper else PRECOMPUTED_FEATURES_HINT
    if not subjects:
        return SkipReason(
            f"there are no stills, and {dataset.name} has no unpaired subjects to use instead.",
            hint,
        )
    if not dataset.get_included_subjects(source):
        title = dataset.get_source_title(source)
        return SkipReason(f"every subject of {title} is tested or excluded.", hint)
    if dataset.is_fallback_dictionary(source) and not protocols.is_for_matching:
        group = protocols.group
        if not subjects.isdisjoint(map(group.subject_by_video.get, group.get_evaluation_ids())):
            return SkipReason(
                f"{protocols.name} tests the subjects who would be used in place of stills.", hint
            )
    is_training_set = source in Evaluation(protocols, method).training.sources
    if source.has_stills and method.uses_labels and is_training_set:
        full_counts, sample_counts = (
            np.array([len(video.stills or ()) for video in listing.videos])
            for listing in (source.full_dataset, source.dataset)
        )
        if creates_mostly_singletons(full_counts, sample_counts):
            min_limit = np.minimum(full_counts, 2).sum()
            return SkipReason(
                "it learns from labels, and stills.limit leaves most subjects one still.",
                f"Raise the limit to at least {min_limit:,}, or set it to null.",
            )
    return check_features_available(source, method)


def _check_packages_installed(method: MethodSpec, uses_conda: bool) -> SkipReason | None:
    module = method.extract_function.module
    if uses_conda and hasattr(module, "ENVIRONMENT"):
        return None
    for package in getattr(module, "REQUIRES", ()):
        if importlib.util.find_spec(package) is None:
            requirement = f"our `{module.EXTRA}` extra" if hasattr(module, "EXTRA") else "it"
            return SkipReason(f"{package} is not installed.", f"Install {requirement}.")
    return None


def _check_network_available(graph: StageGraph, method: MethodSpec) -> SkipReason | None:
    hook = method.feature_functions.get("why_unavailable")
    if hook is None or all(path.exists() for path in list_paths(build_fetch_stages(graph, method))):
        return None
    return bind_function(hook.spec)()


def _iter_checks(
    graph: StageGraph, protocols: ProtocolPlan, method_name: str
) -> Iterator[SkipReason | None]:
    """The cheap checks come first, and the one that may use the network last."""
    fusion_inputs = graph.get_fusion_inputs(method_name)
    methods = [item.method for item in fusion_inputs]
    yield from (check_features_available(protocols.dataset.videos, method) for method in methods)
    yield from (_check_packages_installed(method, graph.uses_conda) for method in methods)
    for source, method in iter_external_sources(protocols, fusion_inputs):
        yield _check_external_source(protocols, source, method)
    yield from (_check_network_available(graph, method) for method in methods)


def get_method_skip_reason(
    graph: StageGraph, protocols: ProtocolPlan, method_name: str
) -> SkipReason | None:
    """Return the first reason why the method `method_name` cannot run on `protocols`, or None."""
    return next(filter(None, _iter_checks(graph, protocols, method_name)), None)
