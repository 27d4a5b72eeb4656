"""PM (Turaga, Veeraraghavan, Srivastava and Chellappa, 2011): Procrustes distance of subspaces."""

from collections.abc import Sequence

import numpy as np

from facereel.features.templates import Template
from facereel.matchers.pm.video_subspaces import compute_subspace_products, subspace

STEPS = (subspace,)
SYMMETRIC = True


def score(probe: Template, gallery: Sequence[Template]) -> np.ndarray:
    """Return minus the mean squared sine of the principal angles from `probe` to each of `gallery`.

    For bases U and V, that mean is the minimum over R of ||U - R V||^2 / rank.
    """
    products, ranks = compute_subspace_products(probe, gallery)
    return np.square(products).sum(axis=(1, 2)) / ranks - 1
