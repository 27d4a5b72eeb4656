"""DFRV (Chen, Patel, Phillips and Chellappa, ECCV 2012): the probe's partitions vote."""

from collections.abc import Sequence

import numpy as np

from facereel.features.templates import Template
from facereel.matchers.video_dictionary.dictionary_learning import video_dictionary
from facereel.matchers.video_dictionary.partition_step import partitions
from facereel.matchers.video_dictionary.residuals import compute_frame_residuals

STEPS = (partitions, video_dictionary)


def score(probe: Template, gallery: Sequence[Template]) -> np.ndarray:
    """Return minus the minimum frame residual of each partition of `probe` on each of `gallery`.

    The shape is (partition_count, gallery_count).
    """
    residuals = compute_frame_residuals(probe, gallery)
    labels = probe["partitions"]
    return -np.stack([residuals[labels == label].min(axis=0) for label in np.unique(labels)])
