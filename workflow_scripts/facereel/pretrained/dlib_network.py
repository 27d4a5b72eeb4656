"""Convert dlib's face recognition ResNet from its serialised weights to a LiteRT model.

The weights are verified by checksum first, so the parser supports only that one file.
"""

import io
import math
import re
from collections.abc import Iterator

import numpy as np

from facereel.pretrained.litert_graph import GraphTensor, LiteRtGraphBuilder

DLIB_CHIP_SIZE = 150
DLIB_MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)
# Residual blocks in each group. Every group after the first starts by halving the resolution.
BLOCKS_PER_GROUP = 3, 4, 3, 3, 1
CHANNELS_PER_GROUP = 32, 64, 128, 256, 256
DLIB_EMBEDDING_SIZE = 128


def _read_integer(stream: io.BytesIO) -> int:
    """dlib serialises an integer as a length byte, then that many little-endian bytes."""
    byte_count = stream.read(1)[0]
    return int.from_bytes(stream.read(byte_count), "little")


def _iter_layer_parameters(
    weights: bytes, layer_tag: bytes, setting_count: int = 0
) -> Iterator[np.ndarray]:
    """Yield the flat parameters of each layer of type `layer_tag`, in order from the input.

    `setting_count` integers precede the layer's tensor header, which ends with four dimensions.
    """
    stream = io.BytesIO(weights)
    for match in re.finditer(layer_tag, weights):
        stream.seek(match.end())
        header = [_read_integer(stream) for _ in range(setting_count + 5)]
        value_count = math.prod(header[-4:])
        yield np.frombuffer(weights, "<f4", value_count, stream.tell()).astype(np.float64)


def convert_dlib_to_litert(weights: bytes) -> bytes:
    """Return the LiteRT model for `weights`, the content of dlib's .dat file.

    Its input is (RGB chips - `DLIB_MEAN_RGB`) / 256, shape (batch_size, 150, 150, 3), and its
    output has shape (batch_size, 1, 1, 128).
    """
    graph = LiteRtGraphBuilder(DLIB_CHIP_SIZE, channel_count=3)
    layers = zip(
        _iter_layer_parameters(weights, b"con_4"),
        _iter_layer_parameters(weights, b"affine_"),
        strict=True,
    )

    def add_next_convolution(
        tensor: GraphTensor, filter_count: int, *, kernel_size: int = 3, stride: int = 1, relu: bool
    ) -> GraphTensor:
        """The affine layer that follows each convolution is folded into it."""
        convolution_parameters, affine_parameters = next(layers)
        scales, shifts = affine_parameters.reshape(2, filter_count)
        filter_shape = filter_count, tensor.channel_count, kernel_size, kernel_size
        filters = convolution_parameters[:-filter_count].reshape(filter_shape)
        filters = filters.transpose(0, 2, 3, 1) * scales[:, None, None, None]
        biases = convolution_parameters[-filter_count:] * scales + shifts
        return graph.add_convolution(tensor, filters, biases, stride=stride, relu=relu)

    tensor = add_next_convolution(
        graph.input, CHANNELS_PER_GROUP[0], kernel_size=7, stride=2, relu=True
    )
    tensor = graph.add_pooling(tensor, "MAX", window_size=3, stride=2)
    groups = zip(BLOCKS_PER_GROUP, CHANNELS_PER_GROUP, strict=True)
    for group_index, (block_count, channel_count) in enumerate(groups):
        for block_index in range(block_count):
            stride = 2 if group_index > 0 and block_index == 0 else 1
            residual = add_next_convolution(tensor, channel_count, stride=stride, relu=True)
            shortcut = tensor
            if stride == 2:
                shortcut = graph.add_pooling(tensor, "AVERAGE", window_size=2, stride=2)
            residual = add_next_convolution(residual, channel_count, relu=False)
            tensor = graph.add_residual_relu(residual, shortcut)
    # The fully connected layer becomes a 1x1 convolution after global average pooling.
    (projection,) = _iter_layer_parameters(weights, b"fc_2", setting_count=2)
    filters = projection.reshape(tensor.channel_count, DLIB_EMBEDDING_SIZE).T[:, None, None]
    tensor = graph.add_pooling(tensor, "AVERAGE", window_size=tensor.side, stride=1)
    biases = np.zeros(DLIB_EMBEDDING_SIZE)
    embedding = graph.add_convolution(tensor, filters, biases, stride=1, relu=False)
    return graph.serialize_model(embedding)
