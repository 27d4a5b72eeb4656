"""The leave-one-out protocols of Chen et al., section 4.2."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import permutations

from facereel.datasets.limits import check_trial_counts
from facereel.datasets.recordings import RECORDINGS_HINT, describe_recordings
from facereel.errors import InputError
from facereel.method.fitted import ALL_TRAINING_GROUPS
from facereel.protocols.model import (
    ALL_PAIRS_PROTOCOL,
    Protocol,
    ProtocolGroup,
    Split,
    build_index_by_id,
    get_sorted_indices,
    has_genuine_and_impostor_pairs,
)


def select_probe_and_gallery_ids(
    subject_by_video: Mapping[str, str],
    condition_by_video: Mapping[str, str],
    excluded_video_ids: Collection[str],
    recording_by_video: Mapping[str, str] = {},
) -> dict[str, tuple[list[str], list[str]]]:
    """Return the probe ids and gallery ids of each protocol, without `excluded_video_ids`.

    S2, S3 and S4 have the subjects of `subject_by_video` with at least 2, 3 and 4 videos, where the
    clips of one recording in `recording_by_video` count as one video. The other protocols divide S2
    by `condition_by_video`, and compare each condition with each other. A protocol is omitted
    unless it has a genuine pair and two gallery subjects.
    """
    video_ids = sorted(subject_by_video.keys() - set(excluded_video_ids))
    recordings = {
        (subject_by_video[video_id], recording_by_video.get(video_id, video_id))
        for video_id in video_ids
    }
    recording_counts = Counter(subject for subject, _ in recordings)
    ids_by_protocol = {}
    for min_count in (2, 3, 4):
        subset = [
            video_id
            for video_id in video_ids
            if recording_counts[subject_by_video[video_id]] >= min_count
        ]
        ids_by_protocol[f"S{min_count}"] = subset, subset
    all_pairs_ids, _ = ids_by_protocol[ALL_PAIRS_PROTOCOL]
    conditions = sorted(set(condition_by_video.values()) - {""}, reverse=True)
    ids_by_condition = {
        condition: [
            video_id for video_id in all_pairs_ids if condition_by_video[video_id] == condition
        ]
        for condition in conditions
    }
    for probe_condition, gallery_condition in permutations(conditions, 2):
        name = f"{probe_condition}-{gallery_condition}"
        ids_by_protocol[name] = (
            ids_by_condition[probe_condition],
            ids_by_condition[gallery_condition],
        )

    def can_identify(probe_ids: list[str], gallery_ids: list[str]) -> bool:
        gallery_subjects = {subject_by_video[video_id] for video_id in gallery_ids}
        return len(gallery_subjects) > 1 and has_genuine_and_impostor_pairs(
            subject_by_video, probe_ids, gallery_ids, recording_by_video
        )

    return {name: id_lists for name, id_lists in ids_by_protocol.items() if can_identify(*id_lists)}


def build_leave_one_out_group(
    subject_by_video: dict[str, str],
    duplicate_ids: Collection[str],
    *,
    dataset_name: str,
    condition_by_video: Mapping[str, str],
    unpaired_videos: Collection[str],
    recording_by_video: Mapping[str, str] = {},
    limit_hint: str = "",
) -> ProtocolGroup:
    """Return the protocols that `select_probe_and_gallery_ids` finds in `dataset_name`.

    `duplicate_ids` are excluded, as are `unpaired_videos`, which form the fallback dictionary.
    `limit_hint` is added to the error if there are too many trials.
    """
    excluded_ids = {*unpaired_videos, *duplicate_ids}
    ids_by_protocol = select_probe_and_gallery_ids(
        subject_by_video, condition_by_video, excluded_ids, recording_by_video
    )
    if not ids_by_protocol:
        prefix = f"Without the {len(duplicate_ids):,} near-duplicates that videos.csv lists, "
        raise InputError(
            f"{prefix if duplicate_ids else ''}{dataset_name} needs at least two subjects with two "
            "or more videos each, for the all-pairs and leave-one-out protocols. Add videos."
            + (RECORDINGS_HINT if recording_by_video else "")
        )
    index_by_id = build_index_by_id(subject_by_video)
    split_by_protocol = {
        name: Split(
            "0",
            ALL_TRAINING_GROUPS,
            get_sorted_indices(probe_ids, index_by_id),
            get_sorted_indices(gallery_ids, index_by_id),
        )
        for name, (probe_ids, gallery_ids) in ids_by_protocol.items()
    }
    check_trial_counts(
        f"{ALL_PAIRS_PROTOCOL} of {dataset_name}, which is all pairs,",
        [split_by_protocol[ALL_PAIRS_PROTOCOL].pair_count],
        limit_hint,
    )
    evaluation_ids, _ = ids_by_protocol[ALL_PAIRS_PROTOCOL]
    singleton_ids = subject_by_video.keys() - {*evaluation_ids, *excluded_ids}
    count_by_label = {
        "Videos of subjects with only one video, not evaluated": len(singleton_ids),
        "Videos of unpaired subjects, reserved for the fallback dictionary": len(unpaired_videos),
    }
    notes = [f"{label}: {count:,}." for label, count in count_by_label.items() if count]
    return ProtocolGroup(
        subject_by_video,
        {name: Protocol([split]) for name, split in split_by_protocol.items()},
        notes=notes + describe_recordings(recording_by_video),
        recording_by_video=dict(recording_by_video),
        metadata={"copies_left_out": len(duplicate_ids)},
    )
