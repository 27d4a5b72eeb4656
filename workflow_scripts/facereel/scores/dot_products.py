"""Scores as matrix products, for a matcher that defines `vectors`."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from facereel.features.templates import MemoryBudget
from facereel.method.fitted import validate_scores
from facereel.scores.blocks import ScoreBlock
from facereel.scores.store import FAILED_SCORE

# Bounds the number of values in each operand of one matrix product.
VALUES_PER_PRODUCT = 4_000_000
# The number of stacked gallery matrices that are cached.
GALLERY_CACHE_SIZE = 4
# Gathering one pair's vectors costs about as much as this many cells of a matrix product.
CELLS_PER_GATHER = 50

# A video's vector as a probe, and its vector as a gallery entry.
VectorPair = Sequence[np.ndarray]
PROBE_SIDE = 0
GALLERY_SIDE = 1


class DotProductScorer:
    """Scores blocks. They do not depend on the sharding, so neither does the rounding error."""

    def __init__(
        self,
        video_ids: Sequence[str],
        compute_vectors: Callable[[int], VectorPair],
        stacked_vectors: Iterable[tuple[list[int], VectorPair]],
    ) -> None:
        """`compute_vectors` returns the vectors of an index into `video_ids`.

        `stacked_vectors` has precomputed ones: lists of indices, each with two matrices that have
        a row for each index.
        """
        self._video_ids = video_ids
        self._compute_vectors = compute_vectors
        self._budget = MemoryBudget()
        # Consecutive blocks often have the same gallery. The key is its indices' bytes and dtype.
        self._get_gallery_matrix = lru_cache(GALLERY_CACHE_SIZE)(
            lambda buffer, dtype: self._stack_vectors(np.frombuffer(buffer, dtype), GALLERY_SIDE)
        )
        self._cached_vectors: dict[int, VectorPair] = {}
        for indices, matrices in stacked_vectors:
            if not self._try_reserve_memory(matrices):
                break
            self._cached_vectors.update(zip(indices, zip(*matrices, strict=True), strict=True))

    def _try_reserve_memory(self, vectors: VectorPair) -> bool:
        array_count = 1 if vectors[PROBE_SIDE] is vectors[GALLERY_SIDE] else 2
        return self._budget.try_reserve_bytes(vectors[PROBE_SIDE].nbytes * array_count)

    def _compute_and_cache_vectors(self, index: int) -> VectorPair:
        vectors = self._compute_vectors(index)
        if self._try_reserve_memory(vectors):
            self._cached_vectors[index] = vectors
        return vectors

    def _stack_vectors(self, indices: np.ndarray, side: int) -> np.ndarray:
        get_cached = self._cached_vectors.get
        matrix = np.array(
            [(get_cached(i) or self._compute_and_cache_vectors(i))[side] for i in indices.tolist()]
        )
        return matrix if matrix.dtype == np.float32 else matrix.astype(float, copy=False)

    def _compute_products(
        self, row_indices: np.ndarray, column_indices: np.ndarray, trial_mask: np.ndarray
    ) -> np.ndarray:
        """Multiply row by row if `trial_mask` is sparse, and otherwise compute every cell."""
        scores = np.zeros(trial_mask.shape, np.float32)
        if np.count_nonzero(trial_mask) * CELLS_PER_GATHER < trial_mask.size:
            for row in np.flatnonzero(trial_mask.any(axis=1)):
                columns = np.flatnonzero(trial_mask[row])
                gallery_matrix = self._stack_vectors(column_indices[columns], GALLERY_SIDE)
                probe_vector = self._stack_vectors(row_indices[[row]], PROBE_SIDE)[0]
                scores[row, columns] = gallery_matrix @ probe_vector
        elif trial_mask.size:
            dimension = self._stack_vectors(row_indices[:1], PROBE_SIDE).size
            tile_size = VALUES_PER_PRODUCT // dimension or 1
            for row_start in range(0, len(row_indices), tile_size):
                row_slice = slice(row_start, row_start + tile_size)
                probe_matrix = self._stack_vectors(row_indices[row_slice], PROBE_SIDE)
                for column_start in range(0, len(column_indices), tile_size):
                    column_slice = slice(column_start, column_start + tile_size)
                    gallery_matrix = self._get_gallery_matrix(
                        column_indices[column_slice].tobytes(), column_indices.dtype
                    )
                    np.matmul(probe_matrix, gallery_matrix.T, out=scores[row_slice, column_slice])
        for row in np.flatnonzero(~np.isfinite(scores.sum(axis=1))):
            validate_scores(scores[row], len(column_indices), self._video_ids[row_indices[row]])
        return scores

    def compute_score_matrix(self, block: ScoreBlock, is_usable: np.ndarray) -> np.ndarray:
        """Return the scores of `block` as float32, whatever the precision of the vectors.

        `is_usable` says which ids have a template. The others' cells are `FAILED_SCORE`.
        """
        is_row_usable = is_usable[block.row_indices]
        is_column_usable = is_usable[block.column_indices]
        if is_row_usable.all() and is_column_usable.all():
            return self._compute_products(*block)
        scores = np.full(block.trial_mask.shape, FAILED_SCORE, np.float32)
        usable_cells = np.ix_(is_row_usable, is_column_usable)
        scores[usable_cells] = self._compute_products(
            block.row_indices[is_row_usable],
            block.column_indices[is_column_usable],
            block.trial_mask[usable_cells],
        )
        return scores
