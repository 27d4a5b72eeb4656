"""Rank the gallery's subjects for unlabelled videos, and accept or reject each top match."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from facereel.datasets.model import UNLABELLED_ID_PREFIX
from facereel.errors import InputError
from facereel.faces.face_ids import parse_probe_id
from facereel.scores.store import FAILED_SCORE, ScoreStore

MATCH_COLUMNS = "probe rank subject video score failure person accepted threshold note".split()  # noqa: SIM905


def compute_non_mated_scores(score_store: ScoreStore) -> np.ndarray:
    """Return each probe's highest score against other subjects, omitting probes that have none.

    `score_store` holds the one split of `build_non_mated_group`.
    """
    group = score_store.protocol_group
    ((_, split),) = group.iter_splits()
    probe_subjects = group.subject_indices[split.probe_indices, None]
    is_impostor = probe_subjects != group.subject_indices[split.gallery_indices]
    score_matrix = score_store.read_score_matrix(split)
    top_scores = score_matrix.max(axis=1, where=is_impostor, initial=FAILED_SCORE)
    return top_scores[top_scores > FAILED_SCORE]


def compute_acceptance_threshold(
    non_mated_scores: np.ndarray, false_positive_percent: float
) -> float | None:
    """Return the score that at most `false_positive_percent` of new non-mated probes exceed, on
    average, or None if there are too few `non_mated_scores` to tell.

    A new score exceeds the k-th highest of n others with probability k / (n + 1).
    """
    k = int(round(false_positive_percent / 100 * (len(non_mated_scores) + 1), 9))
    return float(np.sort(non_mated_scores)[-k]) if k else None


def iter_match_table_chunks(
    score_store: ScoreStore, failure_by_probe: Mapping[str, str], threshold: float | None, note: str
) -> Iterator[pd.DataFrame]:
    """Yield a table for each probe in `score_store`, which holds the split of `build_probe_group`.

    It has a row for each gallery subject, best first, or else one row with the probe's entry in
    `failure_by_probe`. The top match is accepted if its score is strictly above `threshold`. If
    that is None, the first row has `note` instead.
    """
    group = score_store.protocol_group
    ((protocol_name, split),) = group.iter_splits()
    gallery_ids = group.ids[split.gallery_indices]
    subjects = np.array([group.subject_by_video[video_id] for video_id in gallery_ids], object)
    subject_indices = group.subject_indices[split.gallery_indices]
    score_matrix = score_store.read_score_matrix(split)
    ranking_matrix = score_store.read_ranking_scores(protocol_name, split, score_matrix)
    rows = zip(group.ids[split.probe_indices], score_matrix, ranking_matrix, strict=True)
    for probe_id, scores, ranking_scores in sorted(rows, key=lambda row: parse_probe_id(row[0])):
        # Precomputed features exist only for a video's target identity.
        if probe_id not in failure_by_probe:
            continue
        scored_count = np.sum(scores > FAILED_SCORE)
        ranked_entries = np.argsort(-ranking_scores, kind="stable")[:scored_count]
        _, first_occurrences = np.unique(subject_indices[ranked_entries], return_index=True)
        best_entries = ranked_entries[np.sort(first_occurrences)]
        if len(best_entries):
            columns = {
                "rank": np.arange(1, len(best_entries) + 1),
                "subject": subjects[best_entries].tolist(),
                "video": gallery_ids[best_entries].tolist(),
                "score": scores[best_entries].astype(float),
            }
        elif failure_by_probe[probe_id]:
            columns = {"failure": [failure_by_probe[probe_id]]}
        else:
            raise InputError("No video of the gallery has a usable face. Its videos.csv says why.")
        video_id, identity_number = parse_probe_id(probe_id)
        table = (
            pd.DataFrame(columns)
            .assign(probe=video_id.removeprefix(UNLABELLED_ID_PREFIX), person=identity_number)
            .reindex(columns=MATCH_COLUMNS)
        )
        if threshold is None:
            yield table.assign(note=[note] + [""] * (len(table) - 1))
        else:
            is_accepted = (table["rank"] == 1) & (table["score"] > threshold)
            yield table.assign(accepted=is_accepted.astype(int), threshold=threshold)
