"""Chi-square distance between histograms, sum (a - b)^2 / (a + b) with 0/0 = 0, for many pairs.

It is computed as sum (a + b) - 4 sum 1 / (1/a + 1/b). Reciprocals are stored, so four bins share
one division. The error is about 1e-7 of sum (a + b). Pairs that are close enough for this to matter
are recomputed term by term, so equal rows have a distance of exactly 0. Values under 2^-34 of the
gallery's maximum may be treated as zero.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from facereel.errors import InputError
from facereel.numerics.compilation import compile_kernel
from facereel.numerics.simd import IntrinsicEmitter

_LANE_COUNT = 16  # Gallery rows in a block: one per SIMD lane.
_TILE_SIZE = 4  # Queries that share each load from a block.
_GROUP_SIZE = 4  # Bins that share a division.
_BINS_PER_CHUNK = 256  # Bins summed in float32 before the sum is added to a float64 accumulator.
_TILES_PER_PASS = 16  # Tiles in one pass over the gallery: few enough to stay in the CPU cache.
_CACHE_LINE_BYTES = 64
# Scaled values are clamped to [1 / _MAX_VALUE, _MAX_VALUE], so a group's product fits in float32.
_MAX_VALUE = 2.0**30
# A distance below this fraction of sum (a + b) is recomputed term by term.
_RECOMPUTE_THRESHOLD = 2.0**-10


class ChiSquareGallery:
    """Non-negative histograms, (row_count, bin_count), of any real dtype, stored as float32."""

    def __init__(self, features: np.ndarray) -> None:
        self._scale = _choose_scale(_validate_and_get_max(features))
        self._bin_count = features.shape[1]
        self._blocks, self._row_sums = _pack_reciprocals(features, self._scale, _LANE_COUNT)

    def __len__(self) -> int:
        return len(self._row_sums)

    def compute_distances(self, queries: np.ndarray) -> np.ndarray:
        """Return the non-negative float32 distances of `queries`, (query_count, row_count).

        A pair's distance is bitwise independent of the other queries and, for counts up to 65,535,
        of the other rows.
        """
        check_queries(queries, self._bin_count)
        return self._compute_distance_matrix(queries, is_symmetric=False)

    def _compute_distance_matrix(self, queries: np.ndarray, *, is_symmetric: bool) -> np.ndarray:
        tiles, query_sums = _pack_reciprocals(queries, self._scale, _TILE_SIZE)
        distances = np.zeros((len(queries), len(self)), np.float32)
        harmonic_sums = np.empty((_TILE_SIZE, _LANE_COUNT))
        _fill_distances(
            tiles,
            query_sums,
            self._blocks,
            self._row_sums,
            1 / self._scale,
            is_symmetric,
            harmonic_sums,
            distances,
        )
        return distances


def compute_pairwise_chi_square(features: np.ndarray) -> np.ndarray:
    """Return the float32 distances between all rows of `features`, (row_count, row_count).

    The matrix is exactly symmetric, with a zero diagonal.
    """
    return ChiSquareGallery(features)._compute_distance_matrix(features, is_symmetric=True)


def check_queries(queries: np.ndarray, bin_count: int) -> None:
    """Raise InputError unless `queries` are finite, non-negative rows of `bin_count` bins."""
    _validate_and_get_max(queries)
    if queries.shape[1] != bin_count:
        raise InputError(
            f"Histograms of {queries.shape[1]} bins cannot be compared with those of {bin_count}. "
            "Extract both with the same feature settings."
        )


def allocate_aligned_array(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Return an uninitialised array of `shape` and `dtype` that is aligned to a cache line.

    A SIMD vector that straddles two cache lines costs two loads.
    """
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + _CACHE_LINE_BYTES, np.uint8)
    offset = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(shape)


def _validate_and_get_max(features: np.ndarray) -> float:
    if features.ndim != 2 or features.dtype.kind not in "buif":
        raise InputError(
            "Histograms must be a real array of shape (rows, bins), "
            f"not {features.dtype} {features.shape}."
        )
    max_value = float(features.max(initial=0))
    if not math.isfinite(max_value) or (
        features.dtype.kind in "if" and features.min(initial=0) < 0
    ):
        raise InputError(
            "Chi-square needs finite, non-negative histograms. "
            "Use another distance for features that can be negative."
        )
    return max_value


def _choose_scale(max_value: float) -> float:
    """Return a power of two that scales `max_value` below 2^20: the same for all 16-bit counts."""
    exponent = 16 if 1 <= max_value < 2**16 else math.frexp(max_value)[1]
    return 2.0 ** min(20 - exponent, 1000)


def _pack_reciprocals(
    features: np.ndarray, scale: float, block_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the reciprocals of `features` * `scale`, and the sum of each scaled row.

    The reciprocals are indexed by [block, bin, row in block], with padding rows and bins.
    """
    row_count, bin_count = features.shape
    block_count = math.ceil(row_count / block_size)
    padded_bin_count = math.ceil(bin_count / _GROUP_SIZE) * _GROUP_SIZE
    blocks = allocate_aligned_array((block_count, padded_bin_count, block_size), np.float32)
    row_sums = np.empty(row_count)
    for start in range(0, row_count, _LANE_COUNT):
        end = start + _LANE_COUNT
        rows = features[start:end].astype(np.float64, order="C")
        rows.sum(axis=1, out=row_sums[start:end])
        _store_reciprocals(rows, scale, blocks[start // block_size : end // block_size])
    return blocks, row_sums * scale


@compile_kernel(error_model="numpy")
def _store_reciprocals(rows: np.ndarray, scale: float, blocks: np.ndarray) -> None:
    block_count, padded_bin_count, block_size = blocks.shape
    reciprocals = np.empty(padded_bin_count, np.float32)
    for row in range(block_count * block_size):
        bin_count = rows.shape[1] if row < len(rows) else 0
        for i in range(bin_count):
            value = np.float32(rows[row, i] * scale)
            clamped = min(max(value, np.float32(1 / _MAX_VALUE)), np.float32(_MAX_VALUE))
            reciprocals[i] = np.float32(1) / clamped
        for i in range(bin_count, padded_bin_count):
            reciprocals[i] = _MAX_VALUE
        block, lane = row // block_size, row % block_size
        for i in range(padded_bin_count):
            blocks[block, i, lane] = reciprocals[i]


@compile_kernel(error_model="numpy")
def _fill_distances(
    tiles: np.ndarray,
    query_sums: np.ndarray,
    blocks: np.ndarray,
    row_sums: np.ndarray,
    inverse_scale: float,
    is_symmetric: bool,
    harmonic_sums: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Write the distances from the queries in `tiles` to the rows in `blocks`.

    `harmonic_sums` is a scratch buffer. If `is_symmetric`, the upper triangle is mirrored.
    """
    bin_count = blocks.shape[1]
    for first_tile in range(0, len(tiles), _TILES_PER_PASS):
        end_tile = min(first_tile + _TILES_PER_PASS, len(tiles))
        first_block = first_tile * _TILE_SIZE // _LANE_COUNT if is_symmetric else 0
        for block in range(first_block, len(blocks)):
            for tile in range(first_tile, end_tile):
                if is_symmetric and tile * _TILE_SIZE >= (block + 1) * _LANE_COUNT:
                    break
                # Each tile prefetches a slice of the next block, which hides memory latency.
                next_block = blocks[min(block + 1, len(blocks) - 1)]
                prefetch_offset = (tile - first_tile) * bin_count // (end_tile - first_tile)
                harmonic_sums.fill(0)
                for start in range(0, bin_count, _BINS_PER_CHUNK):
                    _add_harmonic_terms(  # type: ignore[call-arg]
                        tiles[tile, start:],
                        blocks[block, start:],
                        min(_BINS_PER_CHUNK, bin_count - start) // _GROUP_SIZE,
                        next_block[min(prefetch_offset + start // _GROUP_SIZE, bin_count) :],
                        harmonic_sums,
                    )
                end_query = min((tile + 1) * _TILE_SIZE, len(query_sums))
                end_row = min((block + 1) * _LANE_COUNT, len(row_sums))
                for query in range(tile * _TILE_SIZE, end_query):
                    for row in range(block * _LANE_COUNT, end_row):
                        if is_symmetric and row <= query:
                            continue
                        a, b = query_sums[query], row_sums[row]
                        slot, lane = query % _TILE_SIZE, row % _LANE_COUNT
                        # min(a, b) applies only to a zero row, whose values are stored inexactly.
                        distance = a + b - 4 * min(harmonic_sums[slot, lane], min(a, b))
                        if distance < _RECOMPUTE_THRESHOLD * (a + b):
                            distance = _sum_terms_directly(
                                tiles[tile, :, slot], blocks[block, :, lane]
                            )
                        distances[query, row] = distance * inverse_scale
                        if is_symmetric:
                            distances[row, query] = distance * inverse_scale


@compile_kernel(error_model="numpy")
def _sum_terms_directly(first: np.ndarray, second: np.ndarray) -> float:
    """Return the chi-square distance from two rows of reciprocals, without cancellation error."""
    total = 0.0
    for i in range(len(first)):
        u, v = np.float64(first[i]), np.float64(second[i])
        total += (u - v) * (u - v) / (u * v * (u + v))
    return total


@intrinsic
def _add_harmonic_terms(
    _: Any, tile: Any, block: Any, group_count: Any, prefetch: Any, sums: Any
) -> tuple[Any, Any]:
    """Compute sums[q, r] += 1 / (tile[i, q] + block[i, r]) over `group_count` groups of bins i.

    Every pair has the same operations in the same order. Each group prefetches a bin of `prefetch`.
    """
    return types.void(tile, block, group_count, prefetch, sums), _emit_harmonic_loop


def _emit_harmonic_loop(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    float_vector = ir.VectorType(ir.FloatType(), _LANE_COUNT)
    double_vector = ir.VectorType(ir.DoubleType(), _LANE_COUNT)
    int32 = ir.IntType(32)
    emitter = IntrinsicEmitter(context, builder, signature, arguments)

    def emit_call(name: str, result_type: Any, *operands: Any) -> Any:
        function_type = ir.FunctionType(result_type, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, operands)

    tile = emitter.get_array_pointer(0, ir.FloatType())
    block = emitter.get_array_pointer(1, float_vector)
    prefetch = emitter.get_array_pointer(3, float_vector)
    sums = emitter.get_array_pointer(4, double_vector)
    accumulators = [
        cgutils.alloca_once_value(builder, float_vector(None)) for _ in range(_TILE_SIZE)
    ]
    fmuladd = f"llvm.fmuladd.v{_LANE_COUNT}f32"
    with cgutils.for_range(builder, arguments[2]) as loop:
        # A read prefetch into the L2 cache. One past the end of the array is harmless.
        address = builder.bitcast(builder.gep(prefetch, [loop.index]), cgutils.voidptr_t)
        emit_call("llvm.prefetch.p0", ir.VoidType(), address, int32(0), int32(2), int32(1))
        rows = [emitter.load_element(block, loop.index, _GROUP_SIZE, i) for i in range(_GROUP_SIZE)]
        tile_stride = _GROUP_SIZE * _TILE_SIZE
        for query, accumulator in enumerate(accumulators):
            query_values = (
                emitter.load_element(tile, loop.index, tile_stride, i * _TILE_SIZE + query)
                for i in range(_GROUP_SIZE)
            )
            first, second, *remaining = (
                builder.fadd(row, emitter.broadcast_scalar(value, _LANE_COUNT))
                for row, value in zip(rows, query_values, strict=True)
            )
            numerator = builder.fadd(first, second)
            denominator = builder.fmul(first, second)
            for term in remaining:  # Add 1 / term over a common denominator.
                numerator = emit_call(fmuladd, float_vector, numerator, term, denominator)
                denominator = builder.fmul(denominator, term)
            total = builder.fadd(builder.load(accumulator), builder.fdiv(numerator, denominator))
            builder.store(total, accumulator)
    for query, accumulator in enumerate(accumulators):
        address = builder.gep(sums, [int32(query)])
        widened = builder.fpext(builder.load(accumulator), double_vector)
        builder.store(builder.fadd(builder.load(address, align=8), widened), address, align=8)
