"""Export scores and predictions as tables."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from facereel.hashing import compute_file_sha256
from facereel.method.fitted import FAILED_COMPARISON_SCORE
from facereel.protocols.model import Split
from facereel.scores.identification import compute_split_identification
from facereel.scores.store import ScoreStore
from facereel.storage.atomic import write_json
from facereel.storage.spreadsheets import write_csv

EXPORT_FORMAT_VERSION = 1
EXPORT_ROWS_PER_CHUNK = 1_000_000


def write_export(
    table_path: Path,
    metadata_path: Path,
    chunks: Iterable[pd.DataFrame],
    metadata: Mapping[str, Any],
) -> None:
    """Write `chunks` to the CSV file `table_path`, and `metadata` to the JSON file `metadata_path`.

    The JSON file also gets the table's digest, because a truncated CSV file would still parse.
    """
    write_csv(table_path, chunks)
    write_json(
        metadata_path,
        {
            "format_version": EXPORT_FORMAT_VERSION,
            "table_sha256": compute_file_sha256(table_path),
            **metadata,
        },
    )


def _iter_split_chunks(
    score_store: ScoreStore, protocol_name: str, split: Split
) -> Iterator[pd.DataFrame]:
    trials = score_store.protocol_group.get_trials(protocol_name, split)
    scores = score_store.read_trial_scores(protocol_name, split, cache_failed_count=False)
    ids = pd.Index(score_store.protocol_group.ids.tolist())
    for start in range(0, len(trials.is_genuine), EXPORT_ROWS_PER_CHUNK):
        chunk = slice(start, start + EXPORT_ROWS_PER_CHUNK)
        yield pd.DataFrame(
            {
                "protocol": protocol_name,
                "fold": split.name,
                "video_a": pd.Categorical.from_codes(trials.probe_indices[chunk], ids),
                "video_b": pd.Categorical.from_codes(trials.reference_indices[chunk], ids),
                "same": trials.is_genuine[chunk].astype(np.int8),
                "score": np.maximum(scores[chunk].astype(np.float64), FAILED_COMPARISON_SCORE),
            },
            index=None if split.trial_row_indices is None else split.trial_row_indices[chunk],
        )


def iter_score_table_chunks(
    score_store: ScoreStore, protocol_names: Iterable[str]
) -> Iterator[pd.DataFrame]:
    """Yield a row for each trial of `protocol_names`, with its score from `score_store`.

    The pairs of folds keep the order of their list. A failed trial has `FAILED_COMPARISON_SCORE`.
    """
    for protocol_name in protocol_names:
        protocol = score_store.protocol_group.protocols[protocol_name]
        chunks = (
            chunk
            for split in protocol.splits
            for chunk in _iter_split_chunks(score_store, protocol_name, split)
        )
        if protocol.is_cross_validation:
            yield pd.concat(chunks).sort_index()
        else:
            yield from chunks


def convert_to_bob_table(scores: pd.DataFrame, subject_by_video: dict[str, str]) -> pd.DataFrame:
    """Return `scores`, a chunk of a score table, in the CSV format of bob.bio.base.

    bob treats a pair as genuine if its subject ids are equal, so those from `subject_by_video` are
    adjusted to agree with the column `same`. A failed genuine pair stays, as a false reject. A
    failed impostor pair has no row: bob would count a score of NaN as a failure to acquire, and add
    that to its false reject rate.
    """
    scores = scores[(scores["same"] == 1) | (scores["score"] > FAILED_COMPARISON_SCORE)]
    probe_ids = scores["video_a"].astype(str)
    reference_ids = scores["video_b"].astype(str)
    probe_subjects = probe_ids.map(subject_by_video)
    reference_subjects = reference_ids.map(subject_by_video)
    impostor_subjects = reference_subjects.where(
        reference_subjects != probe_subjects, reference_subjects + " (another person)"
    )
    return pd.DataFrame(
        {
            "probe_template_id": probe_ids,
            "probe_key": probe_ids,
            "probe_subject_id": probe_subjects,
            "bio_ref_template_id": reference_ids,
            "bio_ref_subject_id": probe_subjects.where(scores["same"] == 1, impostor_subjects),
            "score": scores["score"],
        }
    )


def iter_prediction_table_chunks(
    score_store: ScoreStore, protocol_names: Iterable[str], columns: list[str]
) -> Iterator[pd.DataFrame]:
    """Yield a table for each split of `protocol_names`, with the `columns` of each probe's
    identification result according to `score_store`."""
    group = score_store.protocol_group
    # The top match of a failed probe is -1, which selects the empty name at the end.
    subjects = np.array([*group.subject_by_video.values(), ""], dtype=object)
    for protocol_name in protocol_names:
        for split in group.protocols[protocol_name].splits:
            result = compute_split_identification(score_store, protocol_name, split)
            predicted_indices = np.append(split.gallery_indices, -1)[result.top_match_indices]
            yield pd.DataFrame(
                {
                    "protocol": protocol_name,
                    "probe": group.ids[split.probe_indices].tolist(),
                    "subject": subjects[split.probe_indices].tolist(),
                    "predicted": subjects[predicted_indices].tolist(),
                    "rank": result.mate_ranks,
                    "fold": split.name,
                    "enrolled": result.is_mated.astype(np.int8),
                    "score": np.maximum(result.top_match_scores, FAILED_COMPARISON_SCORE),
                }
            )[columns]
