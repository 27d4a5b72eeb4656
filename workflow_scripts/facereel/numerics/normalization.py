"""L2 normalisation."""

import numpy as np


def normalize_l2(rows: np.ndarray) -> np.ndarray:
    """Return `rows` with unit L2 norm along the last axis.

    A floating-point dtype is preserved. A zero row stays zero.
    """
    norms = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(norms > 0, norms, 1)
