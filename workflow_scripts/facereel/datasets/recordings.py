"""Group clips that were cut from one recording. Comparing those inflates genuine scores."""

from collections import defaultdict
from collections.abc import Mapping

from facereel.datasets.model import Dataset, Video

# For errors about too few videos.
RECORDINGS_HINT = (
    " Clips of one recording count as one video, unless the dataset has "
    "`compare_within_recordings: true`."
)


def _get_recording_directory(video: Video) -> str:
    """Return the directory between the subject's and the file of `video`, or "" for none."""
    if video.id.count("/") > 1:
        return video.id.partition("/")[2].rpartition("/")[0]
    # A manifest shortens ids, so only the path still has the directory.
    components = video.path.rsplit("/", 3)
    if len(components) < 3 or video.row_indices:
        return ""
    grandparent, parent = components[-3:-1]
    return parent if grandparent == video.subject and parent != video.subject else ""


def find_recordings(dataset: Dataset) -> dict[str, str]:
    """Return the recording of each video of `dataset` that shares one with another video.

    It is the manifest's column `recording`, or else the directory in <subject>/<recording>/<clip>.
    A subject's only subdirectory is a recording only if most subjects with any have several.
    """
    recording_column = dataset.manifest_columns.get("recording")
    # Video ids by subject, then by the name of their recording.
    clips: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for video in dataset.videos:
        name = recording_column[video.id] if recording_column else _get_recording_directory(video)
        if name:
            clips[video.subject][name].append(video.id)
    multi_recording_count = sum(len(ids_by_name) > 1 for ids_by_name in clips.values())
    has_recording_layout = bool(recording_column) or 2 * multi_recording_count > len(clips)
    return {
        video_id: f"{subject}/{name}"
        for subject, ids_by_name in clips.items()
        for name, video_ids in ids_by_name.items()
        for video_id in video_ids
        if len(video_ids) > 1 and (has_recording_layout or len(ids_by_name) > 1)
    }


def describe_recordings(recording_by_video: Mapping[str, str]) -> list[str]:
    """Return the caption's sentence on `recording_by_video`, unless that is empty."""
    if not recording_by_video:
        return []
    return [
        f"Clips of one recording are not compared with each other: {len(recording_by_video):,} "
        f"clips in {len(set(recording_by_video.values())):,} recordings."
    ]
