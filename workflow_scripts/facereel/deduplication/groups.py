"""The near-duplicate videos of a dataset, and their cache format."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facereel.datasets.name_matching import find_name_matches
from facereel.storage.records import Arrays, RecordStore

DUPLICATES_RECORD_ID = "duplicate_groups"


class DuplicateGroups(NamedTuple):
    canonical_ids: dict[str, str]
    """For each video that is a near-duplicate, the id of the video that is used instead."""
    shared_frame_groups: list[list[str]]
    """Groups of videos that share frames. A near-duplicate is in one with its canonical video."""

    def to_arrays(self) -> Arrays:
        """Return the cache record, in which the groups are concatenated."""
        grouped_ids = [video_id for group in self.shared_frame_groups for video_id in group]
        return {
            "duplicate_ids": np.array(list(self.canonical_ids), dtype=str),
            "canonical_ids": np.array(list(self.canonical_ids.values()), dtype=str),
            "shared_frame_ids": np.array(grouped_ids, dtype=str),
            "group_sizes": np.array(list(map(len, self.shared_frame_groups)), dtype=np.int64),
        }

    def find_videos_sharing_frames(self, video_ids: Collection[str]) -> dict[str, str]:
        """Map each other video that shares a frame with any of `video_ids` to one such id."""
        match_by_video: dict[str, str] = {}
        for group in self.shared_frame_groups:
            if matches := [video_id for video_id in group if video_id in video_ids]:
                other_ids = (video_id for video_id in group if video_id not in video_ids)
                match_by_video |= dict.fromkeys(other_ids, matches[0])
        return match_by_video

    def find_overlapping_subjects(
        self,
        candidate_subject_by_video: Mapping[str, str],
        evaluation_subject_by_video: Mapping[str, str],
    ) -> set[str]:
        """Return the subjects of `candidate_subject_by_video` who share a name or a frame with a
        subject of `evaluation_subject_by_video`."""
        frame_matches = {
            candidate_subject_by_video[video_id]
            for video_id in self.find_videos_sharing_frames(evaluation_subject_by_video)
            if video_id in candidate_subject_by_video
        }
        name_matches = find_name_matches(
            candidate_subject_by_video.values(),
            evaluation_subject_by_video.values(),
            match_numbers=True,
        )
        return frame_matches.union(name_matches)


def read_duplicate_groups(paths: Iterable[str | Path]) -> DuplicateGroups:
    """Return the groups whose `to_arrays` record was written to `paths`."""
    record = RecordStore(paths).get_record(DUPLICATES_RECORD_ID)
    id_pairs = zip(record["duplicate_ids"].tolist(), record["canonical_ids"].tolist(), strict=True)
    groups = np.split(record["shared_frame_ids"], np.cumsum(record["group_sizes"]))[:-1]
    return DuplicateGroups(dict(id_pairs), [group.tolist() for group in groups])
