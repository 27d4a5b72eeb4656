"""MBGS over all pairs of a video set, versus a loop that fits scikit-learn's SVC twice per pair.

python benchmarks/mbgs.py [--videos 397] [--frames 100]
"""

import argparse
import math

import numpy as np
from sklearn.svm import SVC

from facereel.features.pattern_grid import normalize_cell_histograms
from facereel.features.templates import Template
from facereel.matchers import mbgs
from timing import measure_min_seconds, print_rates

POOL_SIZE = 1000
BACKGROUND_SIZE = 250
DIMENSION = 1770
BIN_COUNT = 59
BASELINE_PAIR_COUNT = 3


def make_synthetic_video(rng: np.random.Generator, frame_count: int) -> np.ndarray:
    """Return `frame_count` LBP-like descriptors: Poisson counts with one subject's rates."""
    counts = rng.poisson(rng.gamma(2, 2.5, DIMENSION), (frame_count, DIMENSION))
    return normalize_cell_histograms(counts, BIN_COUNT, 0.2, False)[:, 0]


def score_with_facereel(videos: list[np.ndarray], pool: np.ndarray) -> list[np.ndarray]:
    """Return the scores of each of `videos` against the later ones, with the background `pool`."""
    templates = [
        Template(
            mbgs.background_svm(
                Template({"features": video}),
                {"pool": pool},
                background_size=BACKGROUND_SIZE,
                cost=1.0,
                max_samples=POOL_SIZE,
            )
        )
        for video in videos
    ]
    probes, gallery = map(np.array, zip(*map(mbgs.vectors, templates), strict=True))
    return [row[i + 1 :] for i, row in enumerate(probes[:-1] @ gallery.T)]


def compute_directed_score(
    svm_frames: np.ndarray, scored_frames: np.ndarray, pool: np.ndarray
) -> float:
    """Return the mean decision value of `scored_frames` under the SVM of `svm_frames`."""
    background = pool[mbgs.select_matched_background(svm_frames, pool, BACKGROUND_SIZE)]
    labels = [1] * len(svm_frames) + [-1] * len(background)
    svm = SVC(kernel="linear", C=1.0).fit(np.vstack([svm_frames, background]), labels)
    return float(svm.decision_function(scored_frames).mean())


def score_with_svc(videos: list[np.ndarray], pool: np.ndarray) -> list[float]:
    """Return the scores of the first of `videos` against the others, with the background `pool`."""
    first, *others = videos
    scores = []
    for video in others:
        forward = compute_directed_score(first, video, pool)
        backward = compute_directed_score(video, first, pool)
        scores.append((forward + backward) / 2)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=397)
    parser.add_argument("--frames", type=int, default=100)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    videos = [make_synthetic_video(rng, arguments.frames) for _ in range(arguments.videos)]
    pool = np.concatenate([make_synthetic_video(rng, 1) for _ in range(POOL_SIZE)])
    baseline_videos = videos[: BASELINE_PAIR_COUNT + 1]
    scores = score_with_facereel(baseline_videos, pool)[0]
    max_difference = np.abs(scores - score_with_svc(baseline_videos, pool)).max()
    seconds = measure_min_seconds(
        {
            "facereel": lambda: score_with_facereel(videos, pool),
            "SVC twice per pair": lambda: score_with_svc(baseline_videos, pool),
        },
        repeat_count=1,
    )
    pair_counts = {
        "facereel": math.comb(len(videos), 2),
        "SVC twice per pair": len(baseline_videos) - 1,
    }
    print(f"{len(videos)} videos in {seconds['facereel']:.1f} s")
    print(f"Largest score difference: {max_difference:.1e}")
    print_rates("pairs", {name: pair_counts[name] / seconds[name] for name in pair_counts})


if __name__ == "__main__":
    main()
