"""The fold protocol: each fold is a split of listed pairs, and trains on other folds."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from facereel.datasets.model import Pair
from facereel.protocols.model import (
    FOLDS_PROTOCOL,
    Protocol,
    ProtocolGroup,
    Trials,
    build_index_by_id,
    build_listed_split,
)
from facereel.protocols.training_groups import build_calibration_groups, build_scoring_groups


def group_videos_by_fold(pairs: Sequence[Pair]) -> dict[int, set[str]]:
    """Return the ids of the videos in the `pairs` of each fold, in order of fold."""
    videos_by_fold: dict[int, set[str]] = {}
    # Unpacked by position, because a job gets each pair as a JSON list.
    for fold, video_a, video_b, _ in pairs:
        videos_by_fold.setdefault(fold, set()).update((video_a, video_b))
    return dict(sorted(videos_by_fold.items()))


def _add_unpaired_videos(
    paired_videos_by_fold: Mapping[int, set[str]], subject_by_video: Mapping[str, str]
) -> dict[int, set[str]]:
    """Return all videos of each fold's subjects, as the benchmarks' unrestricted setting allows."""
    videos_by_fold = {}
    for fold, paired_videos in paired_videos_by_fold.items():
        subjects = {subject_by_video[video_id] for video_id in paired_videos}
        videos_by_fold[fold] = {
            video_id for video_id, subject in subject_by_video.items() if subject in subjects
        }
    return videos_by_fold


def _assign_training_groups(
    fold_videos_by_key: Mapping[str, Mapping[int, set[str]]], is_calibration: bool
) -> tuple[dict[int, str], dict[str, dict[str, list[str]]]]:
    """Return each fold's training group id, and `ProtocolGroup.training_ids_by_group`.

    `fold_videos_by_key` has each fold's videos for each of `SPLIT_TRAINING_KEYS`. The id of a
    training group is the first fold that it scores.
    """
    group_id_by_fold: dict[int, str] = {}
    training_ids_by_group: dict[str, dict[str, list[str]]] = {}
    for training_key, videos_by_fold in fold_videos_by_key.items():
        folds = list(videos_by_fold)
        if is_calibration:
            training_groups = build_calibration_groups(folds)
        else:
            training_groups = build_scoring_groups(folds, training_key)
        for scored_folds, training_folds in training_groups:
            group_id = str(scored_folds[0])
            group_id_by_fold |= dict.fromkeys(scored_folds, group_id)
            if training_folds:
                video_ids = set().union(*(videos_by_fold[fold] for fold in training_folds))
                training_ids_by_group.setdefault(group_id, {})[training_key] = sorted(video_ids)
    return group_id_by_fold, training_ids_by_group


def build_fold_group(
    subject_by_video: dict[str, str],
    duplicate_ids: Collection[str],
    *,
    pairs: Sequence[Pair],
    is_generated: bool,
    is_official: bool,
    is_calibration: bool,
    notes: Sequence[str] = (),
) -> ProtocolGroup:
    """Return the fold protocol of `pairs`, whose videos `subject_by_video` labels.

    If `is_generated`, pairs with one of `duplicate_ids` are dropped; a dataset's given pairs never
    are. With `is_calibration`, the training groups are those of `build_calibration_groups`.
    `is_official` and `notes` are passed on for captions.
    """
    excluded_ids = set(duplicate_ids if is_generated else ())
    index_by_id = build_index_by_id(subject_by_video)
    rows = [
        (fold, index_by_id[video_a], index_by_id[video_b], is_genuine)
        for fold, video_a, video_b, is_genuine in pairs
        if excluded_ids.isdisjoint((video_a, video_b))
    ]
    folds, probe_indices, reference_indices, labels = np.array(rows, np.int32).reshape(-1, 4).T
    paired_videos_by_fold = group_videos_by_fold(pairs)
    fold_videos_by_key = {
        "other_folds": _add_unpaired_videos(paired_videos_by_fold, subject_by_video),
        "next_fold": paired_videos_by_fold,
    }
    group_id_by_fold, training_ids_by_group = _assign_training_groups(
        fold_videos_by_key, is_calibration
    )
    splits = []
    for fold, group_id in sorted(group_id_by_fold.items()):
        row_indices = np.flatnonzero(folds == fold)
        if len(row_indices):
            is_genuine = labels[row_indices].astype(bool)
            trials = Trials(probe_indices[row_indices], reference_indices[row_indices], is_genuine)
            splits.append(build_listed_split(str(fold), group_id, trials, row_indices))
    protocol = Protocol(
        splits, is_unordered=True, is_cross_validation=True, is_official=is_official
    )
    return ProtocolGroup(
        subject_by_video,
        {FOLDS_PROTOCOL: protocol},
        training_ids_by_group,
        notes=list(notes),
        metadata={"copies_left_out": len(duplicate_ids)} if is_generated else {},
    )
