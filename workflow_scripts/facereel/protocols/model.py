"""The data model of protocols. Each is a list of splits, whichever builder made it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facereel.method.fitted import ALL_TRAINING_GROUPS
from facereel.storage.records import Arrays, RecordStore

FOLDS_PROTOCOL = "folds"
# Every other leave-one-out protocol uses a subset of this one's videos.
ALL_PAIRS_PROTOCOL = "S2"
# The values of a method's `training` setting that select the training videos of each split.
SPLIT_TRAINING_KEYS = ("other_folds", "next_fold")
PROTOCOL_GROUP_RECORD_ID = "protocol_group"


class Trials(NamedTuple):
    """Arrays of shape (trial_count,). The indices are into `ProtocolGroup.ids`."""

    probe_indices: np.ndarray
    reference_indices: np.ndarray
    is_genuine: np.ndarray


class Split(NamedTuple):
    """One evaluation of probes against a gallery. No id is compared with itself."""

    name: str
    training_group_id: str
    """Shared by the splits that have the same training set, so that a method is fitted once."""
    probe_indices: np.ndarray
    gallery_indices: np.ndarray
    """Sorted indices into `ProtocolGroup.ids`, as are `probe_indices`."""
    listed_trials: Trials | None = None
    """The trials, or None if every probe is compared with the whole gallery."""
    trial_row_indices: np.ndarray | None = None
    """The index of each listed trial in the list of all splits' trials."""

    @property
    def pair_count(self) -> int:
        """The number of listed trials, or else the size of the probe-by-gallery matrix."""
        if self.listed_trials:
            return len(self.listed_trials.is_genuine)
        return len(self.probe_indices) * len(self.gallery_indices)


def build_listed_split(
    name: str, training_group_id: str, trials: Trials, trial_row_indices: np.ndarray | None = None
) -> Split:
    """Return the split `name` of `training_group_id` whose probes and gallery are those that occur
    in `trials`. `trial_row_indices` becomes the field of that name."""
    probe_indices = np.flatnonzero(np.bincount(trials.probe_indices))
    gallery_indices = np.flatnonzero(np.bincount(trials.reference_indices))
    return Split(name, training_group_id, probe_indices, gallery_indices, trials, trial_row_indices)


class Protocol(NamedTuple):
    splits: list[Split]
    is_unordered: bool = False
    """A trial's score is the mean of both directions, and there is no gallery to search."""
    is_cross_validation: bool = False
    """The splits are subject-disjoint, so they can be pooled and set each other's thresholds."""
    is_official: bool = False


@dataclass
class ProtocolGroup:
    """Protocols that are scored together, so that a pair which they share is scored once."""

    subject_by_video: dict[str, str]
    """The subject of each video and of each multi-video template. Its order defines `ids`."""
    protocols: dict[str, Protocol]
    training_ids_by_group: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """Each training group's ids, by key of `SPLIT_TRAINING_KEYS`. Empty if no split trains."""
    videos_by_template: dict[str, list[list[str]]] = field(default_factory=dict)
    """The video ids of each multi-video template, in one list for each source."""
    notes: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    """What captions report about near-duplicates and about subjects excluded from training."""
    recording_by_video: dict[str, str] = field(default_factory=dict)
    """The recording of each clip that shares one. Two clips of a recording are never a trial."""

    @cached_property
    def ids(self) -> np.ndarray:
        """The video and template ids, to which all indices refer."""
        return np.array(list(self.subject_by_video), dtype=object)

    @cached_property
    def subject_indices(self) -> np.ndarray:
        """For each of `ids`, the index of its subject among the sorted subject names."""
        subjects = self.subject_by_video.values()
        index_by_subject = {subject: i for i, subject in enumerate(sorted(set(subjects)))}
        return np.array([index_by_subject[subject] for subject in subjects], np.int32)

    @cached_property
    def recording_indices(self) -> np.ndarray:
        """For each of `ids`, the index of the first clip of its recording, or else its index."""
        indices = np.arange(len(self.subject_by_video), dtype=np.int32)
        if not self.recording_by_video:
            return indices
        first_index_by_recording: dict[str, int] = {}
        for index, video_id in enumerate(self.subject_by_video):
            if video_id in self.recording_by_video:
                recording = self.recording_by_video[video_id]
                indices[index] = first_index_by_recording.setdefault(recording, index)
        return indices

    def iter_splits(
        self, training_group_id: str = ALL_TRAINING_GROUPS
    ) -> Iterator[tuple[str, Split]]:
        """Yield each split of `training_group_id`, preceded by the name of its protocol."""
        for protocol_name, protocol in self.protocols.items():
            for split in protocol.splits:
                if training_group_id in (ALL_TRAINING_GROUPS, split.training_group_id):
                    yield protocol_name, split

    def get_split_ids(self, splits: Iterable[Split]) -> list[str]:
        """Return the ids of the probes and gallery entries of `splits`, in the order of `ids`."""
        is_used = np.zeros(len(self.ids), bool)
        for split in splits:
            is_used[split.probe_indices] = True
            is_used[split.gallery_indices] = True
        return self.ids[is_used].tolist()

    def get_evaluation_ids(self, training_group_id: str = ALL_TRAINING_GROUPS) -> list[str]:
        """Return the ids that the splits of `training_group_id` compare."""
        return self.get_split_ids(split for _, split in self.iter_splits(training_group_id))

    def get_training_ids(self) -> set[str]:
        """Return the ids that any split trains on."""
        id_lists = (
            ids for by_key in self.training_ids_by_group.values() for ids in by_key.values()
        )
        return {video_id for ids in id_lists for video_id in ids}

    def expand_templates(self, ids: Iterable[str]) -> list[str]:
        """Return `ids` with each multi-video template replaced by the ids of its videos."""
        return [
            video_id
            for entry_id in ids
            for source_videos in self.videos_by_template.get(entry_id, [[entry_id]])
            for video_id in source_videos
        ]

    def get_trial_mask(self, protocol_name: str, split: Split) -> np.ndarray:
        """Return which pairs, shape (probe_count, gallery_count), are trials of `split`.

        `split` belongs to the protocol `protocol_name`, and has no listed trials.
        """
        if self.protocols[protocol_name].is_unordered:
            return split.probe_indices[:, None] < split.gallery_indices
        probe_recordings = self.recording_indices[split.probe_indices, None]
        return probe_recordings != self.recording_indices[split.gallery_indices]

    def get_trials(self, protocol_name: str, split: Split) -> Trials:
        """Return the trials of `split` in `protocol_name`: as listed, or else probe by probe."""
        if split.listed_trials:
            return split.listed_trials
        trial_mask = self.get_trial_mask(protocol_name, split)
        probe_column = split.probe_indices.astype(np.int32)[:, None]
        gallery_row = split.gallery_indices.astype(np.int32)
        return Trials(
            np.broadcast_to(probe_column, trial_mask.shape)[trial_mask],
            np.broadcast_to(gallery_row, trial_mask.shape)[trial_mask],
            (self.subject_indices[probe_column] == self.subject_indices[gallery_row])[trial_mask],
        )

    def count_same_recording_entries(self, split: Split) -> np.ndarray:
        """Return, for each probe of `split`, the number of gallery entries of its recording."""
        counts = np.bincount(
            self.recording_indices[split.gallery_indices], minlength=len(self.subject_by_video)
        )
        return counts[self.recording_indices[split.probe_indices]]

    def count_trials(self, protocol_name: str) -> int:
        """Return the number of trials in all splits of `protocol_name`, without listing them."""
        protocol = self.protocols[protocol_name]

        def count_split_trials(split: Split) -> int:
            if split.listed_trials:
                return split.pair_count
            ordered_count = split.pair_count - int(self.count_same_recording_entries(split).sum())
            return ordered_count // 2 if protocol.is_unordered else ordered_count

        return sum(map(count_split_trials, protocol.splits))


def build_index_by_id(subject_by_video: Mapping[str, str]) -> dict[str, int]:
    """Return the index of each id in the order of `subject_by_video`."""
    return {video_id: index for index, video_id in enumerate(subject_by_video)}


def get_sorted_indices(ids: Iterable[str], index_by_id: Mapping[str, int]) -> np.ndarray:
    """Return the indices that `index_by_id` gives to `ids`, as a sorted int32 array."""
    return np.sort(np.fromiter(map(index_by_id.__getitem__, ids), np.int32))


def has_genuine_and_impostor_pairs(
    subject_by_video: Mapping[str, str],
    probe_ids: Iterable[str],
    gallery_ids: Iterable[str],
    recording_by_video: Mapping[str, str] = {},
) -> bool:
    """Return whether comparing `probe_ids` with `gallery_ids` gives both kinds of pair.

    `subject_by_video` labels the ids. A genuine pair counts only if it spans two recordings, and a
    video that is not in `recording_by_video` is a recording by itself.
    """

    def get_subject_and_recording(video_id: str) -> tuple[str, str]:
        return subject_by_video[video_id], recording_by_video.get(video_id, video_id)

    enrolled_recordings: dict[str, set[str]] = {}
    for subject, recording in map(get_subject_and_recording, gallery_ids):
        enrolled_recordings.setdefault(subject, set()).add(recording)
    probes = set(map(get_subject_and_recording, probe_ids))
    has_genuine_pair = any(
        not enrolled_recordings.get(subject, set()) <= {recording} for subject, recording in probes
    )
    subjects = {*enrolled_recordings, *(subject for subject, _ in probes)}
    return has_genuine_pair and len(subjects) > 1


def iter_protocol_group_records(protocol_group: ProtocolGroup) -> Iterator[tuple[str, Arrays]]:
    """Yield the cache records of `protocol_group`: a JSON header, then each split's arrays."""
    header = {item.name: getattr(protocol_group, item.name) for item in fields(protocol_group)}
    header["protocols"] = {}
    for protocol_name, protocol in protocol_group.protocols.items():
        splits = [(split.name, split.training_group_id) for split in protocol.splits]
        header["protocols"][protocol_name] = protocol._asdict() | {"splits": splits}
    yield PROTOCOL_GROUP_RECORD_ID, {"json": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    for protocol_name, split in protocol_group.iter_splits():
        # `Trials` has a field `probe_indices` too, hence the prefix.
        arrays = {
            "split_probe_indices": split.probe_indices,
            "split_gallery_indices": split.gallery_indices,
        }
        if split.listed_trials:
            arrays |= split.listed_trials._asdict()
        if split.trial_row_indices is not None:
            arrays["trial_row_indices"] = split.trial_row_indices
        yield f"{protocol_name}/{split.name}", arrays


def read_protocol_group(paths: Iterable[str | Path]) -> ProtocolGroup:
    """Return the group whose `iter_protocol_group_records` were written to `paths`."""
    store = RecordStore(paths)
    header = json.loads(store.get_record(PROTOCOL_GROUP_RECORD_ID)["json"].tobytes())

    def read_split(protocol_name: str, split_name: str, training_group_id: str) -> Split:
        arrays = store.get_record(f"{protocol_name}/{split_name}")
        listed_trials = None
        if "is_genuine" in arrays:
            listed_trials = Trials(*(arrays[name] for name in Trials._fields))
        return Split(
            split_name,
            training_group_id,
            arrays["split_probe_indices"],
            arrays["split_gallery_indices"],
            listed_trials,
            arrays.get("trial_row_indices"),
        )

    protocols = {}
    for protocol_name, protocol_fields in header["protocols"].items():
        splits = [read_split(protocol_name, *names) for names in protocol_fields["splits"]]
        protocols[protocol_name] = Protocol(**protocol_fields | {"splits": splits})
    return ProtocolGroup(**header | {"protocols": protocols})
