"""A video's template: its features, and the arrays from the matcher's preceding steps."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from facereel.method.components import FunctionSpec, bind_function
from facereel.method.plugin_errors import PluginError, convert_to_array, describe_value
from facereel.storage.records import Arrays, RecordStore

GALLERY_BUDGET_BYTES = 512 * 2**20

# Maps (stored rows, whether to augment) to shape (frame_count, augmentation_count, dimension).
ExpandFunction = Callable[[np.ndarray, bool], np.ndarray]


def bind_expand(function_spec: FunctionSpec) -> ExpandFunction:
    """Return the `expand` function of `function_spec`, wrapped to validate its result."""
    expand = bind_function(function_spec)

    def expand_rows(rows: np.ndarray, augmented: bool) -> np.ndarray:
        result = expand(rows, augmented)
        features = convert_to_array(result)
        is_valid = features.ndim == 3 and len(features) == len(rows) and all(features.shape[1:])
        if not is_valid or features.dtype.kind not in "biuf":
            raise PluginError(
                f"`expand` returned {describe_value(result)} for rows of shape {rows.shape}. It "
                f"must return numbers of shape ({len(rows)}, augmentations, values).",
                expand.func,
            )
        return features

    return expand_rows


class MissingArrayError(KeyError):
    """Raised with (name, arrays) when a template or model has no array of that name."""

    def __str__(self) -> str:
        """Format the message lazily, because every failed `in` test raises this error too."""
        name, arrays = self.args
        return (
            f"There is no array {name!r}. Available arrays: {', '.join(sorted(arrays)) or 'none'}."
        )


class MemoryBudget:
    """A limit of `max_bytes` on the arrays that a gallery's templates cache together."""

    def __init__(self, max_bytes: int | None = None) -> None:
        self._available_bytes = max_bytes or GALLERY_BUDGET_BYTES

    def try_reserve_bytes(self, byte_count: int) -> bool:
        """Reserve `byte_count` bytes if they are available, and return whether they were.

        Nothing is evicted: a gallery is read cyclically, so eviction would thrash.
        """
        if byte_count > self._available_bytes:
            return False
        self._available_bytes -= byte_count
        return True


class Template(Arrays):
    """A video's read-only arrays by name. `features` has shape (frame_count, dimension).

    `expand` computes the features from the stored rows of `arrays`. Arrays are cached once read,
    within `budget` if there is one.
    """

    def __init__(
        self,
        arrays: Arrays,
        expand: ExpandFunction | None = None,
        budget: MemoryBudget | None = None,
    ) -> None:
        self._arrays = arrays
        self._expand = expand
        self._budget = budget
        self._cached_arrays: dict[str, np.ndarray] = {}

    @cached_property
    def _stored_rows(self) -> np.ndarray:
        return self._arrays["features"]

    @property
    def frame_count(self) -> int:
        """The number of frames, without expanding the stored rows."""
        return len(self._stored_rows if self._expand else self["features"])

    def get_augmented_features(self, frame_indices: slice | np.ndarray) -> np.ndarray:
        """Return the features of `frame_indices`, (frame_count, augmentation_count, dimension).

        Augmentation 0 is the original frame.
        """
        if self._expand is None:
            return self["features"][frame_indices, None]
        return self._expand(self._stored_rows[frame_indices], True)

    def with_arrays(self, arrays: Arrays) -> Template:
        """Return a template that also has `arrays`, which take precedence."""
        combined: Arrays = ChainMap(arrays, self._arrays)  # type: ignore[arg-type]
        return Template(combined, self._expand, self._budget)

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self._cached_arrays:
            return self._cached_arrays[name]
        if name == "features" and self._expand:
            array = self._expand(self._stored_rows, False)[:, 0]
        else:
            try:
                array = np.asarray(self._arrays[name]).view()
            except KeyError:
                raise MissingArrayError(name, self._arrays) from None
        array.flags.writeable = False
        if self._budget is None or self._budget.try_reserve_bytes(array.nbytes):
            self._cached_arrays[name] = array
        return array

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


def format_fitted_record_id(training_group_id: str, video_id: str) -> str:
    """Return the record id of `video_id` under the model fitted for `training_group_id`.

    It cannot collide with a video id, since none starts with "//".
    """
    return f"//{training_group_id}/{video_id}"


class TemplateStore(RecordStore):
    """The records in `paths`, read as templates whose features `expand_spec` expands."""

    def __init__(self, paths: Iterable[str | Path], expand_spec: FunctionSpec | None) -> None:
        super().__init__(paths)
        self._expand = bind_expand(expand_spec) if expand_spec else None

    def load_template(
        self, video_id: str, training_group_id: str = "", budget: MemoryBudget | None = None
    ) -> Template:
        """Return the template of `video_id` in `training_group_id`, cached within `budget`."""
        record = self.get_record(video_id, format_fitted_record_id(training_group_id, video_id))
        return Template(record, self._expand, budget)

    def has_template(self, video_id: str, training_group_id: str) -> bool:
        """Return whether `video_id` has a record in `training_group_id`, and so a usable face."""
        return video_id in self or format_fitted_record_id(training_group_id, video_id) in self

    def load_frame_template(self, video_id: str, frame_index: int) -> Template:
        """Return frame `frame_index` of `video_id` as a single-frame template."""
        rows = self.get_record(video_id).read_rows("features", slice(frame_index, frame_index + 1))
        return Template({"features": rows, "frames": np.array([str(frame_index)])}, self._expand)
