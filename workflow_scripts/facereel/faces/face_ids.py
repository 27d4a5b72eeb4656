"""Face ids number the identities within one video. In an unlabelled video, each is a probe."""

import numpy as np

from facereel.storage.records import Arrays, RecordStore

# The identity that the video is labelled with.
TARGET_FACE_ID = 1
# No normalised path contains this, so no video id does.
FACE_ID_SEPARATOR = "//"
# A non-target identity is matched only if it reaches this frame count, or this fraction of the
# target's. Most shorter ones are a turned or half-occluded head of an identity that is matched.
MIN_MATCHABLE_FRAME_COUNT = 6
MIN_MATCHABLE_FRAME_FRACTION = 0.25


def format_probe_id(video_id: str, face_id: int) -> str:
    """Return the probe id of `face_id` in `video_id`. The target's is `video_id` itself."""
    return video_id if face_id == TARGET_FACE_ID else f"{video_id}{FACE_ID_SEPARATOR}{face_id}"


def parse_probe_id(probe_id: str) -> tuple[str, int]:
    """Return the video id and the face id in `probe_id`."""
    video_id, _, face_id = probe_id.partition(FACE_ID_SEPARATOR)
    return video_id, int(face_id or TARGET_FACE_ID)


def find_unmatchable_faces(track_record: Arrays) -> dict[int, str]:
    """Return the reason, by face id, for each identity in `track_record` that is not matched."""
    frame_counts = np.bincount(track_record["face_ids"], minlength=TARGET_FACE_ID + 1)
    min_frame_count = min(
        MIN_MATCHABLE_FRAME_COUNT, MIN_MATCHABLE_FRAME_FRACTION * frame_counts[TARGET_FACE_ID]
    )
    reasons = {
        face_id: "seen too briefly"
        for face_id in range(TARGET_FACE_ID + 1, len(frame_counts))
        if frame_counts[face_id] < min_frame_count
    }
    static_face_ids = track_record["static_face_ids"].tolist()
    return reasons | dict.fromkeys(static_face_ids, "a picture that never moves")


def list_face_ids(track_record: Arrays) -> list[int]:
    """Return the sorted face ids of `track_record`.

    The target is included even if no face was detected, so that it is counted as a failure.
    """
    return sorted({TARGET_FACE_ID, *track_record["face_ids"].tolist()})


def list_probe_ids(track_store: RecordStore) -> list[str]:
    """Return the probe id of every identity in every video of `track_store`."""
    return [
        format_probe_id(video_id, face_id)
        for video_id in track_store.ids
        for face_id in list_face_ids(track_store.get_record(video_id))
    ]
