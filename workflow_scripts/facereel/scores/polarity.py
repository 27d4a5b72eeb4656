"""Detect scores of reversed polarity, which fall with similarity as distances do."""

import numpy as np

from facereel.metrics.roc import compute_roc
from facereel.protocols.model import ProtocolGroup, Split, Trials
from facereel.scores.store import FAILED_SCORE, ScoreStore

# A protocol with more pairs than this is subsampled to about this many.
MAX_SAMPLED_TRIALS = 200_000
# A subsample takes no further split once it has this many genuine pairs.
MIN_GENUINE_PAIRS = 100
# Scores are reversed if their AUC is below this, and below 0.5 by this many standard errors.
MAX_REVERSED_AUC = 0.45
MIN_STANDARD_ERRORS = 1.645


def _sample_trials(group: ProtocolGroup, protocol_name: str, split: Split, stride: int) -> Trials:
    """Return about one in `stride` of the trials of `split`, and all listed genuine trials."""
    if not split.listed_trials:
        sampled_split = split._replace(probe_indices=split.probe_indices[::stride])
        return group.get_trials(protocol_name, sampled_split)
    is_sampled = split.listed_trials.is_genuine.copy()
    is_sampled[::stride] = True
    return Trials(*(column[is_sampled] for column in split.listed_trials))


def is_polarity_reversed(score_store: ScoreStore, protocol_name: str) -> bool:
    """Return whether, in `score_store`, the impostor pairs of `protocol_name` score significantly
    higher than its genuine pairs. Failed pairs are ignored."""
    group = score_store.protocol_group
    splits = group.protocols[protocol_name].splits
    stride = sum(split.pair_count for split in splits) // MAX_SAMPLED_TRIALS + 1
    samples = []
    genuine_count = 0
    for split in splits:
        trials = _sample_trials(group, protocol_name, split, stride)
        scores = score_store.read_pair_scores(
            split.training_group_id, trials.probe_indices, trials.reference_indices
        )
        samples.append((scores, trials.is_genuine))
        genuine_count += int(np.count_nonzero(trials.is_genuine))
        # Each further split is another pass over the stored scores.
        if stride > 1 and genuine_count >= MIN_GENUINE_PAIRS:
            break
    scores, is_genuine = map(np.concatenate, zip(*samples, strict=True))
    has_score = scores > FAILED_SCORE
    scores = scores[has_score]
    is_genuine = is_genuine[has_score]
    if is_genuine.all() or not is_genuine.any():
        return False
    # The standard error of the AUC of scores that are independent of the labels.
    standard_error = np.sqrt((1 / is_genuine.sum() + 1 / (~is_genuine).sum()) / 12)
    max_auc = min(MAX_REVERSED_AUC, 0.5 - MIN_STANDARD_ERRORS * standard_error)
    return bool(compute_roc(scores, is_genuine).auc < max_auc)
