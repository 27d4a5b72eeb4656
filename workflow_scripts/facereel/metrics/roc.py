"""The ROC curve and its metrics. A score at or above the threshold is accepted.

A failed pair has the score -inf. A failed genuine pair is a false reject at every threshold. A
failed impostor pair is excluded, since counting it as a true reject would lower the FAR.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from facereel.metrics.bootstrap import divide_or_nan

PAIRS_PER_CHUNK = 1_000_000
# The false accept rates at which the curves of several splits are averaged.
FAR_GRID = np.union1d(np.logspace(-8, 0, 801), np.linspace(0, 1, 1001))
# Multiplies a target FAR, so that a FAR which exceeds it only by rounding error is allowed.
FAR_TOLERANCE_FACTOR = 1 + 1e-12


def _iter_chunk_slices(pair_count: int) -> Iterator[slice]:
    for start in range(0, pair_count, PAIRS_PER_CHUNK):
        yield slice(start, start + PAIRS_PER_CHUNK)


class ScoredPairs(NamedTuple):
    """Trials as arrays of shape (pair_count,). Subjects are given by index."""

    probe_subjects: np.ndarray
    reference_subjects: np.ndarray
    is_genuine: np.ndarray
    scores: np.ndarray

    @classmethod
    def concatenate(cls, pair_sets: Iterable[ScoredPairs]) -> ScoredPairs:
        """Return the pairs of all `pair_sets`, in order."""
        return cls(*map(np.concatenate, zip(*pair_sets, strict=True)))

    @property
    def is_identification(self) -> bool:
        """Whether each trial has only one subject, as a gallery search has."""
        return np.array_equal(self.probe_subjects, self.reference_subjects)

    def iter_chunks(self) -> Iterator[ScoredPairs]:
        """Yield views of consecutive pairs, which keeps temporary arrays small."""
        for chunk_slice in _iter_chunk_slices(len(self.is_genuine)):
            yield ScoredPairs(*(column[chunk_slice] for column in self))

    def iter_labelled_chunks(self, labels: np.ndarray) -> Iterator[tuple[ScoredPairs, np.ndarray]]:
        """Yield each chunk with its slice of `labels`, shape (pair_count,)."""
        label_chunks = (labels[chunk_slice] for chunk_slice in _iter_chunk_slices(len(labels)))
        return zip(self.iter_chunks(), label_chunks, strict=True)


def _take_per_curve(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return one of `values` (..., point_count) for each curve, at `indices` (...)."""
    return np.take_along_axis(values, indices[..., None], axis=-1)[..., 0]


class Roc(NamedTuple):
    """Rates as fractions, shape (..., point_count), from (0, 0) on.

    Leading axes are resamples, and the metrics keep them. The last TAR is 1 minus the fraction of
    genuine pairs that failed. Without both genuine and impostor pairs, the metrics are NaN.
    """

    far: np.ndarray
    tar: np.ndarray

    @property
    def auc(self) -> np.ndarray:
        """The probability that a genuine pair outscores an impostor pair. A tie counts half."""
        return np.trapezoid(self.tar, self.far)

    @property
    def eer(self) -> np.ndarray:
        """The rate at which FAR equals 1 - TAR, interpolated linearly between points."""
        rate_sums = self.far + self.tar
        end_index = np.argmax(rate_sums >= 1, axis=-1)
        start_far = _take_per_curve(self.far, end_index - 1)
        end_far = _take_per_curve(self.far, end_index)
        start_sum = _take_per_curve(rate_sums, end_index - 1)
        end_sum = _take_per_curve(rate_sums, end_index)
        return start_far + (end_far - start_far) * (1 - start_sum) / (end_sum - start_sum)

    def get_tar_at_far(self, far: float) -> np.ndarray:
        """Return the highest TAR of any threshold whose FAR is at most `far`, a fraction."""
        point_count = np.sum(self.far <= far * FAR_TOLERANCE_FACTOR, axis=-1)
        return np.where(point_count > 0, _take_per_curve(self.tar, point_count - 1), np.nan)

    def get_tars_at_fars(self, fars: np.ndarray) -> np.ndarray:
        """Return `get_tar_at_far` for each of `fars`. The curve must have no leading axis."""
        return self.tar[self.far.searchsorted(fars * FAR_TOLERANCE_FACTOR, "right") - 1]


def _count_distinct_scores(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `scores` other than -inf, in ascending order, and their counts."""
    return np.unique(scores[scores > -np.inf], return_counts=True)


def assign_roc_segments(scores: np.ndarray, is_genuine: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the index of the ROC's line segment on which each pair lies, and the segment count.

    `scores` and `is_genuine` have shape (pair_count,). Segment 0 has the highest scores. A run of
    pairs of one class is one segment under any weights, and so is a tie. Failed pairs get the
    index after the last segment.
    """
    thresholds = _count_distinct_scores(scores[is_genuine])[0]
    padded_thresholds = np.append(thresholds, np.nan)
    # Bins in descending order: above the highest genuine score, equal to it, between it and the
    # next, and so on. The last bin has the failed pairs.
    failed_bin = 2 * len(thresholds) + 1
    bin_indices = np.empty(len(scores), np.int32)
    bin_has_class = np.zeros((failed_bin + 1, 2), bool)
    for chunk_slice in _iter_chunk_slices(len(scores)):
        chunk_scores = scores[chunk_slice]
        lower_counts = thresholds.searchsorted(chunk_scores)
        is_tied = padded_thresholds[lower_counts] == chunk_scores
        bin_indices[chunk_slice] = np.where(
            chunk_scores > -np.inf, failed_bin - 1 - 2 * lower_counts - is_tied, failed_bin
        )
        bin_has_class[bin_indices[chunk_slice], is_genuine[chunk_slice].view(np.uint8)] = True

    occupied_bins = np.flatnonzero(bin_has_class[:failed_bin].any(axis=1))
    classes = bin_has_class[occupied_bins]
    starts_segment = (classes[1:] != classes[:-1]).any(axis=1) | classes[1:].all(axis=1)
    segment_count = int(starts_segment.sum()) + 1
    segment_by_bin = np.full(failed_bin + 1, segment_count, np.int32)
    segment_by_bin[occupied_bins[:1]] = 0
    segment_by_bin[occupied_bins[1:]] = np.cumsum(starts_segment)
    return segment_by_bin[bin_indices], segment_count


def build_roc_from_weights(
    genuine_weights: np.ndarray, impostor_weights: np.ndarray, failed_genuine_weight: np.ndarray
) -> Roc:
    """Return the ROC whose segments have `genuine_weights` and `impostor_weights`.

    Both have shape (..., segment_count), and `failed_genuine_weight` has shape (...).
    """
    false_accepts, true_accepts = (
        np.insert(np.cumsum(weights, axis=-1), 0, 0, axis=-1)
        for weights in (impostor_weights, genuine_weights)
    )
    return Roc(
        divide_or_nan(false_accepts, false_accepts[..., -1:]),
        divide_or_nan(true_accepts, true_accepts[..., -1:] + failed_genuine_weight[..., None]),
    )


def compute_roc(scores: np.ndarray, is_genuine: np.ndarray) -> Roc:
    """Return the vertices of the unweighted ROC of `scores` and `is_genuine`, (pair_count,)."""
    thresholds, tie_counts = _count_distinct_scores(scores[is_genuine])
    impostor_scores = scores[~is_genuine]
    impostor_scores.sort()
    edges = np.column_stack(
        [impostor_scores.searchsorted(thresholds, side) for side in ("left", "right")]
    )
    failed_impostor_count = impostor_scores.searchsorted(scores.dtype.type(-np.inf), "right")
    # Bins in ascending order: below the lowest genuine score, equal to it, and so on.
    impostor_counts = np.diff(
        edges.ravel(), prepend=failed_impostor_count, append=len(impostor_scores)
    )
    genuine_counts = np.zeros_like(impostor_counts)
    genuine_counts[1::2] = tie_counts
    failed_genuine_count = np.sum(is_genuine) - tie_counts.sum()
    return build_roc_from_weights(genuine_counts[::-1], impostor_counts[::-1], failed_genuine_count)


def average_roc_curves(curves: Sequence[Roc]) -> Roc:
    """Return the mean TAR of `curves` at each rate of `FAR_GRID`. A single curve is unchanged."""
    if len(curves) == 1:
        return curves[0]
    return Roc(FAR_GRID, np.mean([curve.get_tars_at_fars(FAR_GRID) for curve in curves], axis=0))


def compute_threshold_at_far(impostor_scores: np.ndarray, far: float) -> float:
    """Return the lowest score that at most the fraction `far` of `impostor_scores` exceed.

    Failed pairs are excluded. The result is NaN if `far` allows no false accept.
    """
    valid_scores = impostor_scores[impostor_scores > -np.inf]
    max_false_accepts = int(len(valid_scores) * far * FAR_TOLERANCE_FACTOR)
    if not max_false_accepts:
        return np.nan
    index = -max_false_accepts - 1
    return float(np.partition(valid_scores, index)[index])


def find_max_accuracy_threshold(
    scores: np.ndarray, is_genuine: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the most accurate threshold for each row of integer `weights` (row_count, pair_count).

    `scores` and `is_genuine` have shape (pair_count,). The threshold is midway between two scores
    of nonzero weight. Of equally accurate thresholds, the highest is returned.
    """
    if not len(scores):
        return np.full(len(weights), np.inf)
    # Impostors come first in a tie, so that no cut inside the tie is better than both of its ends.
    order = np.lexsort((is_genuine, -scores))
    sorted_scores = np.append(np.inf, scores[order])
    weights = np.take(weights, order, axis=1)
    signs = np.where(is_genuine[order], 1, -1).astype(np.int8)
    # Column k is the gain in correct weight from accepting the k highest scores.
    gains = np.zeros((len(weights), len(sorted_scores)), np.int64)
    np.cumsum(weights * signs, axis=1, out=gains[:, 1:])
    last_accepted = gains.argmax(axis=1)
    is_rejected = (weights > 0) & (np.arange(len(order)) >= last_accepted[:, None])
    first_rejected = np.where(
        is_rejected.any(axis=1), is_rejected.argmax(axis=1) + 1, last_accepted
    )
    return (sorted_scores[last_accepted] + sorted_scores[first_rejected]) / 2
