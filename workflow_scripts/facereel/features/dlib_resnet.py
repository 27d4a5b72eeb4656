"""dlib's face recognition ResNet, run by LiteRT on chips aligned with Face Mesh landmarks."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from facereel.errors import SkipReason
from facereel.pretrained.dlib_network import DLIB_CHIP_SIZE, DLIB_MEAN_RGB, convert_dlib_to_litert
from facereel.pretrained.dlib_weights import get_download_skip_reason, load_dlib_weights

OUTSIDE_DATA = True
FACE_SIZE = DLIB_CHIP_SIZE
TEMPLATE = "dlib"
# Larger batches are no faster.
BATCH_SIZE = 8


def fetch(destination: Path, *, model: str | None) -> None:
    """Convert the weights at the path `model` to `destination`. If it is None, download them."""
    weights = load_dlib_weights(Path(model).expanduser() if model else None)
    destination.write_bytes(convert_dlib_to_litert(weights))


def why_unavailable(*, model: str | None) -> SkipReason | None:
    """Return why the weights cannot be downloaded, or None if they can or `model` is set."""
    return None if model else get_download_skip_reason()


def remark(*, model: str | None) -> str:
    """Return the network's name. It ignores `model`, since `fetch` accepts no other weights."""
    return "dlib ResNet v1"


def load_network(fetched: Path) -> Interpreter:
    """Return a single-threaded interpreter for the LiteRT model file `fetched`."""
    return Interpreter(model_content=fetched.read_bytes(), num_threads=1)


def extract_batch(faces: np.ndarray, network: Interpreter) -> np.ndarray:
    """Return the unnormalised embeddings, (face_count, 128), of the RGB chips `faces`."""
    (input_tensor,) = network.get_input_details()
    (output_tensor,) = network.get_output_details()
    network.resize_tensor_input(input_tensor["index"], faces.shape)
    network.allocate_tensors()
    network.set_tensor(input_tensor["index"], (faces - DLIB_MEAN_RGB) / 256)
    network.invoke()
    return network.get_tensor(output_tensor["index"]).reshape(len(faces), -1)
