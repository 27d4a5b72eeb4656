"""Run a feature component on face records, to give one feature vector per face."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, islice, tee
from pathlib import Path

import numpy as np

from facereel.errors import InputError
from facereel.faces.chips import ARCFACE_SIZE, ChipTemplate, resolve_chip_template
from facereel.faces.face import Face
from facereel.faces.face_records import FACES_PER_CHUNK, decode_faces
from facereel.method.components import (
    FunctionSpec,
    bind_function,
    bind_with_network,
    is_built_in,
    load_module,
)
from facereel.method.plugin_errors import PluginError, convert_to_array, describe_value
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays

DEFAULT_BATCH_SIZE = 32
MAX_BATCH_SIZE = 4096
# Upper bound on a component's FACE_SIZE, in pixels.
MAX_CHIP_SIZE = 1024

# The shape and the dtype name of a feature vector.
_VectorFormat = tuple[tuple[int, ...], str]


def get_batch_settings(module_name: str) -> tuple[int, int, ChipTemplate]:
    """Return the validated BATCH_SIZE, FACE_SIZE and TEMPLATE of the module `module_name`."""
    module = load_module(module_name)

    def get_integer_constant(name: str, default: int, max_value: int) -> int:
        value = getattr(module, name, default)
        if not isinstance(value, int) or not 1 <= value <= max_value:
            raise InputError(
                f"{name} of {module_name} is {value!r}. "
                f"Set it to an integer from 1 to {max_value:,}."
            )
        return value

    try:
        template = resolve_chip_template(getattr(module, "TEMPLATE", "arcface"))
    except ValueError as error:
        raise InputError(f"TEMPLATE of {module_name} is invalid: {error}.") from None
    batch_size = get_integer_constant("BATCH_SIZE", DEFAULT_BATCH_SIZE, MAX_BATCH_SIZE)
    chip_size = get_integer_constant("FACE_SIZE", ARCFACE_SIZE, MAX_CHIP_SIZE)
    return batch_size, chip_size, template


class FeatureExtractor:
    """Calls a component's `extract` or `extract_batch`, and validates the results."""

    def __init__(
        self,
        function_spec: FunctionSpec,
        helper_specs: Mapping[str, FunctionSpec],
        model_path: Path | None,
    ) -> None:
        """Bind `function_spec`, and load its network from `model_path` once.

        `helper_specs` holds the component's `load_network` and `face_size`, if it has them.
        """
        self._spec = function_spec
        self._label = f"`{function_spec['function']}` of {function_spec['module']}"
        self._function = bind_with_network(function_spec, helper_specs, {"fetched": model_path})
        self._network_chip_size: int | None = None
        if "face_size" in helper_specs:
            get_size = bind_function(helper_specs["face_size"], self._function.keywords)
            size = get_size()
            if not isinstance(size, int | np.integer) or size < 1:
                message = f"`face_size` returned {size!r:.200}. It must return a positive integer."
                raise PluginError(message, get_size.func)
            self._network_chip_size = int(size)

    def extract_features(
        self, face_records: Iterable[tuple[str, Arrays]], max_frames: int | None
    ) -> Iterator[tuple[str, Arrays]]:
        """Yield (video id, chunk of its feature record) for each video of `face_records`.

        At most `max_frames` evenly spaced faces of a video are used. A video with no face yields
        nothing. Batches span videos, or each still image would be a batch of one.
        """
        # Batching reads ahead of the video whose record is being yielded.
        lookahead_records, records = tee(face_records)
        vectors = self._iter_vectors(
            face for _, record in lookahead_records for face in decode_faces(record, max_frames)
        )
        formats: set[_VectorFormat] = set()
        for video_id, record in records:
            frame_names = record["frames"]
            frame_names = frame_names[sample_even_indices(len(frame_names), max_frames)]
            video_vectors = islice(vectors, len(frame_names))
            for chunk in batched(video_vectors, FACES_PER_CHUNK, strict=False):
                formats |= {(vector.shape, vector.dtype.name) for vector in chunk}
                yield video_id, {"features": self._stack_vectors(chunk, formats, video_id)}
            if len(frame_names):
                yield video_id, {"frames": frame_names}

    def _iter_vectors(self, faces: Iterator[Face]) -> Iterator[np.ndarray]:
        if self._spec["function"] == "extract":
            for face in faces:
                yield self._validate_result(self._function(face), batch_shape=())
            return
        batch_size, module_chip_size, template = get_batch_settings(self._spec["module"])
        chip_size = self._network_chip_size or module_chip_size
        chips = (template.extract_chip(face, chip_size) for face in faces)
        for batch in batched(chips, batch_size, strict=False):
            result = self._function(np.stack(batch))
            yield from self._validate_result(result, batch_shape=(len(batch),))

    def _validate_result(self, result: object, batch_shape: tuple[int, ...]) -> np.ndarray:
        """Return `result` as a non-empty numeric array of shape (*`batch_shape`, values).

        It is a copy, because a network may reuse its output buffer.
        """
        array = convert_to_array(result)
        has_valid_shape = array.ndim > 0 and array.size > 0 and array.shape[:-1] == batch_shape
        if has_valid_shape and array.dtype.kind in "fiu":
            return array.copy()
        input_description = f"{batch_shape[0]} faces" if batch_shape else "one face"
        expected_shape = f"({batch_shape[0]}, values)" if batch_shape else "(values,)"
        raise PluginError(
            f"{self._label} returned {describe_value(result)} for {input_description}. "
            f"It must return a numeric array of shape {expected_shape}.",
            self._function.func,
        )

    def _stack_vectors(
        self, vectors: Sequence[np.ndarray], formats: set[_VectorFormat], video_id: str
    ) -> np.ndarray:
        """Validate and stack `vectors`. `formats` has the formats of all vectors so far."""
        if len(formats) > 1:
            raise PluginError(
                f"The feature vectors up to {video_id} differ in shape or dtype: "
                f"{sorted(formats)}. {self._label} must return the same length and dtype for "
                "every face. Check it and its settings.",
                self._function.func,
            )
        features = np.stack(vectors)
        if not np.isfinite(features).all():
            raise PluginError(
                f"The features of {video_id} contain NaN or infinity. Fix {self._label}.",
                self._function.func,
            )
        # Matchers would give a zero vector a residual of 0, which is the best possible score.
        if not (is_built_in(self._spec["module"]) or features.any(axis=1).all()):
            raise PluginError(
                f"{self._label} returned a vector of zeros for a face of {video_id}, which no "
                "matcher can compare. It must return a non-zero vector for every face.",
                self._function.func,
            )
        return features


def build_precomputed_record(features: np.ndarray, max_frames: int | None) -> Arrays:
    """Return the record of precomputed `features`, (frame_count, dimension), with read statistics.

    A zero row is a frame with no face. At most `max_frames` of the other rows are sampled evenly.
    """
    face_indices = np.flatnonzero(features.any(axis=1))
    sampled_indices = face_indices[sample_even_indices(len(face_indices), max_frames)]
    return {
        "features": features[sampled_indices],
        "frames": sampled_indices.astype(str),
        "frames_read": np.array(len(features)),
        "frames_skipped": np.array(len(face_indices) - len(sampled_indices)),
        "unreadable_frames": np.array([], dtype=str),
        "content_hash": np.array(hashlib.sha256(features.tobytes()).hexdigest()),
        "decode_error": np.array(""),
        "failure": np.array(""),
    }
