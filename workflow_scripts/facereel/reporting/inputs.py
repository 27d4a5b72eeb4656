"""The files and settings that every table, figure and export of scores is made from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facereel.storage.key_fields import RefreshedTargets


@dataclass(frozen=True)
class ExternalSourceInputs:
    """The stills or another training set, as one method used it."""

    key: str
    """`stills`, or the dataset's name."""
    detection_stats: list[Path]
    excluded_subjects: list[str]


@dataclass(frozen=True, kw_only=True)
class ScoreSetInputs:
    """One row of a table."""

    metadata: dict[str, Any]
    scores: list[Path]
    detection_stats: list[Path]
    external_sources: list[ExternalSourceInputs]
    leakage_checks: list[Path]
    """Not read: they exist only if their checks passed."""
    threshold_folds: dict[str, list[int]] = field(default_factory=dict)
    """For each fold, the other folds whose scores set its threshold."""
    calibration_protocol: list[Path] = field(default_factory=list)
    calibration_scores: list[Path] = field(default_factory=list)
    """Only if the folds are scored again for that, by models that saw neither fold."""


@dataclass(frozen=True, kw_only=True)
class ReportInputs:
    protocol: list[Path]
    protocol_names: list[str]
    """Empty for all protocols of the group."""
    score_sets: list[ScoreSetInputs]
    notes: list[str] = field(default_factory=list)
    """Sentences for the caption."""
    resample_count: int = 0
    seed: int = 0
    listings: list[Path] = field(default_factory=list)
    """The `videos.csv` and `stills.csv` that the caption refers to."""
    exports: RefreshedTargets = field(default_factory=list)
    """Existing score files of the same rows, which must not be left to disagree with the report."""


@dataclass(frozen=True)
class GroupColumn:
    """A manifest column by which a table is broken down."""

    name: str
    value_by_video: dict[str, str]
    false_positive_percent: float
    """The overall rate at which the threshold that all groups share is set."""
