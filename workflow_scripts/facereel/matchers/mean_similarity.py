"""The mean similarity over all frame pairs, as Bhatt et al. score their COTS system (section 3)."""

import numpy as np

from facereel.storage.records import Arrays

SYMMETRIC = True


def mean_direction(video: Arrays) -> Arrays:
    """Return the mean, (dimension,), of the L2-normalised frames of `video`, zero rows included."""
    frames = video["features"]
    # einsum converts to float64 incrementally, so a long video is not copied.
    norms = np.sqrt(np.einsum("nd,nd->n", frames, frames, dtype=np.float64))
    weights = np.divide(1 / len(frames), norms, out=np.zeros_like(norms), where=norms > 0)
    return {"mean_direction": np.einsum("n,nd->d", weights, frames, dtype=np.float64)}


STEPS = (mean_direction,)


def vectors(video: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean direction of `video` as both its probe and its gallery vector.

    The dot product of two mean directions equals the mean cosine over all frame pairs.
    """
    direction = video["mean_direction"].astype(np.float32)
    return direction, direction
