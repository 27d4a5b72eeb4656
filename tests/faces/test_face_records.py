import numpy as np

from default_faces import track_faces
from facereel.datasets.model import Box
from facereel.faces import cropping, face_records
from facereel.faces.face import Face
from facereel.storage.records import RecordStore, concatenate_record_chunks, write_records

IMAGE = np.arange(100, dtype=np.uint8).reshape(10, 10)


def test_chunked_face_record_round_trips(tmp_path, monkeypatch, make_video, networks):
    monkeypatch.setattr(cropping, "FACES_PER_CHUNK", 3)
    monkeypatch.setattr(face_records, "FACES_PER_CHUNK", 3)
    box = Box(0, 0, 10, 10)
    faces = [Face(str(i), box, box, IMAGE + i, np.full((468, 3), i / 4)) for i in range(8)]
    video = make_video([IMAGE])

    items = cropping.crop_tracked_faces(video, track_faces(video, networks), lambda footage: faces)
    chunks = [chunk for _, chunk in items]
    write_records(tmp_path / "faces.h5", {}, (("a/1", chunk) for chunk in chunks))

    assert len(chunks) == 4
    stored_record = RecordStore([tmp_path / "faces.h5"]).get_record("a/1")
    for record in (stored_record, concatenate_record_chunks(chunks)):
        for max_count, expected_indices in [(None, range(8)), (2, [2, 6])]:
            actual = [
                (face.frame, face.image[0, 0], face.landmarks[0, 0])
                for face in face_records.decode_faces(record, max_count)
            ]
            assert actual == [(str(i), i, i / 4) for i in expected_indices]
