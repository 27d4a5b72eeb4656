"""Helpers for Numba intrinsics that use LLVM vector types, which LLVM lowers for each CPU.

Numba cannot keep several vector accumulators in registers, so a few inner loops are intrinsics.
"""

from typing import Any, NamedTuple

from llvmlite import ir


class IntrinsicEmitter(NamedTuple):
    """The arguments that Numba passes to an intrinsic's code generator, with methods to emit IR."""

    context: Any
    builder: Any
    signature: Any
    arguments: Any

    def get_array_pointer(self, argument_index: int, element_type: Any) -> Any:
        """Emit the data pointer of the array argument `argument_index`, cast to `element_type`*."""
        array_class = self.context.make_array(self.signature.args[argument_index])
        array = array_class(self.context, self.builder, self.arguments[argument_index])
        return self.builder.bitcast(array.data, element_type.as_pointer())

    def load_element(self, base: Any, row: Any, stride: int, offset: int) -> Any:
        """Emit an unaligned load of `base[row * stride + offset]`."""
        index = self.builder.add(self.builder.mul(row, row.type(stride)), row.type(offset))
        return self.builder.load(self.builder.gep(base, [index]), align=1)

    def broadcast_scalar(self, scalar: Any, lane_count: int) -> Any:
        """Emit a vector that has `scalar` in each of its `lane_count` lanes."""
        int32 = ir.IntType(32)
        zero_vector = ir.VectorType(scalar.type, lane_count)(None)
        vector = self.builder.insert_element(zero_vector, scalar, int32(0))
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(int32, lane_count)(None))
