"""A project of synthetic embeddings, whose expected scores are simple to compute with NumPy."""

from pathlib import Path

import numpy as np

from facereel.config.defaults import merge_config
from facereel.datasets.model import get_subject
from facereel.numerics.normalization import normalize_l2
from in_process import InProcess

STORED_METHOD = {"features": {"use": "stored"}, "matcher": {"use": "mean_cosine"}}
WHITENED_METHOD = STORED_METHOD | {"projection": {"use": "whitening"}}
# The standard deviation of a frame's embedding around its video's mean.
FRAME_NOISE = 0.3


def write_embeddings(root, video_ids, seed=0, dimension=16, video_noise=1.0):
    """Write 1 to 3 embeddings of `values` elements under `root` for each of `video_ids`.

    A video's mean differs from its subject's by the standard deviation `noise`.
    """
    rng = np.random.default_rng(seed)
    subject_means = {}
    for video_id in video_ids:
        subject_mean = subject_means.setdefault(get_subject(video_id), rng.normal(size=dimension))
        video_mean = subject_mean + rng.normal(0, video_noise, dimension)
        frame_count = rng.integers(1, 4)
        embeddings = video_mean + rng.normal(0, FRAME_NOISE, (frame_count, dimension))
        path = Path(root, f"{video_id}.npy")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, embeddings.astype(np.float32))


def list_video_ids(subject_count, videos_per_subject=3, prefix="p"):
    """Return `takes` video ids for each of `people` subjects, whose names start with `name`."""
    return [
        f"{prefix}{subject:02}/{index}"
        for subject in range(subject_count)
        for index in range(videos_per_subject)
    ]


def compute_mean_embedding(video_id, root="vectors"):
    """Return the unit vector by which `mean_cosine` represents `video_id` under `root`."""
    embeddings = np.load(Path(root, f"{video_id}.npy")).astype(float)
    return normalize_l2(normalize_l2(embeddings).mean(axis=0))


def compute_cosine_scores(score_table, root="vectors"):
    """Return the expected `mean_cosine` score of each row of `score_table`, read from `root`."""
    pairs = zip(score_table.video_a, score_table.video_b, strict=True)
    return [
        compute_mean_embedding(video_a, root) @ compute_mean_embedding(video_b, root)
        for video_a, video_b in pairs
    ]


def write_csv(path, header, rows):
    """Write a CSV file to `path`: the line `header`, then `rows` without any quoting."""
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    Path(path).write_text("\n".join(lines) + "\n")


def build_config(overrides=None, **dataset_settings):
    """Return the settings of a project whose dataset `deep` has `dataset_settings`.

    `changes` are merged in last.
    """
    defaults = {
        "datasets": {"deep": {"layout": "embeddings", "root": "vectors", **dataset_settings}},
        "methods": {"theirs": STORED_METHOD},
        "statistics": {"draws": 20},
    }
    return merge_config(defaults, overrides or {})


def create_runner(overrides=None, **dataset_settings):
    """Return a runner in the working directory, with `changes` and `dataset_settings`."""
    return InProcess(Path("results"), **build_config(overrides, **dataset_settings))
