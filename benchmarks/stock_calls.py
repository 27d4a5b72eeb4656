"""Bhatt et al.'s method as a script of OpenCV and scikit-image calls, timed on a sample."""

from pathlib import Path

import cv2
import numpy as np
from skimage.feature import local_binary_pattern

from default_faces import detect_largest_face
from timing import measure_min_seconds

TIMED_FRAME_COUNT = 150
TIMED_STILL_COUNT = 100
TIMED_PAIR_COUNT = 400_000


def extract_baseline_features(path: Path) -> np.ndarray | None:
    """Return the UCLBP histograms of the face in the image at `path`, or None if it has none."""
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    if (box := detect_largest_face(grey)) is None:
        return None
    x, y, width, height = map(int, box)
    crop = cv2.resize(grey[y : y + height, x : x + width], (192, 224))
    cells = local_binary_pattern(crop, 8, 2, "nri_uniform").reshape(7, 32, 6, 32).swapaxes(1, 2)
    counts = [np.bincount(cell.astype(int), minlength=59) for cell in cells.reshape(42, -1)]
    return np.concatenate(counts, dtype=np.float32)


def estimate_baseline_seconds(video_directory: Path, still_directory: Path) -> tuple[float, float]:
    """Return the extrapolated seconds for `video_directory` and for `still_directory`.

    The Markov chain and Ksim are counted as taking no time.
    """
    frame_paths = sorted(video_directory.rglob("*.jpg"))
    still_paths = sorted(still_directory.rglob("*.jpg"))
    timed_frames = frame_paths[:: len(frame_paths) // TIMED_FRAME_COUNT][:TIMED_FRAME_COUNT]
    timed_stills = still_paths[:: len(still_paths) // TIMED_STILL_COUNT][:TIMED_STILL_COUNT]
    rows = [row for row in map(extract_baseline_features, timed_frames[:20]) if row is not None]
    seconds = measure_min_seconds(
        {
            "frames": lambda: [extract_baseline_features(path) for path in timed_frames],
            "stills": lambda: [extract_baseline_features(path) for path in timed_stills],
            "pairs": lambda: [
                cv2.compareHist(rows[0], row, cv2.HISTCMP_CHISQR_ALT)
                for row in rows[1:2] * TIMED_PAIR_COUNT
            ],
        },
        repeat_count=1,
    )
    ranking_seconds_per_frame = seconds["pairs"] / TIMED_PAIR_COUNT * len(still_paths)
    seconds_per_frame = seconds["frames"] / TIMED_FRAME_COUNT + ranking_seconds_per_frame
    seconds_per_still = seconds["stills"] / TIMED_STILL_COUNT
    return seconds_per_frame * len(frame_paths), seconds_per_still * len(still_paths)
