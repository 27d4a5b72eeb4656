"""Open-set identification: the top match is accepted only if its score reaches a threshold.

TPIR is the fraction of mated probes whose top match is correct and accepted. FPIR is the fraction
of non-mated probes whose top match is accepted. A non-mated probe with no usable face was never
searched, and is excluded. One that lacks only some scores is a false positive at every threshold,
since any of those could be the highest.
"""

from collections.abc import Sequence

import numpy as np

from facereel.metrics.identification import IdentificationResult
from facereel.metrics.intervals import Estimates
from facereel.metrics.roc import ScoredPairs
from facereel.metrics.weighted_roc import WeightedRoc, estimate_roc_metrics

REPORTED_FPIR_PERCENTAGES = (1, 10)


def convert_to_scored_pairs(result: IdentificationResult) -> ScoredPairs:
    """Return one trial for each probe of `result`, such that their ROC is TPIR against FPIR.

    A misidentified mated probe gets the score -inf, so it is a miss at every threshold.
    """
    scores = np.where(result.is_mated & ~result.is_correct, -np.inf, result.top_match_scores)
    scores[result.is_incomplete & ~result.is_mated] = np.inf
    return ScoredPairs(result.probe_subjects, result.probe_subjects, result.is_mated, scores)


def estimate_tpir(
    result: IdentificationResult, fpir_percentages: Sequence[float], resample_counts: np.ndarray
) -> Estimates:
    """Return the TPIR of `result` in percent at each of `fpir_percentages`, for `resample_counts`.

    It is NaN at an FPIR that allows no false positive.
    """
    fpir_percentage_by_metric = {f"tpir_at_fpir_{fpir:g}": fpir for fpir in fpir_percentages}
    curve = WeightedRoc(convert_to_scored_pairs(result))
    estimates = estimate_roc_metrics(curve, fpir_percentage_by_metric, resample_counts)
    return {name: estimates[name] for name in fpir_percentage_by_metric}
