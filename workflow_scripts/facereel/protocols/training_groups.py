"""Which folds a fitted model scores, which it trains on, and which may set a fold's threshold."""

from collections.abc import Sequence
from typing import NamedTuple


class TrainingGroup(NamedTuple):
    """The folds of one fitted model."""

    scored_folds: tuple[int, ...]
    training_folds: tuple[int, ...]


def _get_following_folds(folds: Sequence[int], index: int) -> tuple[int, ...]:
    """Return the other folds in cyclic order, starting after `folds[index]`."""
    return (*folds[index + 1 :], *folds[:index])


def build_scoring_groups(folds: Sequence[int], training_key: str | None) -> list[TrainingGroup]:
    """Return one training group for each of `folds`.

    `training_key` is one of `SPLIT_TRAINING_KEYS`, or None if nothing is fitted on folds.
    """
    max_training_folds = {"other_folds": len(folds), "next_fold": 1}.get(training_key or "", 0)
    return [
        TrainingGroup((fold,), _get_following_folds(folds, index)[:max_training_folds])
        for index, fold in enumerate(folds)
    ]


def build_calibration_groups(folds: Sequence[int]) -> list[TrainingGroup]:
    """Return training groups that score each of `folds` with another fold held out as well.

    Folds are held out in twos, with a last group of three if their number is odd, and set each
    other's thresholds. With three folds, one trains, one sets the threshold and one is tested. With
    two, one must both train and set the threshold.
    """
    if len(folds) == 2:
        return [TrainingGroup((fold,), (fold,)) for fold in folds]
    if len(folds) == 3:
        return build_scoring_groups(folds, "next_fold")
    groups = []
    starts = range(0, len(folds) - 1, 2)
    for start in starts:
        stop = len(folds) if start == starts[-1] else start + 2
        scored_folds = tuple(folds[start:stop])
        training_folds = tuple(fold for fold in folds if fold not in scored_folds)
        groups.append(TrainingGroup(scored_folds, training_folds))
    return groups


def select_threshold_folds(training_groups: Sequence[TrainingGroup]) -> dict[int, list[int]]:
    """Return, for each fold of `training_groups`, the other folds that may set its threshold.

    Those are the folds whose scores come from a model that was not trained on it.
    """
    folds = [fold for group in training_groups for fold in group.scored_folds]
    return {
        fold: [
            other_fold
            for group in training_groups
            if fold not in group.training_folds
            for other_fold in group.scored_folds
            if other_fold != fold
        ]
        for fold in folds
    }
