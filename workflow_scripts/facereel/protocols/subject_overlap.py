"""Exclude from each training set the subjects who may be evaluated under another name."""

from facereel.deduplication.groups import DuplicateGroups
from facereel.protocols.model import ProtocolGroup


def exclude_overlapping_subjects(
    protocol_group: ProtocolGroup, duplicate_groups: DuplicateGroups
) -> list[str]:
    """Filter the training sets of `protocol_group` in place, and return the excluded subjects.

    A training subject is excluded if its name matches that of a held-out subject, or if they share
    a frame according to `duplicate_groups`.
    """
    subject_by_id = protocol_group.subject_by_video
    subject_by_video = {
        video_id: subject
        for video_id, subject in subject_by_id.items()
        if video_id not in protocol_group.videos_by_template
    }
    # A fold's threshold comes from other folds' models, which must not have seen its subjects
    # either. So in cross-validation, every subject that a model does not train on is held out.
    fold_ids: set[str] = set()
    if any(protocol.is_cross_validation for protocol in protocol_group.protocols.values()):
        fold_ids = protocol_group.get_training_ids()
    excluded_subjects: set[str] = set()
    for group_id, training_ids_by_key in protocol_group.training_ids_by_group.items():
        evaluation_ids = (*protocol_group.get_evaluation_ids(group_id), *fold_ids)
        evaluation_subjects = {subject_by_id[entry_id] for entry_id in evaluation_ids}
        for training_key, training_ids in training_ids_by_key.items():
            training_videos = {
                video_id: subject_by_video[video_id]
                for video_id in protocol_group.expand_templates(training_ids)
            }
            held_out_subjects = evaluation_subjects - set(training_videos.values())
            held_out_videos = {
                video_id: subject
                for video_id, subject in subject_by_video.items()
                if subject in held_out_subjects
            }
            overlapping_subjects = duplicate_groups.find_overlapping_subjects(
                training_videos, held_out_videos
            )
            training_ids_by_key[training_key] = [
                entry_id
                for entry_id in training_ids
                if subject_by_id[entry_id] not in overlapping_subjects
            ]
            excluded_subjects |= overlapping_subjects
    return sorted(excluded_subjects)
