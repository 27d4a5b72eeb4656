"""Which protocol groups a dataset has, and the arguments from which a job builds each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from facereel.config.schema import FOLDS_OR_STILLS, DatasetConfig, LfwConfig, YtfConfig
from facereel.datasets.recordings import describe_recordings
from facereel.datasets.source import DataSource
from facereel.errors import InputError
from facereel.graph.evaluation_dataset import EvaluationDataset
from facereel.protocols.folds import build_fold_group
from facereel.protocols.leave_one_out import build_leave_one_out_group
from facereel.protocols.model import (
    ALL_PAIRS_PROTOCOL,
    FOLDS_PROTOCOL,
    SPLIT_TRAINING_KEYS,
    ProtocolGroup,
)
from facereel.protocols.rep_ytf import (
    PROTOCOL_NAMES_BY_GROUP,
    REP_YTF_IMAGES_PROTOCOL,
    REP_YTF_PROTOCOL,
    build_rep_ytf_group,
)
from facereel.protocols.repeats import build_random_split_group
from facereel.protocols.split_file import build_split_file_group
from facereel.protocols.training_only import TRAINING_ONLY_PROTOCOL, build_training_only_group
from facereel.protocols.unlabelled import (
    NON_MATED_PROTOCOL,
    PROBES_PROTOCOL,
    build_non_mated_group,
    build_probe_group,
)

CALIBRATION_PROTOCOL = "calibration"
# The stills are preferred for training if they have this many times as many subjects as the folds.
# Folds resemble the test videos more, and need no outside data. Neither matters to a method that
# ranks the stills anyway, for which the ratio is 1.
MIN_STILLS_TO_FOLDS_RATIO = 3
# The arguments of a group's builder that are paths of a user's files.
FILE_ARGUMENTS = ("file", "trials")


class TrainingData(NamedTuple):
    split_key: str | None = None
    """Which of a split's own training videos are used: one of `SPLIT_TRAINING_KEYS`, or None."""
    sources: Sequence[DataSource] = ()
    """The external sources."""


@dataclass(eq=False)
class ProtocolPlan:
    """A protocol group as it is known before any job, and so before near-duplicates are found."""

    dataset: EvaluationDataset
    name: str
    builder: partial[ProtocolGroup]
    """Takes the subject of each video, and the ids of the near-duplicates to exclude."""
    extra_source: DataSource | None = None
    """The source of the ids that are not the dataset's videos."""
    has_folds: bool = False
    is_leave_one_out: bool = False
    is_for_matching: bool = False
    """It serves the matches of unlabelled videos, and so yields no benchmark result."""
    published_table: str | None = None
    """The key of its published results in `reporting/published.yaml`."""

    def __post_init__(self) -> None:
        self.sources = [self.dataset.videos, *filter(None, [self.extra_source])]
        arguments = self.builder.keywords
        self.file_paths = {key: arguments[key] for key in FILE_ARGUMENTS if arguments.get(key)}
        self._prefers_stills = cache(self._has_more_still_subjects)

    def build_group(self) -> ProtocolGroup:
        """Return the group as its job will build it if no near-duplicates are found."""
        return self.builder(self.dataset.videos.dataset.subject_by_video, ())

    @cached_property
    def group(self) -> ProtocolGroup:
        """The same without the trials that a file lists, which may be millions."""
        overrides = {"trials": None} if "trials" in self.file_paths else {}
        return self.builder(self.dataset.videos.dataset.subject_by_video, (), **overrides)

    def validate_splits(self) -> None:
        """Raise InputError if the splits are invalid."""
        self.group  # noqa: B018

    def select_training_data(
        self, names: Sequence[str], needs_stills: bool = False
    ) -> TrainingData:
        """Resolve a method's `training` setting, `names`. The stills are the last resort.

        `needs_stills` says that the method uses the stills as a dictionary.
        """
        if FOLDS_OR_STILLS in names:
            min_ratio = 1 if needs_stills else MIN_STILLS_TO_FOLDS_RATIO
            choice = "stills" if self._prefers_stills(min_ratio) else "other_folds"
            names = [choice if name == FOLDS_OR_STILLS else name for name in names]
        available_keys = SPLIT_TRAINING_KEYS if self.group.training_ids_by_group else ()
        split_key = next((key for key in available_keys if key in names), None)
        source_names = [name for name in names if name not in SPLIT_TRAINING_KEYS]
        if not (source_names or split_key):
            source_names = ["stills"]
        get_source = partial(self.dataset.sources.get_external_source, self.dataset.name)
        return TrainingData(split_key, list(dict.fromkeys(map(get_source, source_names))))

    def _has_more_still_subjects(self, min_ratio: int) -> bool:
        """Compare the stills with the training splits, in subjects who have several samples."""
        group, stills = self.group, self.dataset.stills
        if not group.training_ids_by_group or self.dataset.is_fallback_dictionary(stills):
            return False
        split_subjects = (group.subject_by_video[video] for video in group.get_training_ids())
        threshold = min_ratio * len(_find_repeated(split_subjects))
        still_subjects = _find_repeated(
            video.subject for video in stills.dataset.videos for _ in video.stills or [video]
        )
        # Finding the excluded subjects hashes every still, so it is done only if it can matter.
        if len(still_subjects) <= threshold:
            return False
        return len(still_subjects - self.dataset.get_excluded_subjects(stills).keys()) > threshold

    def check_folds_are_disjoint(self) -> None:
        """Raise InputError if a subject is in two folds, so that training on folds would leak."""
        first_fold_by_subject: dict[str, str] = {}
        for _, split in self.group.iter_splits() if self.has_folds else ():
            for video_id in self.group.get_split_ids([split]):
                subject = self.group.subject_by_video[video_id]
                first_fold = first_fold_by_subject.setdefault(subject, split.name)
                if first_fold != split.name:
                    raise InputError(
                        f"{subject} is in folds {first_fold} and {split.name} of "
                        f"{self.dataset.name}, so training would include a test subject. Correct "
                        "the pairs file, or give the method `training: stills`."
                    )


def _find_repeated(subjects: Iterable[str]) -> set[str]:
    return {subject for subject, count in Counter(subjects).items() if count > 1}


def get_group_names(dataset: EvaluationDataset) -> dict[str, str]:
    """Return the group of each protocol of `dataset`, except those of leave-one-out."""
    names = [FOLDS_PROTOCOL] if dataset.videos.dataset.pairs else []
    group_names = {name: name for name in (*names, *dataset.entry.protocols)}
    if getattr(dataset.entry, "rep_ytf", None):
        for group_name, protocol_names in PROTOCOL_NAMES_BY_GROUP.items():
            group_names |= dict.fromkeys(protocol_names, group_name)
    return group_names


def _describe_missing_pairs(entry: DatasetConfig) -> str:
    """A benchmark is compared in all pairs only because its pairs file was not found."""
    if not isinstance(entry, LfwConfig | YtfConfig):
        return ""
    name = "pairs.txt" if isinstance(entry, LfwConfig) else "splits.txt"
    return f"No {name} was found in {entry.root}. Put it there, or set the dataset's `pairs`."


def _expand_path(path: str | None) -> str | None:
    return str(Path(path).expanduser()) if path else None


def plan_protocols(dataset: EvaluationDataset, name: str) -> ProtocolPlan:
    """Return the plan of the protocol group `name` on `dataset`."""
    listing, entry = dataset.videos.dataset, dataset.entry
    make_plan = partial(ProtocolPlan, dataset, name)
    if name in (FOLDS_PROTOCOL, CALIBRATION_PROTOCOL):
        is_generated = listing.has_generated_pairs
        builder = partial(
            build_fold_group,
            pairs=listing.pairs,
            is_generated=is_generated,
            is_official=listing.is_official,
            is_calibration=name == CALIBRATION_PROTOCOL,
            notes=describe_recordings(listing.recording_by_video) if is_generated else [],
        )
        return make_plan(builder, has_folds=name == FOLDS_PROTOCOL)
    if name == ALL_PAIRS_PROTOCOL:
        builder = partial(
            build_leave_one_out_group,
            dataset_name=dataset.name,
            condition_by_video=listing.condition_by_video,
            unpaired_videos=dataset.unpaired_videos,
            recording_by_video=listing.recording_by_video,
            limit_hint="" if listing.pairs else _describe_missing_pairs(entry),
        )
        return make_plan(builder, is_leave_one_out=True)
    if name == PROBES_PROTOCOL:
        probes = dataset.sources.get_probes(dataset.name)
        builder = partial(build_probe_group, probes=list(probes.dataset.subject_by_video))
        return make_plan(builder, probes, is_for_matching=True)
    if name == NON_MATED_PROTOCOL:
        builder = partial(
            build_non_mated_group,
            unpaired_videos=dataset.unpaired_videos,
            false_positive_percent=dataset.config.false_positive_rate,
        )
        return make_plan(builder, is_for_matching=True)
    if name == TRAINING_ONLY_PROTOCOL:
        return make_plan(partial(build_training_only_group))
    if name in PROTOCOL_NAMES_BY_GROUP:
        builder = partial(build_rep_ytf_group, file=str(_expand_path(getattr(entry, "rep_ytf"))))  # noqa: B009
        if name != REP_YTF_IMAGES_PROTOCOL:
            return make_plan(builder, published_table=REP_YTF_PROTOCOL)
        images = dataset.sources.by_name[f"{dataset.name}+images"]
        builder = partial(builder, subject_by_image=images.dataset.subject_by_video)
        return make_plan(builder, images)
    return make_plan(_bind_custom_builder(dataset, name))


def _bind_custom_builder(dataset: EvaluationDataset, name: str) -> partial[ProtocolGroup]:
    settings = dataset.entry.protocols[name]
    if settings.file or settings.trials:
        return partial(
            build_split_file_group,
            name=name,
            has_listed_trials=bool(settings.trials),
            file=_expand_path(settings.file),
            trials=_expand_path(settings.trials),
        )
    return partial(
        build_random_split_group,
        name=name,
        unpaired_videos=dataset.unpaired_videos,
        seed=dataset.config.seed,
        recording_by_video=dataset.videos.dataset.recording_by_video,
        **settings.model_dump(include={"gallery", "repeats", "train", "strangers"}),
    )
