"""Read a splits file: columns role and video, and optionally split, template and source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from facereel.datasets.delimited import TableRecord, normalize_label, read_table_records
from facereel.datasets.header_validation import (
    SPLIT_SYNONYMS,
    describe_unused_columns,
    reject_misnamed_columns,
)
from facereel.datasets.model import Note
from facereel.datasets.name_matching import VideoIdResolver, find_name_matches
from facereel.errors import InputError
from facereel.protocols.model import has_genuine_and_impostor_pairs

# The values are indices into `SplitEntries`.
ROLE_INDEX_BY_NAME = {"train": 0, "training": 0, "gallery": 1, "probe": 2, "probes": 2}
DEFAULT_SPLIT_NAME = "1"
# For each optional column, a pattern of the other headings that probably mean it.
OPTIONAL_COLUMN_SYNONYMS = {
    "split": f"{SPLIT_SYNONYMS}|trial",
    "template": "set",
    "source": "media|recording",
}


@dataclass
class SplitEntry:
    """A video or a multi-video template, in one role of one split."""

    first_line_number: int
    subject: str
    videos_by_source: dict[str, list[str]] = field(default_factory=dict)
    line_number_by_video: dict[str, int] = field(default_factory=dict)

    @property
    def video_groups(self) -> list[list[str]]:
        """The video ids of each source, sorted so that equal templates compare equal."""
        return sorted(map(sorted, self.videos_by_source.values()))


class SplitEntries(NamedTuple):
    """The entries in each role of one split, by template name or video id."""

    training: dict[str, SplitEntry]
    gallery: dict[str, SplitEntry]
    probes: dict[str, SplitEntry]


def read_split_table(
    path: Path, subject_by_video: Mapping[str, str]
) -> tuple[dict[str, SplitEntries], list[Note]]:
    """Return the splits of the file `path` by name, and a note on any unused columns.

    Raise InputError if a split is invalid or names a video that is not in `subject_by_video`.
    """
    records = read_table_records(path, required_columns=("role", "video"))
    if not records:
        raise InputError(f"{path} has no rows below its header. Add one for each video and role.")
    headings = records[0].cells.keys()
    reject_misnamed_columns(path, headings, OPTIONAL_COLUMN_SYNONYMS)
    resolver = VideoIdResolver(subject_by_video)
    splits: dict[str, SplitEntries] = {}
    for record in records:
        _add_record(path, record, splits, resolver)
    requires_training = any(split.training for split in splits.values())
    for split_name, split in splits.items():
        _check_split(path, split_name, split, requires_training)
    used_columns = ["role", "video", *OPTIONAL_COLUMN_SYNONYMS]
    return splits, describe_unused_columns("splits file", headings, used_columns)


def _add_record(
    path: Path, record: TableRecord, splits: dict[str, SplitEntries], resolver: VideoIdResolver
) -> None:
    """Add the video that `record` names to its entry in `splits`."""
    location = f"{path}, line {record.line_number}"
    cells = record.cells
    role_index = ROLE_INDEX_BY_NAME.get(cells["role"].casefold())
    if role_index is None:
        raise InputError(
            f"{location}: the role is '{cells['role']}'. Write train, gallery or probe."
        )
    split_name = normalize_label(cells.get("split", DEFAULT_SPLIT_NAME))
    if not split_name:
        raise InputError(f"{location}: the split is empty. Fill it in on every row.")
    video_id = resolver.resolve_video_id(cells["video"], location)
    subject = resolver.subject_by_video[video_id]
    entry_name = normalize_label(cells.get("template", "")) or video_id
    entries = splits.setdefault(split_name, SplitEntries({}, {}, {}))[role_index]
    entry = entries.setdefault(entry_name, SplitEntry(record.line_number, subject))
    if entry.subject != subject:
        raise InputError(
            f"{location}: the template {entry_name} has the subject {entry.subject} on line "
            f"{entry.first_line_number}, but {subject} here. Use different template names for "
            "different subjects."
        )
    first_line_number = entry.line_number_by_video.setdefault(video_id, record.line_number)
    if first_line_number != record.line_number:
        raise InputError(
            f"{location}: this repeats line {first_line_number}. Delete one of the rows."
        )
    source = normalize_label(cells.get("source", "")) or video_id
    entry.videos_by_source.setdefault(source, []).append(video_id)


def _check_split(path: Path, name: str, split: SplitEntries, requires_training: bool) -> None:
    first_line_number = min(entry.first_line_number for role in split for entry in role.values())
    description = f"{path}, line {first_line_number}: split {name}, which starts here,"
    required_roles = {"gallery": split.gallery, "probe": split.probes}
    if requires_training:
        required_roles["train"] = split.training
    for role, entries in required_roles.items():
        if not entries:
            raise InputError(
                f"{description} has no row with the role {role}. Add one, or delete the split."
            )
    _check_subjects_are_disjoint(path, name, split)
    for entry_name in split.gallery.keys() & split.probes.keys():
        gallery_entry = split.gallery[entry_name]
        probe_entry = split.probes[entry_name]
        if gallery_entry.video_groups != probe_entry.video_groups:
            raise InputError(
                f"{path}, line {probe_entry.first_line_number}: the template {entry_name} has "
                f"different videos in the gallery, on line {gallery_entry.first_line_number}. "
                "Rename one of them."
            )
    subject_by_entry = {key: entry.subject for key, entry in (split.gallery | split.probes).items()}
    if not has_genuine_and_impostor_pairs(subject_by_entry, split.probes, split.gallery):
        raise InputError(
            f"{description} needs two subjects, and a probe whose subject has another video in "
            "the gallery. Add rows."
        )


def _check_subjects_are_disjoint(path: Path, name: str, split: SplitEntries) -> None:
    """Raise InputError if a training subject of `split` has the name of a test subject."""
    test_entries = [*split.gallery.values(), *split.probes.values()]
    # In reverse order, so that each subject keeps its first entry.
    test_entry_by_subject = {entry.subject: entry for entry in reversed(test_entries)}
    training_entry_by_subject = {
        entry.subject: entry for entry in reversed(split.training.values())
    }
    leaked_subjects = find_name_matches(
        training_entry_by_subject, test_entry_by_subject, match_numbers=True
    )
    if not leaked_subjects:
        return
    subject = test_subject = leaked_subjects[0]
    if subject not in test_entry_by_subject:
        test_subject = find_name_matches(test_entry_by_subject, [subject], match_numbers=True)[0]
    raise InputError(
        f"{path}, line {training_entry_by_subject[subject].first_line_number}: split {name} trains "
        f"on {subject}, and tests {test_subject} on line "
        f"{test_entry_by_subject[test_subject].first_line_number}. Use each subject either for "
        "training or for testing."
    )
