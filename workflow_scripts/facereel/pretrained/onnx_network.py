"""Run an ONNX network that maps square colour images to embeddings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facereel.errors import InputError
from facereel.pretrained.onnx_bundle import open_bundle
from facereel.pretrained.onnx_files import ONNX_MODEL_CONFIG_KEY

CPU_PROVIDER = "CPUExecutionProvider"
# For a model whose input has a dynamic side, in pixels. It is the convention of ArcFace models.
DEFAULT_INPUT_SIDE = 112
ONNX_INPUT_DTYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
}


class OnnxNetwork:
    input_side: int
    """The side of its input images, in pixels."""

    def __init__(self, path: Path, display_name: str, providers: Sequence[Any]) -> None:
        """Load the bundle at `path` to run on one thread. Errors call it `display_name`.

        Each of `providers` is an execution provider's name, or its name and options.
        """
        import onnxruntime

        provider_specs = [entry if isinstance(entry, str) else tuple(entry) for entry in providers]
        provider_names = get_provider_names(providers)
        _check_providers(provider_names, onnxruntime.get_available_providers(), "has")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3  # old exports log a warning for every weight
        self._display_name = display_name
        with open_bundle(path) as model:
            try:
                self._session = onnxruntime.InferenceSession(
                    model, options, providers=provider_specs
                )
            except Exception as error:  # the runtime's errors have no narrower base class
                raise self._build_model_error(f"it does not load: {error}") from error
        # By default, the runtime continues without a provider that fails to start.
        _check_providers(provider_names, self._session.get_providers(), "could start")
        self._session.disable_fallback()

        inputs = self._session.get_inputs()
        signature = ", ".join(f"{tensor.type} {tensor.shape}" for tensor in inputs)
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in ONNX_INPUT_DTYPES:
            raise self._build_model_error(f"it takes {signature}")
        self._input = inputs[0]
        # None stands for a dynamic axis.
        batch_size, *image_shape = (
            length if isinstance(length, int) and length > 0 else None
            for length in self._input.shape
        )
        self._is_channels_first = image_shape[0] == 3
        channel_count = image_shape.pop(0 if self._is_channels_first else -1)
        fixed_sides = {side for side in image_shape if side}
        if channel_count != 3 or len(fixed_sides) > 1:
            raise self._build_model_error(f"it takes {signature}")
        self._fixed_batch_size = batch_size
        self.input_side = fixed_sides.pop() if fixed_sides else DEFAULT_INPUT_SIDE

    def compute_embeddings(self, pixels: np.ndarray) -> np.ndarray:
        """Return the first output for `pixels`, shape (image_count, size, size, 3).

        The result is float32, shape (image_count, dimension).
        """
        images = pixels.transpose(0, 3, 1, 2) if self._is_channels_first else pixels
        # For a model with a fixed batch size, the last batch is padded with zeros.
        batch_size = self._fixed_batch_size or len(images)
        images = np.pad(images, [(0, -len(images) % batch_size), (0, 0), (0, 0), (0, 0)])
        outputs = [
            self._run_batch(images[start : start + batch_size])
            for start in range(0, len(images), batch_size)
        ]
        return np.concatenate(outputs, dtype=np.float32)[: len(pixels)]

    def _run_batch(self, images: np.ndarray) -> np.ndarray:
        batch = np.ascontiguousarray(images, dtype=ONNX_INPUT_DTYPES[self._input.type])
        try:
            output = np.asarray(self._session.run(None, {self._input.name: batch})[0])
        except Exception as error:
            reason = f"it does not run: {error}"
        else:
            if _has_embedding_shape(output, len(batch)):
                return output.reshape(len(batch), -1)
            reason = f"it gives shape {output.shape}"
        if len(batch) == 1 or self._fixed_batch_size:
            raise self._build_model_error(reason)
        # Some exports declare a dynamic batch size, but reshape to one image internally.
        self._fixed_batch_size = 1
        return np.concatenate([self._run_batch(image[None]) for image in images])

    def _build_model_error(self, reason: str) -> InputError:
        return InputError(
            f"Cannot use {self._display_name} ({reason}). Set `{ONNX_MODEL_CONFIG_KEY}` to an ONNX "
            "model that turns one square three-channel image of floats into a vector."
        )


def get_provider_names(providers: Sequence[Any]) -> list[str]:
    """Return the name of each of `providers`, which are names or (name, options) pairs."""
    return [entry if isinstance(entry, str) else entry[0] for entry in providers]


def _has_embedding_shape(output: np.ndarray, batch_size: int) -> bool:
    """Return whether `output` has one vector for each image, ignoring axes of length 1."""
    if batch_size == 1:
        return output.squeeze().ndim == 1
    return output.shape[:1] == (batch_size,) and output.squeeze().ndim == 2


def _check_providers(requested: Sequence[str], available: Sequence[str], verb: str) -> None:
    if missing := [name for name in requested if name not in available]:
        raise InputError(
            f"`features.onnx_embedding.providers` names {missing[0]}, but ONNX Runtime {verb} "
            f"only {', '.join(available)}. Correct the name, or install its build and drivers."
        )
