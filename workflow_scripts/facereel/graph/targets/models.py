"""The target of a saved model, and the job that fetches the built-in face networks."""

from collections import defaultdict
from pathlib import Path

from facereel.cache.inventory import hash_names
from facereel.config.methods import resolve_method
from facereel.errors import InputError, log_notice
from facereel.graph.evaluation import Evaluation
from facereel.graph.feature_stages import build_fetch_stages
from facereel.graph.fitting_stages import build_fitted_stages
from facereel.graph.protocol_plans import ProtocolPlan
from facereel.graph.protocol_stages import build_leakage_check_stages
from facereel.graph.stage import Stage, list_paths, list_with_ancestors
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.selection import find_protocol, get_skip_reason, require_runnable
from facereel.jobs.fetch_face_networks import FetchFaceNetworksJob
from facereel.jobs.manifest import JobManifest
from facereel.jobs.save_model import SaveModelJob
from facereel.method.description import describe_method
from facereel.method.fitted import ALL_TRAINING_GROUPS
from facereel.method.inputs import MethodInputs
from facereel.method.serialization import describe_face_data
from facereel.protocols.training_only import TRAINING_ONLY_PROTOCOL
from facereel.protocols.unlabelled import NON_MATED_PROTOCOL


def build_face_networks_manifest(graph: StageGraph) -> JobManifest:
    """Return the job that gets BlazeFace and Face Mesh. It has no key: they never change."""
    local_copy = graph.config.models.face_mesh and str(
        Path(graph.config.models.face_mesh).expanduser()
    )
    if local_copy and not Path(local_copy).is_file():
        raise InputError(
            f"{local_copy} does not exist. Correct models.face_mesh, or set it to null."
        )
    job = FetchFaceNetworksJob(local_copy=local_copy)
    return JobManifest(spec=job, output_paths=[graph.face_networks_path])


def _select_training_group(
    graph: StageGraph, dataset: str, protocol: str, split: str, method: str
) -> tuple[ProtocolPlan, str, str]:
    """Return the protocols, the training group's id, and a description of its training videos.

    With no protocol, this is the fit that matches probes, or failing that a fit on all videos.
    """
    if not protocol and not split:
        protocols = graph.get_protocols(dataset, NON_MATED_PROTOCOL)
        is_trained = resolve_method(graph.config, method).fit_functions
        if is_trained and get_skip_reason(graph, protocols, method):
            return graph.get_protocols(dataset, TRAINING_ONLY_PROTOCOL), "1", f"all of {dataset}"
        return protocols, ALL_TRAINING_GROUPS, ""
    protocols, (name,) = find_protocol(graph, dataset, protocol)
    splits = protocols.group.protocols[name].splits
    group_id_by_split = {each.name: each.training_group_id for each in splits}
    if split not in group_id_by_split:
        raise InputError(
            f"Request results/{dataset}/{name}/models/SPLIT/{method}.h5, where SPLIT is one of: "
            f"{', '.join(group_id_by_split)}."
        )
    return protocols, group_id_by_split[split], f"{protocols.name}/{split}'s training videos"


def _hash_training_subjects(evaluation: Evaluation, group_id: str) -> dict[str, list[str]]:
    """Return, by source name, the hashed subjects whom `evaluation` trains on or ranks."""
    dataset, group = evaluation.protocols.dataset, evaluation.protocols.group
    subjects: dict[str, set[str]] = defaultdict(set)
    if split_key := evaluation.training.split_key:
        video_ids = group.training_ids_by_group[group_id][split_key]
        subjects[dataset.name].update(group.subject_by_video[video_id] for video_id in video_ids)
    for source in evaluation.external_sources:
        subjects[(source.parent or source).name] |= dataset.get_included_subjects(source)
    return {name: sorted(hash_names(names)) for name, names in subjects.items()}


def build_saved_model(
    graph: StageGraph, dataset: str, protocol: str, split: str, method: str
) -> Stage:
    """Return the target of `method` as it is fitted for `split` of `protocol` on `dataset`."""
    spec, evaluated = resolve_method(graph.config, method), graph.get_dataset(dataset)
    protocols, group_id, split_title = _select_training_group(
        graph, dataset, protocol, split, method
    )
    require_runnable(graph, protocols, method)
    evaluation = Evaluation(protocols, spec)
    stages = build_fitted_stages(graph, evaluation)
    projection, model = stages.get("projection", []), stages.get("model", [])
    dictionary = stages.get("dictionary", [])
    fitted_on = [split_title] if evaluation.is_fitted_per_group else []
    fitted_on += map(evaluated.get_source_title, evaluation.training.sources)
    if notice := describe_face_data(stages):
        origin = f" is fitted on {' and '.join(fitted_on)}" if fitted_on else ""
        log_notice(f"{method}{origin}. {notice}")
    job = SaveModelJob(
        method=MethodInputs(
            function_specs={},
            training_group_ids=[group_id],
            projection=list_paths(projection),
            model=list_paths(model),
            dictionary=list_paths(dictionary),
        ),
        description=describe_method(graph.config, method, graph.file_hasher)
        | {"fitted_on": fitted_on},
        fetched_model=next(iter(list_paths(build_fetch_stages(graph, spec))), None),
        face_networks=graph.face_networks_path if spec.cropper else None,
        leakage_checks=list_paths(
            check
            for source in evaluation.external_sources
            for check in build_leakage_check_stages(graph, evaluated, source)
        ),
    )
    target = graph.add_target(
        job,
        face_data=[*projection, *model, *dictionary],
        subject_hashes=_hash_training_subjects(evaluation, group_id),
    )
    for stage in list_with_ancestors(target.dependencies):
        stage.method_names.add(method)
    return target
