"""A job's training set, loaded from the feature files of the splits and of external sources."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from facereel.datasets.model import get_subject
from facereel.method.inputs import MethodInputs
from facereel.method.training_set import TemplateLoader, TrainingSet
from facereel.storage.key_fields import Setting
from facereel.storage.records import RecordStore


@dataclass(frozen=True, kw_only=True)
class ExternalTrainingInputs:
    title: str
    features: list[Path]
    excluded_subjects: list[str]
    has_stills: bool
    """Each id holds unrelated photographs, and each of those is a sample of its own."""
    id_namespace: int
    """Equal numeric ids are one subject only in sources with the same value. The dataset's is 0."""


@dataclass(frozen=True, kw_only=True)
class TrainingInputs:
    split_key: Setting[str | None]
    """Which of a split's own training videos are used: one of `SPLIT_TRAINING_KEYS`, or None."""
    split_features: list[Path]
    external: list[ExternalTrainingInputs]
    held_out_cohort_size: Setting[int | None]

    def load(self, method: MethodInputs, group_id: str, *, as_cohort: bool = False) -> TrainingSet:
        """Return the training set of `method` for the training group `group_id`.

        If a cohort is held out, return the rest, or with `as_cohort` that cohort.
        """
        loaders, subjects = [], []
        for loader, subject, id_namespace in self._iter_samples(method, group_id):
            loaders.append(loader)
            subjects.append(f"{id_namespace}/{subject}" if subject.isdecimal() else subject)
        titles = [f"the training set of split {group_id}"] if self.split_key else []
        titles += [source.title for source in self.external]
        training_set = TrainingSet(" and ".join(titles), loaders, subjects)
        if not self.held_out_cohort_size:
            return training_set
        remainder, cohort = training_set.split_cohort(self.held_out_cohort_size)
        return cohort if as_cohort else remainder

    def _iter_samples(
        self, method: MethodInputs, group_id: str
    ) -> Iterator[tuple[TemplateLoader, str, int]]:
        if self.split_key:
            store, group = method.open_feature_store(self.split_features), method.protocol_group
            for video_id in group.training_ids_by_group[group_id][self.split_key]:
                if video_id in store:
                    subject = group.subject_by_video[video_id]
                    yield partial(store.load_template, video_id), subject, 0
        for source in self.external:
            store = method.open_feature_store(source.features)
            for video_id in select_included_videos(store, source.excluded_subjects):
                loaders = [partial(store.load_template, video_id)]
                if source.has_stills:
                    indices = range(len(store.get_record(video_id)["frames"]))
                    loaders = [partial(store.load_frame_template, video_id, i) for i in indices]
                subject = get_subject(video_id)
                yield from ((loader, subject, source.id_namespace) for loader in loaders)


def select_included_videos(store: RecordStore, excluded_subjects: Iterable[str]) -> list[str]:
    """Return the ids in `store`, except those of `excluded_subjects`."""
    excluded = set(excluded_subjects)
    return [video_id for video_id in store.ids if get_subject(video_id) not in excluded]
