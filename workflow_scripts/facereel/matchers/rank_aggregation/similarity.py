"""Sim, the similarity between two stills. Bhatt et al. (section 2.3.1) give no formula for it."""

from typing import Literal

import numpy as np

SimilarityKind = Literal["exponential", "inverse", "identity"]


def convert_to_similarity(distances: np.ndarray, kind: SimilarityKind, scale: float) -> np.ndarray:
    """Map `distances` to float64 similarities in [0, 1], where 1 means identical.

    With r = distance / `scale`, `kind` selects exp(-r), 1 / (1 + r), or the indicator of r = 0.
    """
    relative = np.divide(distances, max(scale, 1e-30), dtype=np.float64)
    if kind == "exponential":
        return np.exp(-relative)
    if kind == "inverse":
        return 1 / (1 + relative)
    return (distances == 0).astype(np.float64)
