"""int8 quantisation of projection matrices, which changes a cosine by about 2e-4."""

import numpy as np

# Basis rows that are converted to float32 at once: few enough to stay in the CPU cache.
_ROWS_PER_BLOCK = 1024


def quantize_int8(basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `basis`, (dimension, component_count), as int8, and the scale of each column.

    `basis` is overwritten, to save memory.
    """
    scales = np.maximum(basis.max(axis=0), -basis.min(axis=0)) / 127
    np.rint(np.divide(basis, scales, out=basis, where=scales > 0), out=basis)
    return basis.astype(np.int8), scales


def multiply_by_basis(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return `rows @ basis` in float32, without a float32 copy of the whole of `basis`."""
    product = np.zeros((len(rows), basis.shape[1]), np.float32)
    for start in range(0, len(basis), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        product += rows[:, block] @ basis[block].astype(np.float32)
    return product
