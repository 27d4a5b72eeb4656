"""Viola-Jones face detection around a region of interest (ROI), with OpenCV's Haar cascades.

Images are uint8, shape (height, width). Boxes may extend beyond the image.

The cascade accepts many overlapping windows on a face, called hits. OpenCV averages each cluster
of hits into one box, and the size of the cluster, its vote count, measures confidence.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from facereel.errors import InputError
from facereel.faces.roi import RotatedRoi

# The relative tolerance with which detectMultiScale itself clusters hits.
CLUSTER_TOLERANCE = 0.2
# At this multiple of the cascade's training size and above, OpenCV scans every position. Below it,
# it scans only every second row and column.
DENSE_SCAN_SCALE = 2
# A detection is repeated on a recentred patch if its offset from the ROI, in ROI sides, or the
# absolute logarithm of their size ratio exceeds this.
MAX_OFFSET_WITHOUT_RECENTRING = 0.12
# The cascade detects only upright faces, so a weak detection is retried at these rolls, in radians.
RETRY_ROLL_OFFSETS = math.radians(20), -math.radians(20)
# It is also retried at the ROI's exact roll, if that is over this many radians from the crop's.
MIN_RETRY_ROLL_DIFFERENCE = 0.1


class SearchWindow(NamedTuple):
    """The range of positions and sizes that is searched around an ROI."""

    max_offset: float
    """In ROI sides."""
    max_scale_ratio: float


# Nearly all hits on a face lie within the narrow window around it.
NARROW_SEARCH_WINDOW = SearchWindow(max_offset=0.2, max_scale_ratio=1.35)
WIDE_SEARCH_WINDOW = SearchWindow(max_offset=0.55, max_scale_ratio=1.7)


class HaarDetection(NamedTuple):
    roi: RotatedRoi
    """Its roll is that of the patch in which it was detected."""
    vote_count: int


# Takes the arguments of `scan_with_opencv` after `cascade`, and returns the same hits.
CascadeScanner = Callable[[np.ndarray, float, int, int], list[list[int]]]


def get_cascade_path(name: str) -> Path:
    """Return the file of the cascade `name` that ships with OpenCV, such as `frontalface_alt2`."""
    directory = Path(cv2.data.haarcascades)  # type: ignore[attr-defined]
    paths = {path.stem.removeprefix("haarcascade_"): path for path in directory.glob("*.xml")}
    if name not in paths:
        raise InputError(f"OpenCV has no cascade {name!r}. Use one of: {', '.join(sorted(paths))}.")
    return paths[name]


@cache
def load_cascade(name: str) -> cv2.CascadeClassifier:
    """Return OpenCV's cascade `name`, loaded once per process."""
    return cv2.CascadeClassifier(str(get_cascade_path(name)))


def scan_with_opencv(
    cascade: str, patch: np.ndarray, scale_step: float, min_size: int, max_size: int
) -> list[list[int]]:
    """Return the [x, y, width, height] of each unclustered hit of `cascade` in `patch`.

    Window sides run from `min_size` to `max_size` pixels, in ratios of `scale_step`.
    """
    hits = load_cascade(cascade).detectMultiScale(
        patch, scale_step, 0, 0, (min_size, min_size), (max_size, max_size)
    )
    return np.asarray(hits).tolist()


class HaarDetector:
    def __init__(
        self,
        *,
        cascade: str,
        scale_step: float,
        min_neighbours: int,
        min_face: int,
        scanner: CascadeScanner | None = None,
    ):
        """`scale_step`, `min_neighbours` and `min_face` (pixels) are as in `detectMultiScale`.

        `scanner` runs `cascade` in place of `scan_with_opencv`, which is slower but starts at once.
        """
        self._scan_patch = scanner or partial(scan_with_opencv, cascade)
        self._training_side = load_cascade(cascade).getOriginalWindowSize()[0]
        self._scale_step = scale_step
        self._min_face = min_face
        self.min_votes = min_neighbours + 1

    def refine_roi(self, grey_image: np.ndarray, roi: RotatedRoi) -> RotatedRoi | None:
        """Return the cascade's box for the tracked face at `roi` in `grey_image`, or None.

        The first search that reaches `min_votes` decides. If none does, half as many votes suffice
        in the first search, since a face is known to be there.
        """
        crop_roi = roi._replace(roll=roi.crop_roll)
        searches = [(crop_roi, NARROW_SEARCH_WINDOW)]
        if crop_roi.compute_roll_difference(roi) > MIN_RETRY_ROLL_DIFFERENCE:
            searches.append((roi, NARROW_SEARCH_WINDOW))
        for roll_offset in RETRY_ROLL_OFFSETS:
            rolled_roi = crop_roi._replace(roll=crop_roi.roll + roll_offset)
            searches.append((rolled_roi, NARROW_SEARCH_WINDOW))
        searches.append((crop_roi, WIDE_SEARCH_WINDOW))

        min_fallback_votes = math.ceil(self.min_votes / 2)
        fallback_roi = None
        for index, (search_roi, window) in enumerate(searches):
            detection = self.detect_near_roi(grey_image, search_roi, window, min_fallback_votes)
            if detection and roi.matches_roi(detection.roi):
                if detection.vote_count >= self.min_votes:
                    return detection.roi
                if index == 0:
                    fallback_roi = detection.roi
        return fallback_roi

    def detect_near_roi(
        self, grey_image: np.ndarray, roi: RotatedRoi, window: SearchWindow, min_votes: int
    ) -> HaarDetection | None:
        """Return the best detection in `grey_image` within `window` of `roi`, at the roll of `roi`.

        Return None if no cluster has `min_votes` hits.
        """
        detection = self._detect_once(grey_image, roi, window, min_votes)
        if detection is None:
            return None
        log_size_ratio = abs(math.log(detection.roi.side / roi.side))
        offset = max(roi.compute_centre_offset(detection.roi), log_size_ratio)
        if offset > MAX_OFFSET_WITHOUT_RECENTRING:
            # The window excluded some of this face's hits, which biases their mean towards `roi`.
            recentred = self._detect_once(
                grey_image, detection.roi, NARROW_SEARCH_WINDOW, min_votes
            )
            return recentred or detection
        return detection

    def _detect_once(
        self, grey_image: np.ndarray, roi: RotatedRoi, window: SearchWindow, min_votes: int
    ) -> HaarDetection | None:
        """Scan a patch in which `roi` has a fixed size, so cost and votes do not depend on it."""
        min_dense_size = DENSE_SCAN_SCALE * self._training_side
        face_size = min_dense_size * window.max_scale_ratio
        patch_scale = max(1 + 2 * window.max_offset, window.max_scale_ratio + window.max_offset)
        patch_side = round(face_size * patch_scale)
        min_size = max(min_dense_size, int(self._min_face * face_size / roi.side))
        max_size = round(face_size * window.max_scale_ratio)
        if min_size > max_size:
            return None
        patch_roi = roi.translate_and_scale(0, 0, patch_side / face_size)
        patch = patch_roi.extract_patch(grey_image, patch_side, max_supersampling=1)
        # Sorted, since OpenCV's threads return hits in any order.
        hits = sorted(self._scan_patch(patch, self._scale_step, min_size, max_size))
        detections = []
        for (x, y, side, _), vote_count in _cluster_hits(hits, min_votes):
            x_offset = (x + side / 2) / patch_side - 0.5
            y_offset = (y + side / 2) / patch_side - 0.5
            face_roi = patch_roi.translate_and_scale(x_offset, y_offset, side / patch_side)
            detections.append(HaarDetection(face_roi, vote_count))

        def weight_votes(detection: HaarDetection) -> float:
            """At an offset of half a side, a face needs twice the votes."""
            return detection.vote_count / (1 + 4 * roi.compute_centre_offset(detection.roi) ** 2)

        return max(detections, key=weight_votes, default=None)


def _cluster_hits(hits: list[list[int]], min_votes: int) -> list[tuple[list[int], int]]:
    """Return the mean box and the vote count of each cluster of at least `min_votes` hits."""
    # A threshold of 0 disables clustering, so single hits are retained by passing each twice.
    repeat_count = 2 if min_votes == 1 else 1
    boxes, cluster_sizes = cv2.groupRectangles(
        hits * repeat_count, min_votes * repeat_count - 1, CLUSTER_TOLERANCE
    )
    vote_counts = (int(size) // repeat_count for size in cluster_sizes)
    return list(zip(np.asarray(boxes).tolist(), vote_counts, strict=True))
