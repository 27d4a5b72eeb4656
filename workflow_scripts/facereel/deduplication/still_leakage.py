"""The last check for data leakage from the stills or a training set: by image content."""

import json
from collections.abc import Collection, Iterable, Mapping

from facereel.datasets.model import get_subject
from facereel.deduplication.groups import DuplicateGroups
from facereel.errors import InputError


def find_leaked_unpaired_subjects(
    groups: DuplicateGroups, evaluation_ids: Iterable[str], excluded_subjects: Collection[str]
) -> dict[str, str]:
    """Return, for each unpaired subject, a video among `evaluation_ids` that shares a frame with
    one of theirs according to `groups`. The `excluded_subjects` are skipped."""
    shared = groups.find_videos_sharing_frames(set(evaluation_ids))
    return {
        get_subject(unpaired_id): evaluation_id
        for unpaired_id, evaluation_id in shared.items()
        if get_subject(unpaired_id) not in excluded_subjects
    }


def reject_leaked_subjects(
    video_by_subject: Mapping[str, str], source_title: str, configured_exclusions: Iterable[str]
) -> None:
    """Raise InputError if `video_by_subject` has any subject of the source `source_title`.

    The message gives a `stills.leave_out` that adds them to `configured_exclusions`. Excluding them
    automatically would make every ranked list depend on every video.
    """
    if not video_by_subject:
        return
    example = min(video_by_subject)
    names = json.dumps(sorted([*configured_exclusions, *video_by_subject]), ensure_ascii=False)
    raise InputError(
        f"Subjects of {source_title} with an image that is also tested: {len(video_by_subject):,}, "
        f"such as {example}, in the video {video_by_subject[example]}. Training on them would "
        "inflate every result. Remove them, or put this in your config: "
        f"stills: {{leave_out: {names}}}"
    )
