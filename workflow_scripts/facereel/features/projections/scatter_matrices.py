"""Within-subject and between-subject statistics of training points.

`points` and `rows` have one row per video, and `subject_indices` has each video's subject.
"""

import numpy as np

from facereel.errors import InputError
from facereel.features.projections.subject_sampling import group_indices_by_subject

# A variance below this fraction of the largest is float32 rounding error.
MIN_RELATIVE_VARIANCE = 1e-5


def compute_subject_means(points: np.ndarray, subject_indices: np.ndarray) -> np.ndarray:
    """Return the mean of each subject's `points`, in ascending order of `subject_indices`."""
    order, offsets, _ = group_indices_by_subject(subject_indices)
    return np.array([points[indices].mean(axis=0) for indices in np.split(order, offsets[1:])])


def check_training_variance(rows: np.ndarray, subject_indices: np.ndarray) -> None:
    """Raise InputError unless `rows` vary, both overall and within at least one subject."""
    if not np.any(rows.max(axis=0) > rows.min(axis=0)):
        raise InputError("The training videos all have the same features. Train on more subjects.")
    order, offsets, _ = group_indices_by_subject(subject_indices)
    if all(
        np.array_equal(rows[indices[0]], rows[other_index])
        for indices in np.split(order, offsets[1:])
        for other_index in indices[1:]
    ):
        raise InputError(
            "No training subject has two different videos or stills, so the within-subject "
            "scatter is zero. Add more of each subject, or raise the projection's `max_videos`."
        )


def compute_whitening_matrix(
    points: np.ndarray, subject_indices: np.ndarray, shrinkage: float
) -> np.ndarray:
    """Return an inverse square root, (dimension, dimension), of the within-subject scatter.

    `shrinkage` times the mean eigenvalue of the scatter of `points` is added to each eigenvalue.
    """
    _, mean_indices = np.unique(subject_indices, return_inverse=True)
    deviations = points - compute_subject_means(points, subject_indices)[mean_indices]
    variances, axes = np.linalg.eigh(deviations.T @ deviations)
    return axes / np.sqrt(np.maximum(variances, 0) + shrinkage * (variances.mean() or 1))


def compute_principal_axes(
    rows: np.ndarray, max_components: int, rng: np.random.Generator
) -> np.ndarray:
    """Return up to `max_components` leading right singular vectors of `rows`, as columns.

    They are approximated by a randomised SVD, seeded from `rng`. Columns beyond the rank are zero.
    """
    # Jobs that only project do not need this slow import.
    from sklearn.utils.extmath import randomized_svd

    seed = int(rng.integers(2**32))
    _, singular_values, axes = randomized_svd(
        rows, max_components, n_oversamples=32, n_iter=2, random_state=seed
    )
    return axes.T * (singular_values**2 > MIN_RELATIVE_VARIANCE * singular_values[0] ** 2)
