"""Encode a video's faces as a record of named arrays, and decode them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import cv2
import numpy as np

from facereel.datasets.model import Box
from facereel.faces.face import Face
from facereel.numerics.sampling import sample_even_indices
from facereel.storage.records import Arrays, read_array_rows

# Landmarks are stored as 16-bit integers, with this many steps per pixel.
LANDMARK_QUANTIZATION_SCALE = 16
JPEG_QUALITY = 95
FACES_PER_CHUNK = 1024


def _encode_crop(image: np.ndarray) -> bytes:
    """Grey crops are lossless. Colour crops include a margin, and would be five times as large."""
    if image.ndim == 2:
        return cv2.imencode(".png", image)[1].tobytes()
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def encode_face_record(faces: Sequence[Face]) -> Arrays:
    """Return `faces` as one unchunked record, for a sequence that is small enough for memory."""
    return {
        "frames": np.array([face.frame for face in faces]),
        **build_face_chunk(list(map(encode_face_row, faces))),
    }


def encode_face_row(face: Face) -> dict[str, Any]:
    """Return the compressed crop, the geometry and any quantised landmarks of `face`."""
    row: dict[str, Any] = {
        "crop": _encode_crop(face.image),
        "geometry": (*face.box, *face.window, face.roll),
    }
    if face.landmarks is not None:
        row["landmarks"] = np.rint(face.landmarks * LANDMARK_QUANTIZATION_SCALE).astype(np.int16)
    return row


def build_face_chunk(rows: list[dict[str, Any]]) -> Arrays:
    """Stack `rows` from `encode_face_row` into arrays. Crops are concatenated as bytes."""
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    crops = columns.pop("crop")
    return {name: np.array(values) for name, values in columns.items()} | {
        "geometry": np.array(columns["geometry"], np.float32),
        "crops": np.frombuffer(b"".join(crops), dtype=np.uint8),
        "crop_sizes": np.array(list(map(len, crops)), dtype=np.int64),
    }


def decode_faces(
    record: Arrays, max_count: int | None = None, frame_names: Sequence[str] | None = None
) -> Iterator[Face]:
    """Yield the faces of `record` in frame order, reading one chunk at a time.

    `frame_names` restricts them to those frames, and `max_count` to an even sample of that size.
    """
    frames = record["frames"]
    if not len(frames):
        return
    geometry = record["geometry"]
    crop_offsets = np.append(0, np.cumsum(record["crop_sizes"]))
    if frame_names is None:
        indices = np.arange(len(frames))
    else:
        indices = np.flatnonzero(np.isin(frames, frame_names))
    sampled_indices = indices[sample_even_indices(len(indices), max_count)].tolist()
    for _, group in groupby(sampled_indices, lambda index: index // FACES_PER_CHUNK):
        chunk_indices = list(group)
        start, stop = chunk_indices[0], chunk_indices[-1] + 1
        crop_bytes = read_array_rows(
            record, "crops", slice(crop_offsets[start], crop_offsets[stop])
        )
        chunk_landmarks = None
        if "landmarks" in record:
            chunk_landmarks = read_array_rows(record, "landmarks", slice(start, stop))
        for index in chunk_indices:
            byte_start, byte_stop = crop_offsets[index : index + 2] - crop_offsets[start]
            image = cv2.imdecode(crop_bytes[byte_start:byte_stop], cv2.IMREAD_UNCHANGED)
            assert image is not None
            landmarks = None
            if chunk_landmarks is not None:
                landmarks = chunk_landmarks[index - start] / np.float32(LANDMARK_QUANTIZATION_SCALE)
            *box_values, roll = geometry[index].tolist()
            box, window = Box(*box_values[:4]), Box(*box_values[4:])
            yield Face(str(frames[index]), box, window, image, landmarks, roll)
