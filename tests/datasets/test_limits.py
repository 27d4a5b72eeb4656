import os
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest

from facereel.cli.environment import prepare_job_environment
from facereel.datasets import limits
from facereel.datasets.content_hashing import compute_video_stat_signature
from facereel.datasets.model import Video
from facereel.demo.encoding import write_video
from facereel.errors import InputError
from facereel.media.frames import read_frames
from workspace import ROOT


def test_long_stream_without_duration_is_rejected_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES_PER_VIDEO", 4)
    (tmp_path / "a.mjpeg").write_bytes(cv2.imencode(".jpg", np.eye(16, dtype="B"))[1].tobytes() * 9)
    with pytest.raises(InputError, match=r"a\.mjpeg has 5 frames or more"):
        next(read_frames(Video("a/1", "a", str(tmp_path / "a.mjpeg")), colour=False))


def test_long_video_is_rejected_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES_PER_VIDEO", 2)
    write_video(tmp_path / "a.mp4", [np.zeros((16, 16, 3), np.uint8)] * 3)
    with pytest.raises(InputError, match=r"a\.mp4 has 3 frames"):
        next(read_frames(Video("a/1", "a", str(tmp_path / "a.mp4")), colour=False))
    for index in range(3):
        (tmp_path / f"{index}.jpg").touch()
    with pytest.raises(InputError, match="past the limit of 2"):
        compute_video_stat_signature(Video("a/1", "a", str(tmp_path)))


def test_video_above_pixel_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("facereel.media.video_files.MAX_VIDEO_FRAME_PIXELS", 255)
    write_video(tmp_path / "a.mp4", [np.zeros((16, 16, 3), np.uint8)])
    with pytest.raises(InputError, match="Scale it down"):
        next(read_frames(Video("a/1", "a", str(tmp_path / "a.mp4")), colour=False))


def test_job_rejects_oversized_image_from_its_header(tmp_path, monkeypatch):
    png = bytearray(cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1])
    # Overwrite the width and height in the IHDR chunk, and then its CRC.
    png[16:24] = struct.pack(">II", 12_000, 12_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "0.png").write_bytes(png)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    prepare_job_environment(ROOT / "workflow_scripts")
    script = "from facereel.media.frames import *; next(read_frames(Video('', '', '.'), colour=1))"
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ, capture_output=True, text=True
    )
    assert "0.png is past the limit of 130 megapixels" in process.stderr
