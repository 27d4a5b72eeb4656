"""The report's images of faces, which show what a method does."""

from dataclasses import replace

from facereel.errors import InputError
from facereel.graph.evaluation import Evaluation
from facereel.graph.feature_stages import build_face_stage, build_non_target_face_stage
from facereel.graph.fitting_stages import build_fitted_stages
from facereel.graph.scoring_stages import build_template_stages
from facereel.graph.stage import Stage, list_paths
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.selection import get_main_protocols, select_probe_methods, select_rows
from facereel.jobs.draw_examples import DrawExamplesJob

# The matcher step whose arrays a view shows.
STEP_BY_VIEW = {"signatures": "signature", "partitions": "partitions"}


def select_example_methods(graph: StageGraph, dataset: str) -> dict[str, str]:
    """Return, for each view, the first verification method of `dataset` that can show it."""
    names, _ = select_rows(graph, get_main_protocols(graph, dataset), "verification")
    method_by_view: dict[str, str] = {}
    for name in reversed([name for name in names if name in graph.config.methods]):
        method, _, cohort = graph.get_fusion_inputs(name)[0]
        if method.cropper is None or cohort:
            continue
        step_names = [] if method.fit_functions else [step.name for step in method.steps]
        method_by_view |= {view: name for view, step in STEP_BY_VIEW.items() if step in step_names}
        method_by_view["pairs"] = name
    if method_by_view:
        # A method with partitions has landmarks to show.
        method_by_view["contact_sheet"] = method_by_view.get("partitions", method_by_view["pairs"])
    return method_by_view


def select_match_example_method(graph: StageGraph, dataset: str) -> str | None:
    """Return the first method that matches the probes of `dataset` by their images, if any."""
    names = select_probe_methods(graph, dataset)
    return next((name for name in names if graph.get_fusion_inputs(name)[0].method.cropper), None)


def build_example_figure(graph: StageGraph, dataset: str, view: str) -> Stage:
    """Return the target of the image `view` of the faces of `dataset`."""
    evaluated = graph.get_dataset(dataset)
    if not evaluated.entry.show_faces:
        raise InputError(
            f"Images of the faces of {dataset} are disabled, since most datasets forbid "
            f"redistribution. If yours allows it, set datasets.{dataset}.show_faces to true."
        )
    if view == "matches":
        name = select_match_example_method(graph, dataset)
    else:
        name = select_example_methods(graph, dataset).get(view)
    if name is None:
        raise InputError(f"No listed method of {dataset} has {view} to show. List one that has.")
    method, protocols = graph.get_fusion_inputs(name)[0].method, get_main_protocols(graph, dataset)
    assert method.cropper is not None
    shown = [build_face_stage(graph, evaluated.videos, method.cropper)]
    job = DrawExamplesJob(view=view, title=f"{name} on {evaluated.title}", faces=shown[0].paths)
    directory, evaluation = graph.results_directory / dataset, Evaluation(protocols, method)
    if view in STEP_BY_VIEW:
        stages = build_template_stages(graph, evaluation)
        job = replace(job, templates=list_paths([*stages["features"], *stages["templates"]]))
    match view:
        case "signatures":
            shown.append(build_face_stage(graph, evaluated.stills, method.cropper))
            dictionary = build_fitted_stages(graph, evaluation)["dictionary"]
            job = replace(job, dictionary=list_paths(dictionary), still_faces=shown[-1].paths)
        case "pairs":
            table = directory / "scores" / f"{name}.csv"
            job = replace(
                job, table=table, protocol_name=protocols.name, has_folds=protocols.has_folds
            )
        case "contact_sheet":
            shown.append(build_non_target_face_stage(graph, evaluated.videos))
            job = replace(job, non_target_faces=shown[-1].paths)
        case "matches":
            shown.append(build_face_stage(graph, graph.sources.get_probes(dataset), method.cropper))
            table = directory / "matches" / f"{name}.csv"
            job = replace(job, table=table, probe_faces=shown[-1].paths)
    return graph.add_target(job, face_data=shown)
