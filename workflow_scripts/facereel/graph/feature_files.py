"""Locate and validate the files of precomputed features."""

from collections.abc import Iterable
from pathlib import Path

from facereel.config.methods import MethodSpec
from facereel.datasets.model import Video
from facereel.datasets.source import DataSource
from facereel.errors import InputError
from facereel.method.components import bind_function

SAMPLED_FILES_PER_SOURCE = 8


class MissingFeaturesError(InputError):
    """A video lacks the precomputed features that a method reads."""


def locate_feature_files(method: MethodSpec, videos: Iterable[Video]) -> dict[str, str]:
    """Return, by video id, the file from which `method` reads the features of each of `videos`."""
    locate = bind_function(method.feature_functions["source_file"].spec)
    try:
        paths = {video.id: locate(video) for video in videos}
    except InputError as error:
        raise MissingFeaturesError(str(error)) from error
    for video_id, path in paths.items():
        if not path.is_file():
            raise MissingFeaturesError(
                f"{path}, the features of {video_id}, does not exist. Put it there, or choose a "
                "method that computes its own features."
            )
    return {video_id: str(path) for video_id, path in paths.items()}


def check_feature_files(
    method: MethodSpec, sources: Iterable[DataSource], paths: Iterable[str] = ()
) -> None:
    """Call the `check_files` hook of `method` on `paths` and on a sample from each of `sources`."""
    if (check_files := method.feature_functions.get("check_files")) is None:
        return
    locate = bind_function(method.feature_functions["source_file"].spec)
    sampled_paths: list[Path] = []
    for videos in (source.dataset.videos for source in sources):
        sampled_paths += map(locate, videos[:: len(videos) // SAMPLED_FILES_PER_SOURCE or 1])
    bind_function(check_files.spec)([*filter(Path.is_file, sampled_paths), *map(Path, paths)])
