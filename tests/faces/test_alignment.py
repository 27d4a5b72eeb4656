import numpy as np
import pytest
from skimage.transform import SimilarityTransform

from facereel.faces.alignment import estimate_similarity_transform, warp_image


def test_similarity_transform_matches_scikit_image():
    source, target = np.random.default_rng(0).normal(size=(2, 5, 2))
    expected = SimilarityTransform.from_estimate(source, target).params[:2]
    np.testing.assert_allclose(estimate_similarity_transform(source, target), expected, atol=1e-12)


@pytest.mark.parametrize("scale", [1.5, 0.5, 0.3])
def test_warp_moves_gaussian_centroid_as_transform_specifies(scale):
    rows, columns = np.indices((100, 100))
    image = np.exp(-((columns - 40) ** 2 + (rows - 55) ** 2) / 30).astype(np.float32)
    transform = np.array([[0, -scale, 20 + 55 * scale], [scale, 0, 25 - 40 * scale]])
    warped = warp_image(image, transform, 50)
    centroid = [(axis * warped).sum() / warped.sum() for axis in np.indices(warped.shape)]
    assert centroid == pytest.approx([25, 20], abs=0.05)
