"""UCLBP with its cell histograms on real crops, versus scikit-image."""

import argparse
from pathlib import Path

import numpy as np
from skimage.feature import local_binary_pattern

from facereel.features.binary_patterns import UNIFORM_LABEL_COUNT, compute_uniform_lbp_codes
from real_faces import (
    CELL_SIDE,
    CROP_HEIGHT,
    CROP_WIDTH,
    LBP_RADIUS,
    compute_uclbp,
    load_face_crops,
)
from timing import measure_min_seconds, print_rates

CROP_COUNT = 100


def compute_skimage_codes(crop: np.ndarray) -> np.ndarray:
    return local_binary_pattern(crop, 8, LBP_RADIUS, "nri_uniform")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", type=Path, help="a directory tree of video frames")
    crops = load_face_crops(parser.parse_args().frames, CROP_COUNT)

    rows, columns = np.indices((CROP_HEIGHT, CROP_WIDTH)) // CELL_SIDE
    bin_offsets = (rows * (CROP_WIDTH // CELL_SIDE) + columns) * UNIFORM_LABEL_COUNT

    def compute_skimage_histograms(crop: np.ndarray) -> np.ndarray:
        bins = bin_offsets + compute_skimage_codes(crop).astype(int)
        return np.bincount(bins.ravel(), minlength=bin_offsets.max() + UNIFORM_LABEL_COUNT)

    seconds = measure_min_seconds(
        {
            "facereel": lambda: [compute_uclbp(crop) for crop in crops],
            "scikit-image with bincount": lambda: [
                compute_skimage_histograms(crop) for crop in crops
            ],
            "scikit-image, codes only": lambda: [compute_skimage_codes(crop) for crop in crops],
        },
        repeat_count=5,
    )
    print_rates("crops", {name: CROP_COUNT / elapsed for name, elapsed in seconds.items()})

    interior = np.s_[LBP_RADIUS:-LBP_RADIUS, LBP_RADIUS:-LBP_RADIUS]
    agreement = np.mean(
        [
            (compute_uniform_lbp_codes(crop, LBP_RADIUS) == compute_skimage_codes(crop))[interior]
            for crop in crops
        ]
    )
    print(f"Same label at {agreement:.3%} of interior pixels. The rest is scikit-image's rounding.")


if __name__ == "__main__":
    main()
