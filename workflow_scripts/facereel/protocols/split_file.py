"""A custom protocol, defined by a splits file, a trials file, or both."""

from collections.abc import Collection, Mapping
from pathlib import Path

from facereel.protocols.model import ProtocolGroup, build_index_by_id, build_listed_split
from facereel.protocols.roles import SplitRoles, assemble_protocol_group, validate_trial_limits
from facereel.protocols.split_table import (
    DEFAULT_SPLIT_NAME,
    SplitEntries,
    SplitEntry,
    read_split_table,
)
from facereel.protocols.trial_file import read_trials


def _count_shared_videos(split: SplitEntries) -> int:
    """Return the number of videos that are both in a probe and in another entry of the gallery."""
    gallery_names_by_video: dict[str, set[str]] = {}
    for entry_name, entry in split.gallery.items():
        for video_id in entry.line_number_by_video:
            gallery_names_by_video.setdefault(video_id, set()).add(entry_name)
    shared_ids = {
        video_id
        for entry_name, entry in split.probes.items()
        for video_id in entry.line_number_by_video
        if gallery_names_by_video.get(video_id, set()) - {entry_name}
    }
    return len(shared_ids)


def _assemble_group_with_templates(
    protocol_name: str, subject_by_video: dict[str, str], splits: Mapping[str, SplitEntries]
) -> tuple[ProtocolGroup, dict[str, dict[str, str]]]:
    """Return the group of `splits`, and for each split the id of each probe and gallery name."""
    subject_by_id = dict(subject_by_video)
    videos_by_template: dict[str, list[list[str]]] = {}

    def is_id_taken(entry_id: str, entry: SplitEntry) -> bool:
        if entry_id in subject_by_video:
            return entry.video_groups != [[entry_id]]
        return entry_id in videos_by_template and videos_by_template[entry_id] != entry.video_groups

    def register_entry(entry_name: str, entry: SplitEntry, split_name: str) -> str:
        entry_id = entry_name
        # Splits may use one name for different videos.
        while is_id_taken(entry_id, entry):
            entry_id += f" (split {split_name})"
        if entry_id not in subject_by_video:
            videos_by_template[entry_id] = entry.video_groups
            subject_by_id[entry_id] = entry.subject
        return entry_id

    roles_by_split = {}
    id_by_name_by_split = {}
    for split_name, split in splits.items():
        training_ids, gallery_ids, probe_ids = (
            {name: register_entry(name, entry, split_name) for name, entry in entries.items()}
            for entries in split
        )
        roles_by_split[split_name] = SplitRoles(
            list(training_ids.values()), list(gallery_ids.values()), list(probe_ids.values())
        )
        id_by_name_by_split[split_name] = gallery_ids | probe_ids
    group = assemble_protocol_group(
        dict(sorted(subject_by_id.items())), {protocol_name: roles_by_split}
    )
    group.videos_by_template = videos_by_template
    if shared_count := sum(map(_count_shared_videos, splits.values())):
        group.notes.append(
            f"Videos in both a probe and the gallery, which inflates accuracy: {shared_count:,}."
        )
    return group, id_by_name_by_split


def build_split_file_group(
    subject_by_video: dict[str, str],
    duplicate_ids: Collection[str],
    *,
    name: str,
    has_listed_trials: bool,
    file: str | None = None,
    trials: str | None = None,
) -> ProtocolGroup:
    """Return the protocol `name`, from the splits file `file` and the trials file `trials`.

    Without `file`, there is one split, of all videos in `subject_by_video`. There may be millions
    of trials, so planning sets `has_listed_trials` but omits `trials`, and gets the splits alone.
    `duplicate_ids` is ignored, because the files fix the videos.
    """
    if file:
        splits, notes = read_split_table(Path(file), subject_by_video)
        group, id_by_name_by_split = _assemble_group_with_templates(name, subject_by_video, splits)
        group.notes += map(str, notes)
    else:
        video_ids = list(subject_by_video)
        roles = SplitRoles(training_ids=[], gallery_ids=video_ids, probe_ids=video_ids)
        group = assemble_protocol_group(subject_by_video, {name: {DEFAULT_SPLIT_NAME: roles}})
        id_by_name_by_split = {DEFAULT_SPLIT_NAME: {video_id: video_id for video_id in video_ids}}
    if not has_listed_trials:
        return validate_trial_limits(group)
    protocol = group.protocols[name]._replace(is_unordered=True)
    if trials:
        index_by_id = build_index_by_id(group.subject_by_video)
        index_by_name_by_split = {
            split_name: {key: index_by_id[entry_id] for key, entry_id in id_by_name.items()}
            for split_name, id_by_name in id_by_name_by_split.items()
        }
        trials_by_split, notes = read_trials(
            Path(trials), index_by_name_by_split, group.subject_indices
        )
        group.notes += map(str, notes)
        listed_splits = [
            build_listed_split(split.name, split.training_group_id, trials_by_split[split.name])
            for split in protocol.splits
        ]
        protocol = protocol._replace(splits=listed_splits)
    group.protocols[name] = protocol
    return group
