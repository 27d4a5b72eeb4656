"""How unused video streams and detection failures reach tables, captions and errors."""

import numpy as np
import pytest

from default_faces import crop_faces
from facereel.datasets.model import Video
from facereel.errors import InputError
from facereel.faces.detection_stats import compute_detection_stats, read_detection_stats
from facereel.reporting.detection_tables import build_detection_table
from facereel.storage.records import RecordStore, write_records
from in_process import InProcess
from media.test_video_files import encode_streams
from tiny_project import write_images, write_synthetic_video

# The (side, frame count, is default) of each stream in a file.
TWO_STREAMS = [(32, 2, False), (64, 2, True)]


def test_detection_table_lists_unused_streams(tmp_path, networks):
    video = Video("a/0", "a", str(encode_streams(tmp_path / "a.mkv", TWO_STREAMS)))
    faces_path, stats_path = tmp_path / "faces/1of1.a.h5", tmp_path / "1of1.a.h5"
    write_records(faces_path, {}, [(video.id, crop_faces(video, networks, "plain"))])
    write_records(stats_path, {}, compute_detection_stats(RecordStore([faces_path]), [video.id]))

    table = build_detection_table({"plain": read_detection_stats(stats_path)}, {"a/0": "a"}, {}, {})

    assert table.unused_streams.tolist() == ["stream 0 (32x32); only stream 1 (64x64) is read"]


def test_caption_counts_files_with_unused_streams(tmp_path, monkeypatch):
    for subject_index, video_index in np.ndindex(4, 2):
        write_synthetic_video(tmp_path / "videos", subject_index, video_index, frame_count=1)
    encode_streams(tmp_path / "videos/person_0/2.mkv", TWO_STREAMS)
    monkeypatch.chdir(tmp_path)
    datasets = {"mine": {"layout": "folders", "root": "videos", "verification_methods": ["pm"]}}

    InProcess(tmp_path / "results", datasets=datasets).build_table("mine")

    caption = (tmp_path / "results/mine_verification.md").read_text()
    assert "several video streams, of which one is read (see videos.csv): 1." in caption


def test_majority_failure_error_names_min_face(tmp_path):
    for subject_index, video_index in np.ndindex(4, 2):
        rng = np.random.default_rng([subject_index, video_index])
        noise = rng.integers(0, 256, (32, 32), np.uint8)
        write_images(tmp_path / f"videos/{subject_index}/{video_index}", [noise])
    dataset = {"layout": "folders", "root": str(tmp_path / "videos"), "folds": 2}
    workflow = InProcess(tmp_path / "results", datasets={"mine": dataset}, people={"min_face": 30})
    with pytest.raises(InputError, match=r"lower `people\.min_face`, which is 30"):
        workflow.export_scores("mine", "pm")
