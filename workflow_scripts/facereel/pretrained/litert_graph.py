"""Build a convolutional network as a LiteRT model. Tensors are (batch, rows, columns, channels)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SCHEMA_VERSION = 3


class GraphTensor(NamedTuple):
    """A square feature map."""

    tensor_index: int
    side: int
    channel_count: int


class LiteRtGraphBuilder:
    """Each `add_` method appends a layer and returns its output."""

    def __init__(self, side: int, channel_count: int) -> None:
        """The input is one square image of `side` pixels, with `channel_count` channels."""
        self._tensors: list[schema.TensorT] = []
        self._operators: list[schema.OperatorT] = []
        self._operator_codes: list[schema.OperatorCodeT] = []
        self._buffers = [schema.BufferT()]
        input_index = self._add_tensor([1, side, side, channel_count])
        self.input = GraphTensor(input_index, side, channel_count)

    def add_convolution(
        self,
        tensor: GraphTensor,
        filters: np.ndarray,
        biases: np.ndarray,
        *,
        stride: int,
        relu: bool,
    ) -> GraphTensor:
        """Convolve `tensor` with `filters`, add `biases`, and apply a ReLU if `relu`.

        `filters` has shape (outputs, rows, columns, inputs). Only a `stride` of 1 is padded.
        """
        padding = schema.Padding.SAME if stride == 1 else schema.Padding.VALID
        side = tensor.side if stride == 1 else (tensor.side - filters.shape[1]) // stride + 1
        options = schema.Conv2DOptionsT(padding, stride, stride, _get_activation_type(relu))
        input_indices = [
            tensor.tensor_index,
            self._add_constant(filters, np.float32),
            self._add_constant(biases, np.float32),
        ]
        return self._add_operator("CONV_2D", input_indices, options, side, len(filters))

    def add_pooling(
        self, tensor: GraphTensor, pooling_type: str, window_size: int, stride: int
    ) -> GraphTensor:
        """Pool `tensor` with `window_size` and `stride`. `pooling_type` is MAX or AVERAGE."""
        options = schema.Pool2DOptionsT(
            schema.Padding.VALID, stride, stride, window_size, window_size
        )
        side = (tensor.side - window_size) // stride + 1
        return self._add_operator(
            f"{pooling_type}_POOL_2D", [tensor.tensor_index], options, side, tensor.channel_count
        )

    def add_residual_relu(self, first: GraphTensor, second: GraphTensor) -> GraphTensor:
        """Compute ReLU(`first` + `second`), zero-padding the smaller at the end of each axis."""
        side = max(first.side, second.side)
        channel_count = max(first.channel_count, second.channel_count)
        input_indices = [
            self._pad_tensor(tensor, side, channel_count).tensor_index for tensor in (first, second)
        ]
        options = schema.AddOptionsT(_get_activation_type(relu=True))
        return self._add_operator("ADD", input_indices, options, side, channel_count)

    def serialize_model(self, output: GraphTensor) -> bytes:
        """Return the .tflite content of the graph from `self.input` to `output`."""
        graph = schema.SubGraphT(
            self._tensors, [self.input.tensor_index], [output.tensor_index], self._operators
        )
        model = schema.ModelT(SCHEMA_VERSION, self._operator_codes, [graph], buffers=self._buffers)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _pad_tensor(self, tensor: GraphTensor, side: int, channel_count: int) -> GraphTensor:
        side_padding = side - tensor.side
        end_paddings = [0, side_padding, side_padding, channel_count - tensor.channel_count]
        if not any(end_paddings):
            return tensor
        paddings_index = self._add_constant(np.column_stack([np.zeros(4), end_paddings]), np.int32)
        input_indices = [tensor.tensor_index, paddings_index]
        return self._add_operator("PAD", input_indices, schema.PadOptionsT(), side, channel_count)

    def _add_operator(
        self, name: str, input_indices: list[int], options: Any, side: int, channel_count: int
    ) -> GraphTensor:
        code = getattr(schema.BuiltinOperator, name)
        code_index = len(self._operator_codes)
        output_index = self._add_tensor([1, side, side, channel_count])
        options_type = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self._operators.append(
            schema.OperatorT(code_index, input_indices, [output_index], options_type, options)
        )
        self._operator_codes.append(schema.OperatorCodeT(code, builtinCode=code))
        return GraphTensor(output_index, side, channel_count)

    def _add_constant(self, values: np.ndarray, dtype: type[np.generic]) -> int:
        content = np.frombuffer(values.astype(dtype).tobytes(), np.uint8)
        self._buffers.append(schema.BufferT(content))
        return self._add_tensor(values.shape, dtype.__name__.upper(), len(self._buffers) - 1)

    def _add_tensor(
        self, shape: Sequence[int], type_name: str = "FLOAT32", buffer_index: int = 0
    ) -> int:
        tensor_type = getattr(schema.TensorType, type_name)
        self._tensors.append(schema.TensorT(list(shape), tensor_type, buffer_index))
        return len(self._tensors) - 1


def _get_activation_type(relu: bool) -> int:
    return schema.ActivationFunctionType.RELU if relu else schema.ActivationFunctionType.NONE
