"""Generate a dataset of YouTube Faces' size and layout from a few real clips and stills.

It is for timing only: its labels are arbitrary. Frames are hard links into a pool of perturbed
images. Folds use disjoint clips, since a method is never trained on images that it is tested on.
Every still is a separate file. The workflow processes each video in full, duplicates included.
"""

import argparse
import os
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.stats import lognorm

from facereel.datasets.model import get_subject
from facereel.datasets.ytf import list_ytf
from facereel.media.frames import read_frames

# The statistics of YouTube Faces.
VIDEO_COUNT = 3425
MEAN_FRAME_COUNT = 621_126 / VIDEO_COUNT
MIN_FRAME_COUNT = 48
MAX_FRAME_COUNT = 6070
FOLD_COUNT = 10
GENUINE_PAIR_COUNT = 2500
# The number of subjects with 1, 2, ... 6 videos.
SUBJECT_COUNTS = (591, 471, 307, 167, 51, 8)
# The size of Bhatt et al.'s dictionary of stills.
STILL_COUNT = 38_488
STILL_SUBJECT_COUNT = 337
# The number of perturbed versions of each real frame.
PERTURBATION_COUNT = 8


class PoolFrame(NamedTuple):
    path: Path
    box_cells: str
    """Its line of a box file, after the frame's name."""


class DatasetSize(NamedTuple):
    """Fractions of YouTube Faces' video count and video length."""

    video_fraction: float
    length_fraction: float
    max_frame_count: int | None = None
    """Overrides the length of the longest video."""


DATASET_SIZES = {
    "full": DatasetSize(1, 1),
    "quarter": DatasetSize(0.25, 1),
    "small": DatasetSize(0.1, 0.1),
    "middling": DatasetSize(25 / VIDEO_COUNT, 156 / MEAN_FRAME_COUNT),
    "more_videos": DatasetSize(1, 0.1),
    "more_frames": DatasetSize(0.1, 1),
    "long_video": DatasetSize(0.1, 0.1, 10 * MAX_FRAME_COUNT),
}
STILL_FRACTIONS = {
    "stills": 1,
    "quarter_stills": 0.25,
    "small_stills": 0.1,
    "middling_stills": 4400 / STILL_COUNT,
}


def perturb_image(
    image: np.ndarray, rng: np.random.Generator, max_degrees: float
) -> tuple[bytes, np.ndarray]:
    """Return a JPEG of `image` with a random rotation, shift and gain, and its affine matrix."""
    height, width = image.shape[:2]
    degrees = rng.uniform(-max_degrees, max_degrees)
    matrix: np.ndarray = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    matrix[:, 2] += rng.uniform(-1, 1, 2)
    warped = cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
    perturbed = cv2.convertScaleAbs(warped, alpha=rng.uniform(0.9, 1.1))
    return cv2.imencode(".jpg", perturbed, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes(), matrix


def write_frame_pool(
    clips_root: Path, pool_directory: Path, rng: np.random.Generator
) -> list[list[PoolFrame]]:
    """Write each clip of `clips_root` forwards and backwards, perturbed anew in each pass."""
    pool_directory.mkdir(parents=True)
    file_indices = count()
    clips = []
    for video in list_ytf(clips_root, images="frames", boxes=True).videos:
        frames = list(read_frames(video, colour=True))
        clip = []
        for _, image, box in (frames + frames[::-1]) * (PERTURBATION_COUNT // 2):
            assert image is not None and box is not None
            jpeg, matrix = perturb_image(image, rng, max_degrees=1)
            x, y = matrix @ (box.x + box.width / 2, box.y + box.height / 2, 1)
            path = pool_directory / f"{next(file_indices)}.jpg"
            path.write_bytes(jpeg)
            box_cells = f"0,{x:.0f},{y:.0f},{box.width:.0f},{box.height:.0f},0.0,1"
            clip.append(PoolFrame(path, box_cells))
        clips.append(clip)
    return clips


def sample_frame_counts(video_count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Return log-normal lengths with YouTube Faces' minimum, mean and maximum, times `scale`."""
    excess = lognorm(1.1).ppf((np.arange(video_count - 1) + 0.5) / (video_count - 1))
    total = MEAN_FRAME_COUNT * video_count
    longest = min(MAX_FRAME_COUNT, total / 10)
    excess *= (total - longest - MIN_FRAME_COUNT * (video_count - 1)) / excess.sum()
    # Rounding the cumulative sum preserves the total.
    ends = np.rint(np.cumsum(np.append(MIN_FRAME_COUNT + excess, longest)) * scale).astype(int)
    return rng.permutation(np.diff(ends, prepend=0))


def sample_video_ids(video_count: int, rng: np.random.Generator) -> list[str]:
    """Return `video_count` ids, with YouTube Faces' distribution of videos per subject."""
    video_counts = rng.permutation(np.repeat(np.arange(1, 7), SUBJECT_COUNTS))
    video_ids = [
        f"Person_{subject_index}/{video_index}"
        for subject_index, subject_video_count in enumerate(video_counts)
        for video_index in range(subject_video_count)
    ]
    return video_ids[:video_count]


def get_fold_index(video_id: str) -> int:
    return int(get_subject(video_id).removeprefix("Person_")) % FOLD_COUNT


def generate_split_lines(video_ids: list[str], rng: np.random.Generator) -> Iterator[str]:
    """Yield splits.txt: subject-disjoint folds, with YouTube Faces' ratio of pairs to videos."""
    fold_count = FOLD_COUNT if len(video_ids) >= 100 else 2
    pair_count = round(GENUINE_PAIR_COUNT / fold_count * len(video_ids) / VIDEO_COUNT)
    for fold_index in range(fold_count):
        fold_ids = [name for name in video_ids if get_fold_index(name) % fold_count == fold_index]
        pairs = [(a, b) for a in fold_ids for b in fold_ids if a < b]
        for label in (1, 0):
            candidates = [(a, b) for a, b in pairs if (get_subject(a) == get_subject(b)) == label]
            for index in rng.permutation(len(candidates))[:pair_count]:
                video_a, video_b = candidates[index]
                yield f"{fold_index + 1}, 1, {video_a}, {video_b}, {label}\n"


def write_videos(root: Path, clips: list[list[PoolFrame]], frame_counts: dict[str, int]) -> None:
    """Write each video of `frame_counts` under `root`, by concatenating the `clips` of its fold."""
    for video_index, (video_id, frame_count) in enumerate(frame_counts.items()):
        subject, video_name = video_id.split("/")
        directory = root / video_id
        directory.mkdir(parents=True)
        fold_clips = clips[get_fold_index(video_id) :: FOLD_COUNT]
        sequence = (fold_clips[index % len(fold_clips)] for index in count(video_index))
        box_lines = []
        for frame_index, frame in enumerate(islice(chain.from_iterable(sequence), frame_count)):
            frame_name = f"{video_name}.{frame_index}.jpg"
            os.link(frame.path, f"{directory}/{frame_name}")
            box_lines.append(f"{subject}\\{video_name}\\{frame_name},{frame.box_cells}\r\n")
        with (root / f"{subject}.labeled_faces.txt").open("a", newline="") as box_file:
            box_file.writelines(box_lines)


def write_stills(source: Path, root: Path, still_count: int, rng: np.random.Generator) -> None:
    """Write `still_count` perturbed images of `source` under `root`.

    Files named `frontal*` are preferred, since each of Bhatt et al.'s stills has a detected face.
    """
    paths = sorted(source.rglob("frontal*.jpg")) or sorted(source.rglob("*.jpg"))
    for still_index in range(still_count):
        path_index = still_index * len(paths) // still_count
        directory = root / f"{path_index * STILL_SUBJECT_COUNT // len(paths):03d}"
        directory.mkdir(parents=True, exist_ok=True)
        image = cv2.imread(str(paths[path_index]))
        assert image is not None
        jpeg, _ = perturb_image(image, rng, max_degrees=5)
        (directory / f"{still_index}.jpg").write_bytes(jpeg)


def write_dataset(clips: list[list[PoolFrame]], root: Path, size: DatasetSize) -> int:
    """Write a dataset of `size` under `root` from `clips`, and return its frame count."""
    rng = np.random.default_rng(0)
    video_ids = sample_video_ids(round(VIDEO_COUNT * size.video_fraction), rng)
    frame_counts = sample_frame_counts(len(video_ids), size.length_fraction, rng)
    if size.max_frame_count:
        frame_counts[frame_counts.argmax()] = size.max_frame_count
    frame_count_by_video = dict(zip(video_ids, frame_counts.tolist(), strict=True))
    write_videos(root / "frame_images_DB", clips, frame_count_by_video)
    (root / "splits.txt").write_text("".join(generate_split_lines(video_ids, rng)))
    return int(frame_counts.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a directory with frame_images_DB and its boxes")
    parser.add_argument("stills", type=Path, help="a directory of JPEG stills")
    parser.add_argument("out", type=Path, help="the output directory, which must be new")
    args = parser.parse_args()

    clips = write_frame_pool(args.clips, args.out / "pool", np.random.default_rng(0))
    for name, size in DATASET_SIZES.items():
        print(f"{name}: {write_dataset(clips, args.out / name, size):,} frames", flush=True)
    for name, fraction in STILL_FRACTIONS.items():
        still_count = round(STILL_COUNT * fraction)
        write_stills(args.stills, args.out / name, still_count, np.random.default_rng(0))


if __name__ == "__main__":
    main()
