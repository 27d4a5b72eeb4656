"""The labelled videos that a projection or a matcher is fitted on."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import overload

import numpy as np

from facereel.errors import InputError
from facereel.features.templates import Template

TemplateLoader = Callable[[], Template]


class TrainingSet(Sequence[Template]):
    """Templates that are loaded on each access, since together they may not fit in memory."""

    def __init__(
        self, name: str, loaders: Sequence[TemplateLoader], subjects: Sequence[str]
    ) -> None:
        """`loaders` and `subjects` have one item per video. `name` is only for messages."""
        if len(loaders) < 2:
            raise InputError(
                f"Fewer than two videos or images in {name} have a usable face, after excluding "
                "the test subjects. Add more training data."
            )
        self.name = name
        self._loaders = loaders
        self.subject_indices = np.unique(subjects, return_inverse=True)[1]

    def map_templates(self, transform: Callable[[Template], Template]) -> TrainingSet:
        """Return a training set that applies `transform` to each template when it is loaded."""
        loaders = [partial(lambda load: transform(load()), load) for load in self._loaders]
        return TrainingSet(self.name, loaders, self.subject_indices.tolist())

    def split_cohort(self, cohort_size: int) -> tuple[TrainingSet, TrainingSet]:
        """Return the remainder and a subject-disjoint cohort of about `cohort_size` videos.

        The cohort has at most every third subject.
        """
        subject_stride = max(3, len(self) // cohort_size)
        is_in_cohort = self.subject_indices % subject_stride == 0
        remainder = self._select_subset(~is_in_cohort, f"{self.name} (without the cohort)")
        return remainder, self._select_subset(is_in_cohort, f"the cohort from {self.name}")

    def _select_subset(self, mask: np.ndarray, name: str) -> TrainingSet:
        loaders = list(compress(self._loaders, mask))
        return TrainingSet(name, loaders, self.subject_indices[mask].tolist())

    def __len__(self) -> int:
        return len(self._loaders)

    @overload
    def __getitem__(self, index: int) -> Template: ...
    @overload
    def __getitem__(self, index: slice) -> list[Template]: ...
    def __getitem__(self, index: int | slice) -> Template | list[Template]:
        if isinstance(index, slice):
            return [load() for load in self._loaders[index]]
        return self._loaders[index]()
