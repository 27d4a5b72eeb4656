"""Any ArcFace-style network in ONNX format, on the standard five-point alignment."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, FiniteFloat, PositiveFloat

from facereel.errors import InputError
from facereel.pretrained.onnx_bundle import write_bundle
from facereel.pretrained.onnx_files import (
    ONNX_MODEL_CONFIG_KEY,
    ONNX_MODEL_FORMATS,
    is_hub_id,
    locate_onnx_model,
)
from facereel.pretrained.onnx_network import CPU_PROVIDER, OnnxNetwork, get_provider_names
from facereel.storage.atomic import write_atomically

OUTSIDE_DATA = True
REQUIRES = ("onnxruntime", "huggingface_hub")
EXTRA = ENVIRONMENT = "onnx"
GPU_PROVIDER_PREFIXES = ("CUDA", "Tensorrt", "NvTensorRT", "ROCM", "MIGraphX")
COMMIT_HASH_PATTERN = re.compile("[0-9a-f]{40}")

# One value for all channels, or one per channel in the model's channel order.
ChannelMean = FiniteFloat | tuple[FiniteFloat, FiniteFloat, FiniteFloat]
ChannelScale = PositiveFloat | tuple[PositiveFloat, PositiveFloat, PositiveFloat]
# Each ONNX Runtime provider is a name, or a name and its options.
ExecutionProviders = Annotated[list[str | tuple[str, dict[str, Any]]], Field(min_length=1)]


def fetch(destination: Path, *, model: str | None, revision: str | None = None) -> None:
    """Copy `model`, at the Hugging Face `revision` if any, to `destination`.

    A test inference rejects an unusable model before any features are extracted.
    """
    model_name = _require_model(model)
    with write_atomically(destination) as bundle_path:
        write_bundle(locate_onnx_model(model_name, revision), bundle_path)
        network = OnnxNetwork(bundle_path, model_name, [CPU_PROVIDER])
        network.compute_embeddings(np.zeros((2, network.input_side, network.input_side, 3)))


def get_downloader(*, model: str | None, revision: str | None) -> Callable[[], Path] | None:
    """Return a function that downloads `model`, if it can change while its settings do not.

    A `revision` that is a commit hash identifies the content by itself.
    """
    if model and is_hub_id(model) and not COMMIT_HASH_PATTERN.fullmatch(revision or ""):
        return partial(locate_onnx_model, model, revision)
    return None


def remark(*, model: str | None) -> str:
    """Return the file name of `model` without its directory, or its full Hugging Face id."""
    path = Path(_require_model(model)).expanduser()
    return path.name if path.is_file() else str(model)


def job_resources(*, providers: ExecutionProviders) -> dict[str, int]:
    """Return the Snakemake resources of an extraction job: a GPU if `providers` uses one."""
    if any(name.startswith(GPU_PROVIDER_PREFIXES) for name in get_provider_names(providers)):
        return {"gpu": 1, "mem_mb": 4000}
    return {}


def load_network(fetched: Path, *, providers: ExecutionProviders) -> OnnxNetwork:
    """Load the model bundle `fetched` with the execution `providers`."""
    return OnnxNetwork(fetched, f"the model of `{ONNX_MODEL_CONFIG_KEY}`", providers)


def face_size(network: OnnxNetwork) -> int:
    """Return the input size of `network`, in pixels."""
    return network.input_side


def extract_batch(
    faces: np.ndarray,
    network: OnnxNetwork,
    *,
    channels: Literal["rgb", "bgr"],
    mean: ChannelMean,
    scale: ChannelScale,
) -> np.ndarray:
    """Return the embeddings, (face_count, dimension), of the uint8 RGB chips `faces`.

    `network` receives (pixels - `mean`) / `scale`, in the channel order `channels`.
    """
    pixels = faces if channels == "rgb" else faces[..., ::-1]
    inputs = (pixels - np.array(mean, np.float32)) / np.array(scale, np.float32)
    return network.compute_embeddings(inputs)


def _require_model(model: str | None) -> str:
    if not model:
        raise InputError(f"`{ONNX_MODEL_CONFIG_KEY}` is not set. Give {ONNX_MODEL_FORMATS}.")
    return model
