"""The step that splits a video into partitions of similar frames (Chen et al., section 3.1)."""

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from facereel.features.templates import Template
from facereel.matchers.video_dictionary.partitioning import partition_frames
from facereel.storage.records import Arrays


def partitions(
    video: Template, rng: np.random.Generator, *, parts: PositiveInt, rounds: NonNegativeInt
) -> Arrays:
    """Return a partition label, from 0, for each frame of `video`, after `rounds` iterations.

    There are `parts` partitions (the paper's K), or fewer if there are fewer distinct frames.
    """
    features = video["features"].astype(np.float32, copy=False)
    labels = partition_frames(features, rng, max_partitions=parts, iteration_count=rounds)
    return {"partitions": labels}
