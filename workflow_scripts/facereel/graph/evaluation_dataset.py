"""A dataset under evaluation, and which subjects of other sources it excludes from training."""

from functools import cache, cached_property

from facereel.config.schema import Config
from facereel.datasets.model import Note
from facereel.datasets.name_matching import find_name_matches
from facereel.datasets.source import DataSource
from facereel.graph.leakage import check_leave_out, find_excluded_subjects
from facereel.graph.sources import SourceRegistry


class EvaluationDataset:
    """An external source is the stills or another dataset, used for training or as a dictionary."""

    def __init__(self, config: Config, sources: SourceRegistry, name: str) -> None:
        """Look up the dataset `name` of `config` in `sources`, without reading it."""
        self.videos = sources.get_videos(name)
        self.stills = sources.get_external_source(name, "stills")
        self.name, self.config, self.sources = name, config, sources
        self.entry = config.datasets[name]
        self.get_excluded_subjects = cache(self._find_excluded_subjects)

    @property
    def has_probes(self) -> bool:
        """Whether the config names a directory of unlabelled videos to match with it."""
        return f"{self.name}+probes" in self.sources.by_name

    @property
    def title(self) -> str:
        """Its name in a figure, where synthetic data must be labelled."""
        return f"{self.name} (synthetic faces)" if self.videos.render_settings else self.name

    def is_fallback_dictionary(self, source: DataSource) -> bool:
        """Return whether `source` consists of this dataset's subjects who are in no pair."""
        return (source.owner, source.role) == (self.name, "stills") and not source.render_settings

    @cached_property
    def unpaired_videos(self) -> list[str]:
        """The videos of the fallback dictionary, which generated protocols must not contain."""
        is_fallback = self.is_fallback_dictionary(self.stills)
        return list(self.stills.dataset.subject_by_video) if is_fallback else []

    def get_evaluation_videos(self, source: DataSource) -> dict[str, str]:
        """Return the subject of each video that may be evaluated when `source` is external data."""
        unpaired = source.dataset.subject_by_video if self.is_fallback_dictionary(source) else {}
        return {
            video_id: subject
            for video_id, subject in self.videos.dataset.subject_by_video.items()
            if video_id not in unpaired
        }

    def _find_excluded_subjects(self, source: DataSource) -> dict[str, str]:
        """Return the subjects of the external `source` who must not be used, with the causes."""
        check_leave_out(self.config, source, self.sources.by_name)
        return find_excluded_subjects(
            source, self.videos, self.get_evaluation_videos(source), self.config.stills.leave_out
        )

    def get_included_subjects(self, source: DataSource) -> set[str]:
        """Return the subjects of the external `source` who are not excluded for leakage."""
        subjects = set(source.dataset.subject_by_video.values())
        return subjects - self.get_excluded_subjects(source).keys()

    def describe_numeric_overlap(self, source: DataSource) -> list[Note]:
        """Return a note on the subjects of `source` who are used under a tested numeric id."""
        matches = find_name_matches(
            self.get_included_subjects(source),
            self.get_evaluation_videos(source).values(),
            match_numbers=True,
        )
        if not matches:
            return []
        summary = (
            f"Subjects of {self.get_source_title(source)} with the same numeric id as a tested "
            f"subject, assumed to be other people: {len(matches):,}"
        )
        return [Note(summary, matches[0])]

    def get_source_key(self, source: DataSource) -> str:
        """Return the key of the external `source` in a result's metadata."""
        return "stills" if source is self.stills else source.owner

    def get_source_title(self, source: DataSource) -> str:
        """Return the name of the external `source` in a sentence."""
        return "the stills" if source is self.stills else source.owner
