"""A minimal user project: directories of frames, and a plug-in that imports a local package."""

import cv2
import numpy as np

from facereel.demo.synthesis import render_still_images, render_video_frames
from workspace import Workspace

SEED = 7
FRAME_SIZE = 160, 128  # width, height
# The stills show other identities than the videos.
FIRST_STILL_IDENTITY = 100
PLUGIN_SOURCES = {
    "custom.py": """
import numpy as np

import lab.pixels

SYMMETRIC = True


def extract(face, *, size: int = 8):
    return lab.pixels.standardize_image(face.resized(size, size))


def score(probe, gallery, *, order: int = 2):
    mean = probe["features"].mean(axis=0)
    return [-np.linalg.norm(mean - video["features"].mean(axis=0), order) for video in gallery]
""",
    "lab/__init__.py": "",
    "lab/pixels.py": """
from lab.consts import POWER


def standardize_image(image):
    pixels = image.ravel().astype(float) ** POWER
    return (pixels - pixels.mean()) / pixels.std()
""",
    "lab/consts.py": "POWER = 1\n",
}
CUSTOM_METHOD = {
    "faces": {"use": "haar"},
    "features": {"use": "custom.py"},
    "matcher": {"use": "custom.py"},
}
CONFIG = {
    "datasets": {"mine": {"layout": "folders", "root": "videos", "folds": 2}},
    "methods": {
        "custom": CUSTOM_METHOD,
        "learned": CUSTOM_METHOD | {"projection": {"use": "whitening"}},
        "ranked": CUSTOM_METHOD
        | {"matcher": {"use": "rank_aggregation", "distance": "cosine", "q": 5}},
        "fused": {"fuse": {"custom": 1, "learned": 1}},
    },
    "verification_methods": ["custom"],
    "identification_methods": ["custom"],
    "statistics": {"draws": 20},
}
# Both are relative to the results directory.
TABLE = "mine_verification.csv"
SCORES = "mine/scores/custom.csv"


def write_images(directory, images, suffix=".bmp"):
    """Write `images` to numbered files in `directory`, in the format of `suffix`.

    BMP files of one shape have equal sizes, so only their content distinguishes them.
    """
    directory.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        cv2.imwrite(str(directory / f"{index}{suffix}"), image)


def write_synthetic_video(root, identity, video_index, subject=None, frame_count=2):
    """Render `frames` images of the video `video_index` of the synthetic `identity` under `root`.

    The subject's directory is `name`, or by default `person_<identity>`.
    """
    images = render_video_frames(
        SEED, identity, video_index, frame_count=frame_count, size=FRAME_SIZE
    )
    write_images(root / (subject or f"person_{identity}") / str(video_index), images)


def write_faceless_video(directory):
    """Write a video of one uniform grey frame to `directory`."""
    write_images(directory, [np.full(FRAME_SIZE[::-1], 90, np.uint8)])


def write_stills(root, subject_count=6, stills_per_subject=3):
    """Write `each` stills of `people` subjects, none of whom is in the videos, under `root`."""
    for index in range(subject_count):
        images = render_still_images(
            SEED, FIRST_STILL_IDENTITY + index, still_count=stills_per_subject
        )
        write_images(root / f"other_{index}", images, ".png")


def create_tiny_project(directory, subject_count=8, videos_per_subject=2):
    """Write the plug-in and `takes` videos of `people` subjects, and return their workspace."""
    for identity, video_index in np.ndindex(subject_count, videos_per_subject):
        write_synthetic_video(directory / "videos", identity, video_index)
    for relative_path, source in PLUGIN_SOURCES.items():
        path = directory / relative_path
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
    return Workspace(directory, (f"results/{TABLE}",), CONFIG)
