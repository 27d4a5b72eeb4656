"""Render the demo's files to the paths that `facereel.demo.dataset` lists."""

from pathlib import Path

import cv2

from facereel.demo import dataset
from facereel.demo.encoding import write_video
from facereel.demo.synthesis import render_still_images, render_video_frames

# Width and height in pixels.
FRAME_SIZE_BY_CONDITION = {"SD": (320, 240), "HD": (480, 360)}


def write_demo_videos(
    root: Path, seed: int, subject_count: int, videos_per_subject: int, frame_count: int
) -> None:
    """Write `videos_per_subject` videos for each of `subject_count` subjects under `root`.

    Each has `frame_count` frames, and is rendered from `seed`.
    """
    for subject_index in range(subject_count):
        subject = dataset.format_subject_name(subject_index)
        (root / subject).mkdir(parents=True)
        for video_index in range(videos_per_subject):
            size = FRAME_SIZE_BY_CONDITION[dataset.get_video_condition(video_index)]
            images = render_video_frames(
                seed, subject_index, video_index, frame_count=frame_count, size=size
            )
            write_video(root / dataset.format_video_path(subject, video_index), images)


def write_demo_stills(root: Path, seed: int, subject_count: int, stills_per_subject: int) -> None:
    """Write `stills_per_subject` stills for each of `subject_count` subjects under `root`.

    They are rendered from `seed`.
    """
    for subject_index in dataset.list_still_subject_indices(subject_count):
        directory = root / dataset.format_subject_name(subject_index)
        directory.mkdir(parents=True)
        images = render_still_images(seed, subject_index, still_count=stills_per_subject)
        for name, image in zip(dataset.list_still_names(stills_per_subject), images, strict=True):
            (directory / name).write_bytes(cv2.imencode(".png", image)[1].tobytes())
