"""A quantised lower bound on chi-square, to skip gallery rows that cannot be among the nearest.

Counts take few distinct values, so each bin's term is tabulated per count for 32 queries at once,
rounded down to 16 bits. A row then costs one lookup per bin. Its sum is below the true distance by
less than one quantisation step per bin, which excludes all but a few rows. Only those get the exact
distance.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from facereel.matchers.rank_aggregation.chi_square import (
    ChiSquareGallery,
    allocate_aligned_array,
    check_queries,
)
from facereel.numerics.compilation import compile_kernel, has_avx512
from facereel.numerics.simd import IntrinsicEmitter

# Queries in a tile: one per SIMD lane.
_LANE_COUNT = 32
# Bins that share a lookup table. Their terms are summed in 16 bits.
_BINS_PER_TABLE = 16
_UINT16_MAX = 2**16 - 1
# Table offsets are stored in 8-byte words, a scale that CPU addressing modes support.
_WORDS_PER_ENTRY = 8
# With fewer rows, the tables and the exact distances cost as much as the filter saves.
MIN_FILTER_ROWS = 6000
# Bound on a term's error, in quantisation steps: 1 for truncation, plus float32 rounding.
_MAX_ERROR_PER_BIN = 1.1


def is_filter_supported(features: np.ndarray) -> bool:
    """Return whether `features` has enough rows, of unsigned counts that fit the lookup tables."""
    if features.dtype.kind != "u" or features.ndim != 2 or len(features) < MIN_FILTER_ROWS:
        return False
    max_entry_count = _split_into_tables(features.max(axis=0) + 1.0).sum(axis=-1).max()
    return bool(max_entry_count * _WORDS_PER_ENTRY <= _UINT16_MAX)


def is_filter_faster(query_count: int) -> bool:
    """Return whether `query_count` queries fill enough SIMD lanes for the filter to be faster.

    Unused lanes cost as much as used ones, and with AVX-512 the exact kernel is nearly as fast.
    """
    padded_count = query_count + -query_count % _LANE_COUNT
    min_lane_utilisation = 0.85 if has_avx512() else 0.55
    return query_count / padded_count >= min_lane_utilisation


def _split_into_tables(values: np.ndarray) -> np.ndarray:
    """Reshape (..., bin_count) to (..., table_count, _BINS_PER_TABLE), padding with zeros."""
    padding = [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % _BINS_PER_TABLE)]
    return np.pad(values, padding).reshape(*values.shape[:-1], -1, _BINS_PER_TABLE)


class LowerBoundFilter:
    """A chi-square gallery that is exact for the `depth` nearest rows of each query.

    `features`, (row_count, bin_count), must satisfy `is_filter_supported`.
    """

    def __init__(self, features: np.ndarray, depth: int) -> None:
        self._features = features
        self._depth = min(depth, len(features))
        # A bin has one table entry for each count from 0 to its maximum.
        entry_counts = _split_into_tables(features.max(axis=0).astype(int)) + 1
        self._bin_starts = np.cumulative_sum(entry_counts, axis=1, include_initial=True)
        self._offsets = np.zeros((len(entry_counts), len(features), _BINS_PER_TABLE), np.uint16)
        # The largest sum of one row's counts within one table.
        self._max_count_sum = 0
        for table, offsets in enumerate(self._offsets):
            counts = features[:, table * _BINS_PER_TABLE : (table + 1) * _BINS_PER_TABLE]
            offsets[:, : counts.shape[1]] = counts
            self._max_count_sum = max(self._max_count_sum, int(np.einsum("nb->n", offsets).max()))
            offsets += self._bin_starts[table, :-1].astype(np.uint16)
            offsets *= _WORDS_PER_ENTRY
        self._terms = allocate_aligned_array((self._bin_starts.max(), _LANE_COUNT), np.uint16)
        self._sums = allocate_aligned_array((len(features), _LANE_COUNT), np.uint32)

    def __len__(self) -> int:
        return len(self._features)

    def compute_distances(self, queries: np.ndarray) -> np.ndarray:
        """Return the distances of `queries`, float32 of shape (query_count, row_count).

        They equal those of ChiSquareGallery, but are infinite for rows excluded for every query.
        """
        check_queries(queries, self._features.shape[1])
        candidates_by_tile = [
            self._find_candidate_rows(queries[start : start + _LANE_COUNT])
            for start in range(0, len(queries), _LANE_COUNT)
        ]
        rows = np.unique(np.concatenate(candidates_by_tile))
        distances = np.full((len(queries), len(self)), np.inf, np.float32)
        distances[:, rows] = ChiSquareGallery(self._features[rows]).compute_distances(queries)
        return distances

    def _find_candidate_rows(self, queries: np.ndarray) -> np.ndarray:
        """Return the indices of the rows that can be among the nearest of any of `queries`."""
        table_count = len(self._offsets)
        tile = np.zeros((table_count, _BINS_PER_TABLE, _LANE_COUNT), np.float32)
        tile[..., : len(queries)] = _split_into_tables(queries).transpose(1, 2, 0)
        # A term is at most a + b, so at this scale no table's sum overflows.
        max_table_sum = self._max_count_sum + tile.sum(axis=1).max()
        scale = np.float32(_UINT16_MAX / (1 + 1.001 * max_table_sum))
        bounds = np.empty((len(queries), len(self)), np.uint32)
        _compute_lower_bounds(
            tile, scale, self._bin_starts, self._offsets, self._terms, self._sums, bounds
        )
        cutoffs = np.partition(bounds, self._depth - 1, axis=1)[:, [self._depth - 1]]
        max_error = np.uint32(_MAX_ERROR_PER_BIN * _BINS_PER_TABLE * table_count)
        return np.flatnonzero((bounds <= cutoffs + max_error).any(axis=0))


@compile_kernel(error_model="numpy")
def _compute_lower_bounds(
    tile: np.ndarray,
    scale: np.float32,
    bin_starts: np.ndarray,
    offsets: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Write the quantised distances to `bounds`. `terms` and `sums` are scratch buffers."""
    sums.fill(0)
    for table in range(len(offsets)):
        for i in range(_BINS_PER_TABLE):
            _store_terms(
                tile[table, i], scale, terms[bin_starts[table, i] : bin_starts[table, i + 1]]
            )
        _add_table_entries(terms, offsets[table], sums, len(sums))  # type: ignore[call-arg]
    # Transpose in blocks that stay in the CPU cache.
    for first_row in range(0, len(sums), _LANE_COUNT):
        for query in range(len(bounds)):
            for row in range(first_row, min(first_row + _LANE_COUNT, len(sums))):
                bounds[query, row] = sums[row, query]


@compile_kernel(error_model="numpy")
def _store_terms(queries: np.ndarray, scale: np.float32, terms: np.ndarray) -> None:
    """Set terms[b, lane] to floor(`scale` * (a - b)^2 / (a + b)), where a = queries[lane]."""
    for count in range(len(terms)):
        b = np.float32(max(count, 1e-20))
        for lane in range(len(queries)):
            a = queries[lane]
            terms[count, lane] = np.int32((a - b) * scale * ((a - b) / (a + b)))


@intrinsic
def _add_table_entries(
    _: Any, terms: Any, offsets: Any, sums: Any, row_count: Any
) -> tuple[Any, Any]:
    """Add the entries of `terms` at offsets[row] to sums[row], for each of `row_count` rows."""
    return types.void(terms, offsets, sums, row_count), _emit_lookup_loop


def _emit_lookup_loop(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    int16_vector = ir.VectorType(ir.IntType(16), _LANE_COUNT)
    int32_vector = ir.VectorType(ir.IntType(32), _LANE_COUNT)
    int64 = ir.IntType(64)
    emitter = IntrinsicEmitter(context, builder, signature, arguments)
    terms = emitter.get_array_pointer(0, int64)
    offsets = emitter.get_array_pointer(1, ir.IntType(16))
    sums = emitter.get_array_pointer(2, int32_vector)
    with cgutils.for_range(builder, arguments[3]) as loop:
        table_sum = int16_vector(None)
        for i in range(_BINS_PER_TABLE):
            offset = emitter.load_element(offsets, loop.index, _BINS_PER_TABLE, i)
            entry = builder.gep(terms, [builder.zext(offset, int64)])
            entry = builder.bitcast(entry, int16_vector.as_pointer())
            table_sum = builder.add(table_sum, builder.load(entry, align=2))
        address = builder.gep(sums, [loop.index])
        total = builder.add(builder.load(address, align=4), builder.zext(table_sum, int32_vector))
        builder.store(total, address, align=4)
