import errno
import io
import os

import av
import pytest

from facereel.datasets.content_hashing import verify_video_unchanged
from facereel.datasets.folders import list_labelled_videos
from facereel.errors import CorruptVideoError, InputError
from facereel.media import video_files
from facereel.media.frames import read_frames
from media.encoded_videos import (
    DV_SETTINGS,
    add_silence,
    assert_frames_match,
    encode_video,
    make_noise_frames,
    make_pattern,
    make_video,
    read_images,
)


def read_until_error(path):
    """Return the number of frames that `path` yields, and the CorruptVideoError's message."""
    frames = []
    with (
        pytest.raises(CorruptVideoError) as error,
        verify_video_unchanged(make_video(path), None) as video,
    ):
        frames.extend(read_frames(video, colour=False))
    return len(frames), str(error.value)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "flv", "avi", "ts"])
def test_longer_audio_and_variable_frame_rate_are_not_corruption(tmp_path, suffix):
    path = encode_video(
        tmp_path / f"a.{suffix}",
        [make_pattern()] * 5,
        audio_codec="aac",
        timestamps=[0, 1, 5, 6, 20],
    )
    assert_frames_match(read_images(path), make_pattern(), 5)


@pytest.mark.parametrize("suffix", ["mp4", "flv", "avi", "mkv", "webm", "ts", "m2ts", "wmv", "dv"])
def test_truncated_file_yields_frames_then_raises(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix == "dv":
        encode_video(path, [make_pattern(720, 480)] * 4, **DV_SETTINGS)
    else:
        muxer_options = {"movflags": "faststart"} if suffix == "mp4" else {}
        encode_video(path, make_noise_frames(30), muxer_options=muxer_options)
    original_count = len(read_images(path))
    os.truncate(path, path.stat().st_size * 2 // 3 + 1)
    frame_count, cause = read_until_error(path)
    assert 1 < frame_count < original_count
    assert cause == f"truncated after {frame_count} frames"


def test_file_without_video_reports_the_cause(tmp_path):
    path = tmp_path / "a.mp4"
    path.symlink_to("absent")
    assert read_until_error(path) == (0, "missing file")
    path.unlink()
    path.touch()
    assert read_until_error(path) == (0, "empty file")
    path.write_text("<html>Not found</html>")
    assert read_until_error(path) == (0, "not a readable video")
    os.truncate(encode_video(path, make_noise_frames(9)), 3000)
    assert read_until_error(path) == (0, "truncated, with no index")
    with av.open(str(path), "w") as container:
        add_silence(container, container.add_stream("aac", rate=44100))
    assert read_until_error(path) == (0, "no video stream")
    encode_video(
        path, [make_pattern()], "png", pixel_format="rgb24", is_cover_art=True, audio_codec="aac"
    )
    assert read_until_error(path) == (0, "no video stream")


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile b.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nb.ts\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
def test_playlists_are_not_followed(tmp_path, text, name):
    encode_video(tmp_path / "b.ts", make_noise_frames(5))
    (tmp_path / name).write_text(text)
    assert read_until_error(tmp_path / name) == (0, "not a readable video")


@pytest.mark.parametrize("successful_read_count", [0, 2])
def test_io_error_is_not_reported_as_corruption(tmp_path, monkeypatch, successful_read_count):
    class FailingFile(io.FileIO):
        read_count = 0

        def read(self, size=-1):
            self.read_count += 1
            if self.read_count > successful_read_count:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    path = encode_video(tmp_path / "a.mkv", make_noise_frames(30), "ffv1", pixel_format="bgr0")
    failing_reader = type("FailingReader", (video_files._DeferredErrorReader, FailingFile), {})
    monkeypatch.setattr(video_files, "_DeferredErrorReader", failing_reader)
    with pytest.raises(InputError, match=r"Cannot read .*a\.mkv: Input/output error"):
        read_images(path)


@pytest.mark.real_data
def test_no_crema_d_clip_is_reported_as_corrupt(real_data):
    for video in list_labelled_videos(real_data / "crema-d").videos:
        assert sum(1 for _ in read_frames(video, colour=False)) > 20
