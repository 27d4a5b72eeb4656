"""The stages that find near-duplicates, check for data leakage, and store a protocol group."""

import inspect
from pathlib import Path

from facereel.config.component_functions import ComponentFunction
from facereel.datasets.name_matching import find_name_matches
from facereel.datasets.source import DataSource
from facereel.deduplication.embeddings import find_duplicate_embeddings
from facereel.graph.evaluation_dataset import EvaluationDataset
from facereel.graph.feature_stages import build_thumbnail_stages, build_track_stage
from facereel.graph.protocol_plans import FILE_ARGUMENTS, ProtocolPlan
from facereel.graph.stage import Sharding, Stage, list_paths
from facereel.graph.stage_graph import StageGraph, memoize
from facereel.jobs.check_leakage import CheckLeakageJob
from facereel.jobs.find_duplicates import FindDuplicatesJob
from facereel.jobs.write_protocol import WriteProtocolJob
from facereel.method.components import FunctionSpec


@memoize
def build_duplicate_stage(graph: StageGraph, videos: DataSource) -> Stage:
    """Return the stage that groups the near-duplicates among `videos`."""
    if videos.has_images:
        job = FindDuplicatesJob(thumbnails=list_paths(build_thumbnail_stages(graph, videos)))
        return graph.add_stage("duplicates", Sharding(videos.name), lambda _: job)
    # Embeddings are duplicates if their digests are equal, and planning already has those.
    job = FindDuplicatesJob(known_groups=find_duplicate_embeddings(videos.content_by_video))
    return graph.add_stage("duplicates", Sharding(videos.name), lambda _: job, sources=[videos])


@memoize
def build_leakage_check_stages(
    graph: StageGraph, dataset: EvaluationDataset, source: DataSource
) -> list[Stage]:
    """Return the stage that fails if the external `source` has an image of `dataset`'s test videos.

    There is none if either has only embeddings.
    """
    duplicates, source_thumbnails, video_thumbnails = list[Path](), list[Path](), list[Path]()
    if dataset.is_fallback_dictionary(source):
        duplicates = build_duplicate_stage(graph, dataset.videos).paths
    elif source.has_images and dataset.videos.has_images:
        source_thumbnails = list_paths(build_thumbnail_stages(graph, source))
        video_thumbnails = list_paths(build_thumbnail_stages(graph, dataset.videos))
    else:
        return []
    excluded_subjects = sorted(dataset.get_excluded_subjects(source))
    job = CheckLeakageJob(
        source_title=dataset.get_source_title(source),
        source_thumbnails=source_thumbnails,
        video_thumbnails=video_thumbnails,
        duplicates=duplicates,
        evaluation_ids=list(dataset.get_evaluation_videos(source)),
        excluded_subjects=excluded_subjects,
        configured_exclusions=find_name_matches(
            graph.config.stills.leave_out, excluded_subjects, match_numbers=True
        ),
    )
    return [graph.add_stage("leakage_check", Sharding(dataset.name), lambda _: job)]


@memoize
def build_protocol_stage(graph: StageGraph, protocols: ProtocolPlan) -> Stage:
    """Return the stage that stores the splits of `protocols`, without near-duplicates."""
    protocols.validate_splits()
    videos, builder, probes = protocols.dataset.videos, protocols.builder, protocols.extra_source
    spec = FunctionSpec(module=builder.func.__module__, function=builder.func.__name__, settings={})
    has_probe_tracks = probes and probes.role == "probes" and probes.has_images
    job = WriteProtocolJob(
        name=protocols.name,
        builder=spec,
        arguments={k: v for k, v in builder.keywords.items() if k not in FILE_ARGUMENTS},
        file_arguments=protocols.file_paths,
        subject_by_video=videos.dataset.subject_by_video,
        duplicates=build_duplicate_stage(graph, videos).paths,
        probe_tracks=build_track_stage(graph, probes).paths if probes and has_probe_tracks else [],
    )
    has_listed_trials = "trials" in protocols.file_paths
    return graph.add_stage(
        "protocol",
        Sharding(videos.name),
        lambda _: job,
        functions=[ComponentFunction(spec, (Path(inspect.getfile(builder.func)),))],
        sources=protocols.sources,
        validate=(lambda _: protocols.build_group()) if has_listed_trials else None,
    )
