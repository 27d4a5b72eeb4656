"""Targets that show which faces were found: listings, tracks, contact sheets and crops."""

import re
from collections.abc import Callable

from facereel.config.methods import MethodSpec, resolve_cropper
from facereel.datasets.source import DataSource
from facereel.errors import InputError
from facereel.graph.evaluation_dataset import EvaluationDataset
from facereel.graph.feature_stages import (
    build_detection_stats_stage,
    build_face_stage,
    build_non_target_face_stage,
    build_track_stage,
)
from facereel.graph.protocol_stages import build_duplicate_stage
from facereel.graph.skip_reasons import check_features_available
from facereel.graph.stage import Stage, list_paths
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.selection import list_configured_methods
from facereel.jobs.draw_contact_sheets import ContactSheetsJob
from facereel.jobs.list_detections import ListDetectionsJob
from facereel.jobs.list_tracks import ListTracksJob
from facereel.jobs.plot_detection import PlotDetectionJob
from facereel.jobs.write_crops import WriteCropsJob


def _select_listed_methods(
    graph: StageGraph, dataset_name: str, source: DataSource, uses: Callable[[MethodSpec], bool]
) -> list[tuple[str, MethodSpec]]:
    """Return the verification methods for which `uses` holds, or else any that reads `source`."""
    configured = list_configured_methods(graph, dataset_name, "verification")
    readers = [
        (name, method)
        for name in (*configured, *graph.config.methods)
        for method, *_ in graph.get_fusion_inputs(name)
        if not check_features_available(source, method)
        and (name in configured or method.cropper or "check_files" in method.feature_functions)
    ]
    users = [(name, method) for name, method in readers if name in configured and uses(method)]
    return users or readers[:1]


def _build_listing(
    graph: StageGraph,
    dataset: EvaluationDataset,
    source: DataSource,
    uses: Callable[[MethodSpec], bool],
) -> Stage:
    column_by_stage: dict[Stage, str] = {}
    for name, method in _select_listed_methods(graph, dataset.name, source, uses):
        module_name = (method.cropper or method.extract_function).spec["module"]
        column = re.split(r"[./]", module_name.removesuffix(".py"))[-1]
        if column in column_by_stage.values():
            column = f"{column}_of_{name}"
        stats = build_detection_stats_stage(graph, source, method)
        column_by_stage.setdefault(stats, re.sub(r"\W", "_", column))
    is_external = source is not dataset.videos
    job = ListDetectionsJob(
        detection_stats=list_paths(column_by_stage),
        cropper_names=list(column_by_stage.values()),
        duplicates=[] if is_external else build_duplicate_stage(graph, source).paths,
        subject_by_video=source.dataset.subject_by_video,
        excluded_subjects=dataset.get_excluded_subjects(source) if is_external else {},
    )
    return graph.add_target(job)


def build_video_listing(graph: StageGraph, dataset: str) -> Stage:
    """Return the target of the `videos.csv` of `dataset`."""
    evaluated = graph.get_dataset(dataset)
    return _build_listing(graph, evaluated, evaluated.videos, lambda _: True)


def build_still_listing(graph: StageGraph, dataset: str) -> Stage:
    """Return the target of the `stills.csv` of `dataset`."""
    evaluated = graph.get_dataset(dataset)
    has_folds = len({pair.fold for pair in evaluated.videos.dataset.pairs}) > 1

    def uses_stills(method: MethodSpec) -> bool:
        trains_on_stills = "stills" in method.training_sources or not has_folds
        return method.needs_stills or (bool(method.fit_functions) and trains_on_stills)

    return _build_listing(graph, evaluated, evaluated.stills, uses_stills)


def _require_images(source: DataSource, target_description: str) -> DataSource:
    if not source.has_images:
        raise InputError(
            f"{source.owner} has embeddings and no images, so it has no {target_description}."
        )
    return source


def build_track_listing(graph: StageGraph, dataset: str, prefix: str) -> Stage:
    """Return the target of the tracks of `dataset`, or with the `prefix` `probe_` of its probes."""
    source = graph.sources.get_probes(dataset) if prefix else graph.get_dataset(dataset).videos
    has_boxes = any(video.has_boxes for video in _require_images(source, "tracks").dataset.videos)
    tracks = build_track_stage(graph, source, track_all_faces=has_boxes)
    return graph.add_target(ListTracksJob(tracks=tracks.paths))


def build_detection_plot(graph: StageGraph, dataset: str) -> Stage:
    """Return the target of the plot of the detection rates on `dataset`."""
    job = PlotDetectionJob(
        video_table=graph.results_directory / dataset / "videos.csv",
        title=f"Detection on {graph.get_dataset(dataset).title}",
        draws_caption=graph.config.figures.caption,
    )
    return graph.add_target(job)


def build_contact_sheets(graph: StageGraph, dataset: str, tracker: str) -> Stage:
    """Return the target of the contact sheets of `dataset`, cropped by the config's `tracker`."""
    evaluated = graph.get_dataset(dataset)
    source = _require_images(evaluated.videos, "contact sheets")
    faces = build_face_stage(graph, source, resolve_cropper(graph.config, tracker))
    job = ContactSheetsJob(
        faces=faces.paths,
        non_target_faces=build_non_target_face_stage(graph, source).paths,
        title=f"{evaluated.title}, tracked by {tracker}",
    )
    return graph.add_target(job, face_data=[faces])


def build_crop_export(graph: StageGraph, dataset: str) -> Stage:
    """Return the target of the directory of aligned face images of `dataset`."""
    source = _require_images(graph.get_dataset(dataset).videos, "crops")
    faces = build_face_stage(graph, source, resolve_cropper(graph.config, "mesh"))
    job = WriteCropsJob(
        faces=faces.paths,
        subject_by_video=source.dataset.subject_by_video,
        settings=graph.config.crops.model_dump(),
    )
    return graph.add_target(job, face_data=[faces])
