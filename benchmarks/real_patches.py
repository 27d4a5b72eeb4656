"""Chen et al.'s landmark patch features of real videos, for the benchmarks."""

from pathlib import Path

import numpy as np

from facereel.datasets.folders import list_labelled_videos
from facereel.notebook import Recogniser


def extract_video_patches(
    video_directory: Path, face_networks_path: Path, video_count: int
) -> list[np.ndarray]:
    """Return the augmented features of the first `video_count` videos in `video_directory`.

    Each is float32 of shape (frame_count, 19, 1924): the default settings, without `merge_nested`.
    """
    recogniser = Recogniser(
        "landmark_dictionary",
        models={"face_mesh": str(face_networks_path)},
        features={"landmark_patches": {"merge_nested": False}},
    )
    return [
        recogniser.template(video.path).get_augmented_features(slice(None))
        for video in list_labelled_videos(video_directory).videos[:video_count]
    ]
