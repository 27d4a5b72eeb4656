"""Repeated, seeded random splits of a dataset into a training set, a gallery and probes."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from facereel.datasets.limits import check_trial_counts
from facereel.datasets.recordings import RECORDINGS_HINT, describe_recordings
from facereel.datasets.shuffling import compute_shuffle_key
from facereel.errors import InputError
from facereel.protocols.model import ProtocolGroup, has_genuine_and_impostor_pairs
from facereel.protocols.roles import SplitRoles, assemble_protocol_group, validate_trial_limits

# The number of splits after which their mean trial count is extrapolated to the rest.
SPLITS_PER_SIZE_ESTIMATE = 3


def _shuffle_subjects_and_videos(
    videos_by_subject: Mapping[str, Sequence[str]],
    recording_by_video: Mapping[str, str],
    seed: int,
    split_name: str,
) -> list[list[str]]:
    """Return one list of video ids for each subject, with both levels in a random order."""
    get_key = partial(compute_shuffle_key, seed, split_name)
    subjects = sorted(videos_by_subject, key=get_key)
    video_lists = [sorted(videos_by_subject[subject], key=get_key) for subject in subjects]
    if recording_by_video:
        # A recording's clips stay adjacent, so that the gallery takes as few recordings as it can.
        for video_ids in video_lists:
            video_ids.sort(key=lambda video_id: get_key(recording_by_video.get(video_id, video_id)))
    return video_lists


def build_random_split_group(
    subject_by_video: dict[str, str],
    duplicate_ids: Collection[str],
    *,
    name: str,
    unpaired_videos: Collection[str],
    seed: int,
    repeats: int,
    gallery: int,
    train: float,
    strangers: float,
    recording_by_video: Mapping[str, str] = {},
) -> ProtocolGroup:
    """Return the protocol `name`: `repeats` random splits of `subject_by_video`, from `seed`.

    The fraction `train` of the subjects is for training, and the fraction `strangers` of the rest
    is non-mated. Each other subject has `gallery` videos enrolled, and is a distractor if it has no
    more. A clip that shares a recording with an enrolled video, by `recording_by_video`, is not a
    probe. `duplicate_ids` and `unpaired_videos` are excluded.
    """
    videos_by_subject: dict[str, list[str]] = {}
    for video_id in sorted(subject_by_video.keys() - {*unpaired_videos, *duplicate_ids}):
        videos_by_subject.setdefault(subject_by_video[video_id], []).append(video_id)
    # The shuffled subjects are taken in the order: training, non-mated, enrolled.
    training_count = round(train * len(videos_by_subject))
    non_mated_count = round(strangers * (len(videos_by_subject) - training_count))
    roles_by_split = {}
    trial_counts = []
    for split_name in map(str, range(1, repeats + 1)):
        video_lists = _shuffle_subjects_and_videos(
            videos_by_subject, recording_by_video, seed, split_name
        )
        training_lists = video_lists[:training_count]
        test_lists = video_lists[training_count:]
        training_ids = [video_id for ids in training_lists for video_id in ids]
        gallery_ids = [
            video_id for ids in test_lists[non_mated_count:] for video_id in ids[:gallery]
        ]
        enrolled_recordings = {
            recording_by_video.get(video_id, video_id) for video_id in gallery_ids
        }
        probe_ids = [
            video_id
            for ids in test_lists
            for video_id in ids
            if recording_by_video.get(video_id, video_id) not in enrolled_recordings
        ]
        roles_by_split[split_name] = SplitRoles(training_ids, gallery_ids, probe_ids)
        # Splits are similar in size, so an excess of trials is detected long before the last one.
        trial_counts.append(len(gallery_ids) * len(probe_ids))
        if len(trial_counts) >= SPLITS_PER_SIZE_ESTIMATE:
            mean_count = sum(trial_counts) // len(trial_counts)
            estimated_counts = [mean_count] * (repeats - len(trial_counts))
            check_trial_counts(f"The protocol {name}", trial_counts + estimated_counts)
        has_both_labels = has_genuine_and_impostor_pairs(subject_by_video, probe_ids, gallery_ids)
        if not has_both_labels or (train and not training_count):
            raise InputError(
                f"Split {split_name} of the protocol {name} has too few subjects: it needs two "
                f"test subjects, one of them enrolled and with more than {gallery} videos, and a "
                "training subject if `train` is set. Change `gallery`, `train` or `strangers`, or "
                f"add videos.{RECORDINGS_HINT if recording_by_video else ''}"
            )
    group = validate_trial_limits(assemble_protocol_group(subject_by_video, {name: roles_by_split}))
    group.notes.append(f"The splits were drawn with seed {seed}.")
    group.notes += describe_recordings(recording_by_video)
    if unpaired_videos:
        group.notes.append(
            f"Videos reserved for the fallback dictionary: {len(unpaired_videos):,}."
        )
    group.metadata["copies_left_out"] = len(duplicate_ids)
    return group
