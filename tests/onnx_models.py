"""Minimal ONNX models with known outputs."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_model(path, shape=(1, 3, 112, 112), element_type=TensorProto.FLOAT, operator="Flatten"):
    """Write a model that applies `operator` to an input of `shape` and `element_type`.

    By default, its embedding is its flattened input.
    """
    graph = helper.make_graph(
        [helper.make_node(operator, ["pixels"], ["embedding"])],
        "echo",
        [helper.make_tensor_value_info("pixels", element_type, shape)],
        [helper.make_tensor_value_info("embedding", element_type, None)],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return str(path)


def write_external_model(path, factor, location="weights.data"):
    """Write a model that multiplies by `factor`, which is in the external data file `location`."""
    shape = ("n", 3, 16, 16)
    graph = helper.make_graph(
        [
            helper.make_node("Mul", ["pixels", "weights"], ["scaled"]),
            helper.make_node("Flatten", ["scaled"], ["embedding"]),
        ],
        "scale",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.full(shape[1:], factor, np.float32), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    data_path = path.parent / location
    data_path.parent.mkdir(parents=True, exist_ok=True)
    data_path.unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=location)
    return str(path)
