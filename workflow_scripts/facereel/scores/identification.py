"""Compute the identification result of each probe of a split, from cached scores."""

from facereel.metrics.identification import IdentificationResult, search_gallery
from facereel.protocols.model import Split
from facereel.scores.store import ScoreStore


def compute_split_identification(
    score_store: ScoreStore, protocol_name: str, split: Split
) -> IdentificationResult:
    """Search the gallery of `split` in `protocol_name` for each probe, by `score_store`."""
    group = score_store.protocol_group
    score_matrix = score_store.read_score_matrix(split)
    return search_gallery(
        score_matrix,
        score_store.read_ranking_scores(protocol_name, split, score_matrix),
        group.subject_indices[split.probe_indices],
        group.subject_indices[split.gallery_indices],
        group.get_trial_mask(protocol_name, split),
        score_store.get_usable_mask(split.training_group_id)[split.gallery_indices],
    )
