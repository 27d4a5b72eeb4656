"""Feature pooling for a template that consists of several videos or images."""

from collections.abc import Sequence

import numpy as np

from facereel.storage.records import Arrays, RecordStore


def compute_mean_frame(frames: np.ndarray) -> np.ndarray:
    """Return the mean of `frames`, (frame_count, dimension), rounded to their dtype."""
    mean = frames.mean(axis=0, dtype=np.float64)
    return (mean if frames.dtype.kind == "f" else np.rint(mean)).astype(frames.dtype)


def pool_template_features(
    feature_store: RecordStore, video_ids_by_source: Sequence[Sequence[str]]
) -> Arrays | None:
    """Return a record with the mean frame of each source, so that a long video counts once.

    Each item of `video_ids_by_source` lists the ids in `feature_store` that come from one
    recording. If only one source has a face, all its frames are returned. If none has, None is.
    """
    features_by_source = []
    for video_ids in video_ids_by_source:
        video_features = [
            feature_store.get_record(video_id)["features"]
            for video_id in video_ids
            if video_id in feature_store
        ]
        if video_features:
            features_by_source.append(np.concatenate(video_features))
    if not features_by_source:
        return None
    if len(features_by_source) == 1:
        (features,) = features_by_source
    else:
        features = np.array([compute_mean_frame(frames) for frames in features_by_source])
    return {"features": features, "frames": np.arange(len(features)).astype(str)}
