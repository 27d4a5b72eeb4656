"""Assemble a protocol group from the training, gallery and probe ids of each split."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from facereel.datasets.limits import check_trial_counts
from facereel.protocols.model import (
    SPLIT_TRAINING_KEYS,
    Protocol,
    ProtocolGroup,
    Split,
    build_index_by_id,
    get_sorted_indices,
)


class SplitRoles(NamedTuple):
    training_ids: Sequence[str]
    gallery_ids: Sequence[str]
    probe_ids: Sequence[str]


def assemble_protocol_group(
    subject_by_video: dict[str, str], splits_by_protocol: Mapping[str, Mapping[str, SplitRoles]]
) -> ProtocolGroup:
    """Return the group of `splits_by_protocol`, which has each protocol's splits by name.

    `subject_by_video` labels all their ids. Each distinct training set is a training group, and
    these are numbered from 1 in order of appearance.
    """
    group = ProtocolGroup(subject_by_video, {})
    index_by_id = build_index_by_id(subject_by_video)
    group_id_by_training_set: dict[frozenset[str], str] = {}
    for protocol_name, roles_by_split in splits_by_protocol.items():
        splits = []
        for split_name, roles in roles_by_split.items():
            next_id = str(len(group_id_by_training_set) + 1)
            group_id = group_id_by_training_set.setdefault(frozenset(roles.training_ids), next_id)
            if roles.training_ids:
                group.training_ids_by_group[group_id] = dict.fromkeys(
                    SPLIT_TRAINING_KEYS, sorted(roles.training_ids)
                )
            probe_indices = get_sorted_indices(roles.probe_ids, index_by_id)
            gallery_indices = get_sorted_indices(roles.gallery_ids, index_by_id)
            splits.append(Split(split_name, group_id, probe_indices, gallery_indices))
        group.protocols[protocol_name] = Protocol(splits)
    return group


def validate_trial_limits(protocol_group: ProtocolGroup) -> ProtocolGroup:
    """Return `protocol_group`, or raise InputError if one of its protocols has too many trials."""
    for name, protocol in protocol_group.protocols.items():
        check_trial_counts(f"The protocol {name}", [split.pair_count for split in protocol.splits])
    return protocol_group
