"""Top-100 chi-square ranking of real frames against 38,488 stills, vs scikit-learn and OpenCV.

The baselines' cost per pair does not fall with more frames, so they are timed on a few. Their times
exclude the selection of the top 100, and facereel's include it.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel

from facereel.matchers.rank_aggregation.chi_square import ChiSquareGallery
from facereel.matchers.rank_aggregation.lower_bound_filter import LowerBoundFilter, is_filter_faster
from facereel.matchers.rank_aggregation.nearest_neighbours import Gallery, find_nearest_neighbours
from real_faces import compute_features, iter_jittered_stills, load_face_crops
from timing import measure_min_seconds, print_rates

STILL_COUNT = 38_488
LIST_DEPTH = 100
FRAME_COUNTS = (48, 181)  # The shortest and the mean video of YouTube Faces.
BASELINE_FRAME_COUNT = 3
CHECKED_FRAME_COUNT = 16


def compute_opencv_distances(frames: np.ndarray, stills: np.ndarray) -> np.ndarray:
    """Return the chi-square distances from `frames` to `stills`, (frame_count, still_count)."""
    # The outer loop is over stills, so that each is fetched from memory once.
    rows = list(frames)
    doubled = [[cv2.compareHist(a, b, cv2.HISTCMP_CHISQR_ALT) for a in rows] for b in stills]
    return np.array(doubled).T / 2


def compare_speed(
    filtered: Gallery, unfiltered: Gallery, frames: np.ndarray, stills: np.ndarray
) -> None:
    """Print the pairs per second of the `filtered` and `unfiltered` galleries and the baselines."""
    sample = frames[:BASELINE_FRAME_COUNT].astype(np.float32)
    # All stills in float64 would double the memory, and a pair costs the same in a subset.
    subset = stills[: STILL_COUNT // 8].astype(np.float64)
    for frame_count in FRAME_COUNTS:
        gallery = filtered if is_filter_faster(frame_count) else unfiltered
        # Each value is (number of pairs, function to time).
        cases: dict[str, tuple[int, Callable[[], object]]] = {
            "facereel": (
                frame_count * STILL_COUNT,
                partial(find_nearest_neighbours, gallery, frames[:frame_count], LIST_DEPTH),
            ),
            "without the lower-bound filter": (
                frame_count * STILL_COUNT,
                partial(find_nearest_neighbours, unfiltered, frames[:frame_count], LIST_DEPTH),
            ),
            "scikit-learn, float32": (
                len(sample) * STILL_COUNT,
                lambda: additive_chi2_kernel(stills, sample),
            ),
            "scikit-learn, float64": (
                len(sample) * len(subset),
                lambda: additive_chi2_kernel(subset, sample),
            ),
            "cv2.compareHist": (
                len(sample) * STILL_COUNT,
                lambda: compute_opencv_distances(sample, stills),
            ),
        }
        seconds = measure_min_seconds({name: function for name, (_, function) in cases.items()})
        milliseconds_per_frame = 1000 * seconds["facereel"] / frame_count
        print(f"\n{frame_count} frames, {milliseconds_per_frame:.2f} ms per frame")
        rates = {name: pair_count / seconds[name] for name, (pair_count, _) in cases.items()}
        print_rates("pairs", rates)


def compare_lists(gallery: Gallery, frames: np.ndarray, stills: np.ndarray) -> None:
    """Print how the ranked lists of `frames` in `gallery` differ from OpenCV's in `stills`."""
    indices, distances = find_nearest_neighbours(gallery, frames, LIST_DEPTH)
    opencv_distances = compute_opencv_distances(frames.astype(np.float32), stills)
    expected_indices = np.argsort(opencv_distances, axis=1, kind="stable")[:, :LIST_DEPTH]
    expected_distances = np.take_along_axis(opencv_distances, expected_indices, axis=1)
    exact_distances = np.take_along_axis(opencv_distances, indices, axis=1)
    max_swap_gap = np.abs(exact_distances / expected_distances - 1).max()
    max_error = np.abs(distances / exact_distances - 1).max()
    print(f"\nAgainst cv2.compareHist, which sums in float64, on {len(frames)} frames:")
    print(f"the same still at {np.sum(indices == expected_indices):,} of {indices.size:,} ranks")
    print(f"largest relative gap between stills that swap ranks: {max_swap_gap:.1e}")
    print(f"largest relative error of a distance: {max_error:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", type=Path, help="a directory tree of video frames")
    parser.add_argument("stills", type=Path, help="a directory tree of tightly cropped faces")
    arguments = parser.parse_args()
    frames = compute_features(load_face_crops(arguments.frames, max(FRAME_COUNTS)))
    stills = compute_features(iter_jittered_stills(arguments.stills, STILL_COUNT))

    LowerBoundFilter(frames, LIST_DEPTH).compute_distances(frames)  # Compiles the kernels.
    start = time.perf_counter()
    gallery = LowerBoundFilter(stills, LIST_DEPTH)
    print(f"Preparing {STILL_COUNT:,} stills, once per job: {time.perf_counter() - start:.2f} s")

    unfiltered = ChiSquareGallery(stills)
    stills = stills.astype(np.float32)
    compare_speed(gallery, unfiltered, frames, stills)
    checked_frames = frames[:: len(frames) // CHECKED_FRAME_COUNT][:CHECKED_FRAME_COUNT]
    compare_lists(gallery, checked_frames, stills)


if __name__ == "__main__":
    main()
