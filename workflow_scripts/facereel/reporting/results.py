"""Loads the scores of several methods on one protocol group, with their metadata."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from facereel.datasets.model import get_subject
from facereel.errors import InputError
from facereel.faces.detection_stats import (
    DetectionStats,
    check_detection_failure_rate,
    read_detection_stats,
)
from facereel.hashing import hash_json
from facereel.metrics.bootstrap import resample_subjects
from facereel.metrics.identification import IdentificationResult
from facereel.metrics.roc import ScoredPairs
from facereel.protocols.model import Protocol, read_protocol_group
from facereel.reporting.inputs import ReportInputs, ScoreSetInputs
from facereel.scores.identification import compute_split_identification
from facereel.scores.store import UNUSED_ROWS_RECORD_ID, ScoreStore

# Its keys are those of the .json file beside exported scores.
ResultMetadata = dict[str, Any]
StatsByVideo = Mapping[str, DetectionStats]


class MethodResult(NamedTuple):
    """The scores of one method or imported system."""

    metadata: ResultMetadata
    scores: ScoreStore
    calibration_scores: ScoreStore
    """The same as `scores`, unless the folds were scored again to train thresholds."""
    threshold_folds: Mapping[str, Sequence[int]]
    """For each fold, the other folds on which its threshold is trained."""


def _summarize_external_source(
    stats_by_video: StatsByVideo, excluded_subjects: Collection[str]
) -> ResultMetadata:
    """Return the metadata of the stills or of a training set, without `excluded_subjects`."""
    included = {
        video_id: stats
        for video_id, stats in stats_by_video.items()
        if get_subject(video_id) not in excluded_subjects
    }
    subjects = {get_subject(video_id) for video_id, stats in included.items() if stats.faces_found}
    face_count = sum(stats.faces_found for stats in included.values())
    return {
        "used": face_count,
        "people": len(subjects),
        "without_face": sum(stats.frames_processed for stats in included.values()) - face_count,
        "digest": hash_json({video_id: stats.content_hash for video_id, stats in included.items()}),
        "unreadable": sum(stats.frames_unreadable for stats in included.values()),
        "people_left_out": len(excluded_subjects),
    }


def _summarize_detection(stats_tables: Sequence[StatsByVideo]) -> ResultMetadata:
    """Return the detection failures in `stats_tables`, of which a fusion may have several."""
    unreadable_counts = [
        sum(stats.frames_unreadable for stats in table.values()) for table in stats_tables
    ]
    entries = [entry for table in stats_tables for entry in table.items()]
    return {
        "frames_unreadable": max(unreadable_counts, default=0),
        "failed_videos": {video: stats.failure for video, stats in entries if stats.failure},
        "damaged_videos": {
            video: stats.decode_error for video, stats in entries if stats.decode_error
        },
        "unused_streams": sorted({video for video, stats in entries if stats.unused_streams}),
        "close_choices": sorted({video for video, stats in entries if stats.runner_up_area_ratio}),
    }


def _compute_data_digest(stats_tables: Sequence[StatsByVideo]) -> str:
    hash_by_video = {
        video_id: stats.content_hash for table in stats_tables for video_id, stats in table.items()
    }
    return hash_json(hash_by_video) if hash_by_video else ""


def _describe_unused_rows(method: str, scores: ScoreStore) -> list[str]:
    """Return a note if the imported `scores` had rows that are not trials of the protocol."""
    if UNUSED_ROWS_RECORD_ID not in scores.record_store:
        return []
    row_count = int(scores.record_store.get_record(UNUSED_ROWS_RECORD_ID)["count"])
    return [f"Rows of {method} that match no protocol trial: {row_count:,}."] if row_count else []


class EvaluationResults:
    """The protocols, scores and bootstrap resamples from which one table or figure is built."""

    def __init__(self, inputs: ReportInputs) -> None:
        """Open the protocol group and the scores that `inputs` lists."""
        self.protocol_group = read_protocol_group(inputs.protocol)
        self.notes = inputs.notes
        self.resample_count = inputs.resample_count
        self._seed = inputs.seed
        self._read_detection_stats = cache(read_detection_stats)
        self._identification_cache: dict[tuple[ScoreStore, str], list[IdentificationResult]] = {}
        requested_names = inputs.protocol_names or self.protocol_group.protocols
        self.protocol_names: list[str] = [
            name for name in requested_names if name in self.protocol_group.protocols
        ]
        if not self.protocol_names:
            raise InputError(
                "Without its near-duplicate videos, the dataset has no protocol "
                f"{' or '.join(requested_names)}. videos.csv lists them under duplicate_of. "
                "Add other videos."
            )
        self.method_results = list(map(self._load_method_result, inputs.score_sets))

    @property
    def protocol(self) -> Protocol:
        """The first requested protocol. Most tables have only one."""
        return self.protocol_group.protocols[self.protocol_names[0]]

    @cached_property
    def resample_counts(self) -> np.ndarray:
        """The bootstrap resamples that all methods share, as `resample_subjects` returns them."""
        subject_count = self.protocol_group.subject_indices.max() + 1
        return resample_subjects(subject_count, draws=self.resample_count, seed=self._seed)

    def _load_method_result(self, inputs: ScoreSetInputs) -> MethodResult:
        scores = calibration_scores = ScoreStore(self.protocol_group, inputs.scores)
        if inputs.calibration_scores:
            calibration_group = read_protocol_group(inputs.calibration_protocol)
            calibration_scores = ScoreStore(calibration_group, inputs.calibration_scores)
        metadata = self._build_metadata(inputs, scores)
        return MethodResult(metadata, scores, calibration_scores, inputs.threshold_folds)

    def _build_metadata(self, inputs: ScoreSetInputs, scores: ScoreStore) -> ResultMetadata:
        """Add to the metadata in `inputs` what is known only after the jobs have run."""
        metadata = inputs.metadata
        group = self.protocol_group
        stats_tables = list(map(self._read_detection_stats, inputs.detection_stats))
        for stats_by_video in stats_tables:
            check_detection_failure_rate(metadata["dataset"], stats_by_video)
        external_sources = {
            source.key: _summarize_external_source(
                self._read_detection_stats(*source.detection_stats), set(source.excluded_subjects)
            )
            for source in inputs.external_sources
        }
        stills = external_sources.pop("stills", None)
        notes = [*group.notes, *_describe_unused_rows(metadata["method"], scores)]
        is_fitted = metadata["fitted_on_folds"]
        return {
            **metadata,
            **group.metadata,
            "notes": [*metadata["notes"], *notes],
            "caption_notes": [*metadata["caption_notes"], *notes],
            "official": self.protocol.is_official,
            "stills": stills,
            "training_sets": external_sources,
            **_summarize_detection(stats_tables),
            "kept_from_training": group.metadata["kept_from_training"] if is_fitted else [],
            "data_digest": _compute_data_digest(stats_tables),
            "people": group.subject_by_video,
        }

    def iter_scored_pairs(
        self, method_result: MethodResult, protocol_name: str | None = None
    ) -> Iterator[ScoredPairs]:
        """Yield the trials of `method_result` in `protocol_name`, by default the first protocol.

        They are read one split at a time, since together they may not fit in memory.
        """
        protocol_name = protocol_name or self.protocol_names[0]
        group = self.protocol_group
        observed_labels = set()
        for split in group.protocols[protocol_name].splits:
            scores = method_result.scores.read_trial_scores(protocol_name, split)
            probes, references, is_genuine = group.get_trials(protocol_name, split)
            observed_labels |= {is_genuine.any(), is_genuine.all()}
            # Rebinding frees the video indices before the caller allocates its arrays.
            probes, references = group.subject_indices[probes], group.subject_indices[references]
            yield ScoredPairs(probes, references, is_genuine, scores)
        if len(observed_labels) < 2:
            raise InputError(
                f"Without near-duplicate videos, {protocol_name} lacks genuine pairs or impostor "
                "pairs. videos.csv lists the near-duplicates under duplicate_of. Add other videos."
            )

    def get_identification_results(
        self, method_result: MethodResult, protocol_name: str | None = None
    ) -> list[IdentificationResult]:
        """Return the gallery searches of `method_result` for each split of `protocol_name`.

        The default is the first protocol. They are cached, since a table and its caption use them.
        """
        protocol_name = protocol_name or self.protocol_names[0]
        key = method_result.scores, protocol_name
        if key not in self._identification_cache:
            self._identification_cache[key] = [
                compute_split_identification(method_result.scores, protocol_name, split)
                for split in self.protocol_group.protocols[protocol_name].splits
            ]
        return self._identification_cache[key]
