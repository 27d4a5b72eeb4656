import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel

from facereel.matchers.min_distance import score


def test_score_is_minus_the_minimum_chi_square_distance():
    rng = np.random.default_rng(0)
    probe, *gallery = (
        {"features": rng.integers(0, 40, (frame_count, 30)).astype(float)}
        for frame_count in (4, 1, 7)
    )
    expected = [
        additive_chi2_kernel(probe["features"], video["features"]).max() for video in gallery
    ]
    np.testing.assert_allclose(score(probe, gallery), expected, rtol=1e-5)
