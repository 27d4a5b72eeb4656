"""The stages from a source's files to its features."""

from pathlib import Path

from facereel.config.component_functions import ComponentFunction
from facereel.config.methods import MethodSpec, resolve_tracking_settings
from facereel.datasets.shards import Shard
from facereel.datasets.source import HIGH_RELATIVE_COST, LOW_RELATIVE_COST, DataSource
from facereel.graph.feature_files import check_feature_files, locate_feature_files
from facereel.graph.job_requirements import get_requested_resources
from facereel.graph.stage import Sharding, Stage, list_paths
from facereel.graph.stage_graph import StageGraph, memoize
from facereel.jobs.compute_detection_stats import DetectionStatsJob
from facereel.jobs.crop_faces import CropFacesJob
from facereel.jobs.crop_non_target_faces import CropNonTargetFacesJob
from facereel.jobs.extract_features import ExtractFeaturesJob
from facereel.jobs.fetch_model import FetchModelJob
from facereel.jobs.make_thumbnails import ThumbnailsJob
from facereel.jobs.read_features import ReadFeaturesJob
from facereel.jobs.render_demo import RenderDemoJob
from facereel.jobs.track_faces import TrackFacesJob
from facereel.media.shard_videos import ShardVideos


@memoize
def _select_videos(graph: StageGraph, source: DataSource, shard: Shard) -> ShardVideos:
    """A synthetic source is not on disk until a stage has rendered it."""
    demo_directory: Path | None = None
    if source.render_settings:
        job = RenderDemoJob(**source.render_settings)
        stage = graph.add_stage("demo_media", Sharding(source.name), lambda _: job, suffix="")
        (demo_directory,) = stage.paths
    return ShardVideos(
        source.list_shard_videos(shard), source.describe_shard(shard), demo_directory
    )


@memoize
def build_thumbnail_stages(graph: StageGraph, source: DataSource) -> list[Stage]:
    """Return the stage of the thumbnails of `source`, or none if it has only embeddings."""
    if not source.has_images:
        return []
    stage = graph.add_stage(
        "thumbnails",
        Sharding.from_source(source, LOW_RELATIVE_COST),
        lambda shard: ThumbnailsJob(videos=_select_videos(graph, source, shard)),
        sources=[source],
        reads_images=True,
    )
    return [stage]


@memoize
def build_track_stage(
    graph: StageGraph,
    source: DataSource,
    *,
    track_all_faces: bool = False,
    max_frames: int | None = None,
) -> Stage:
    """Return the stage that detects and tracks the faces in each video of `source`.

    With `track_all_faces`, even a video that has an annotated box on every frame is searched.
    With `max_frames`, only that many frames of a video are.
    """
    settings, detector = resolve_tracking_settings(graph.config)

    def build_job(shard: Shard) -> TrackFacesJob:
        return TrackFacesJob(
            videos=_select_videos(graph, source, shard),
            face_networks=graph.face_networks_path,
            min_face=settings["min_face"],
            detector=settings["detector"],
            track_all_faces=track_all_faces,
            max_frames=max_frames,
        )

    return graph.add_stage(
        "tracks",
        Sharding.from_source(source),
        build_job,
        functions=[detector[name] for name in settings["detector"]],
        sources=[source],
        reads_images=True,
        resources=get_requested_resources(detector),
    )


@memoize
def build_face_stage(
    graph: StageGraph, source: DataSource, cropper: ComponentFunction, max_frames: int | None = None
) -> Stage:
    """Return the stage in which `cropper` crops at most `max_frames` faces of each identity.

    A limit that no video of `source` exceeds shares the stage that has none.
    """
    if source.role == "stills" or not (max_frames and source.may_exceed_frame_count(max_frames)):
        max_frames = None
    is_sampled = max_frames and source.can_sample_frames(max_frames)
    tracks = build_track_stage(graph, source, max_frames=max_frames if is_sampled else None)
    sharding = Sharding.from_source(source, HIGH_RELATIVE_COST)
    needs_networks = "networks" in cropper.injected_parameters

    def build_job(shard: Shard) -> CropFacesJob:
        return CropFacesJob(
            videos=_select_videos(graph, source, shard),
            tracks=sharding.select_paths([tracks], shard),
            face_networks=graph.face_networks_path if needs_networks else None,
            cropper=cropper.spec,
            crop_all_faces=source.role == "probes",
            max_frames=max_frames,
        )

    return graph.add_stage(
        "faces", sharding, build_job, functions=[cropper], sources=[source], reads_images=True
    )


@memoize
def build_non_target_face_stage(graph: StageGraph, source: DataSource) -> Stage:
    """Return the stage that crops one face of each other identity in the videos of `source`."""
    tracks, sharding = build_track_stage(graph, source), Sharding.from_source(source)

    def build_job(shard: Shard) -> CropNonTargetFacesJob:
        return CropNonTargetFacesJob(
            videos=_select_videos(graph, source, shard),
            tracks=sharding.select_paths([tracks], shard),
        )

    return graph.add_stage(
        "non_target_faces", sharding, build_job, sources=[source], reads_images=True
    )


@memoize
def build_detection_stats_stage(graph: StageGraph, source: DataSource, method: MethodSpec) -> Stage:
    """Return the stage that counts the frames and faces that `method` gets from `source`."""
    if method.cropper:
        faces = build_face_stage(graph, source, method.cropper, method.max_frames)
    else:
        faces = build_feature_stage(graph, source, method)
    job = DetectionStatsJob(faces=faces.paths, video_ids=list(source.dataset.subject_by_video))
    return graph.add_stage("detection_stats", Sharding(source.name), lambda _: job)


@memoize
def build_fetch_stages(graph: StageGraph, method: MethodSpec) -> list[Stage]:
    """Return the stage that fetches the network of `method`, or none if it needs no network."""
    if (fetch := method.feature_functions.get("fetch")) is None:
        return []
    job = FetchModelJob(fetch=fetch.spec)
    return [
        graph.add_stage(
            "fetched", Sharding("models"), lambda _: job, functions=[fetch], suffix=".model"
        )
    ]


@memoize
def build_feature_stage(graph: StageGraph, source: DataSource, method: MethodSpec) -> Stage:
    """Return the stage that extracts the features of `method` from `source`, or reads them."""
    max_frames = None if source.role == "stills" else method.max_frames
    if method.cropper is None:
        return _build_precomputed_feature_stage(graph, source, method, max_frames)
    extract = method.extract_function
    faces = build_face_stage(graph, source, method.cropper, max_frames)
    needs_no_network = extract.name == "extract" and extract.is_built_in
    sharding = Sharding.from_source(
        source, LOW_RELATIVE_COST if needs_no_network else HIGH_RELATIVE_COST
    )

    def build_job(shard: Shard) -> ExtractFeaturesJob:
        return ExtractFeaturesJob(
            faces=sharding.select_paths([faces], shard),
            fetched_model=next(iter(list_paths(build_fetch_stages(graph, method))), None),
            extract=extract.spec,
            setup={function.name: function.spec for function in method.setup_functions},
            max_frames=max_frames,
        )

    return graph.add_stage(
        "features",
        sharding,
        build_job,
        functions=[extract, *method.setup_functions],
        resources=get_requested_resources(method.feature_functions),
    )


def _build_precomputed_feature_stage(
    graph: StageGraph, source: DataSource, method: MethodSpec, max_frames: int | None
) -> Stage:
    paths_by_shard: dict[Shard, list[str]] = {}

    def build_job(shard: Shard) -> ReadFeaturesJob:
        videos = source.list_shard_videos(shard)
        path_by_video = locate_feature_files(method, videos)
        paths_by_shard[shard] = list(path_by_video.values())
        return ReadFeaturesJob(
            path_by_video=path_by_video,
            row_indices_by_video={
                video.id: video.row_indices
                for video in videos
                if video.row_indices and path_by_video[video.id] == video.path
            },
            read=method.extract_function.spec,
            locate=method.feature_functions["source_file"].spec,
            max_frames=max_frames,
        )

    return graph.add_stage(
        "precomputed_features",
        Sharding.from_source(source, LOW_RELATIVE_COST),
        build_job,
        functions=[method.extract_function],
        sources=[source],
        validate=lambda shard: check_feature_files(method, [source], paths_by_shard[shard]),
    )
