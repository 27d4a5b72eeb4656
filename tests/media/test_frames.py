import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest

from facereel.datasets.content_hashing import (
    compute_video_stat_signature,
    hash_video_content,
    verify_video_unchanged,
)
from facereel.datasets.listing import list_frame_names
from facereel.datasets.model import Box, Video
from facereel.errors import InputError
from facereel.media.frames import read_frames

NOISE = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


def encode_image(suffix, image=NOISE):
    return cv2.imencode(suffix, image)[1].tobytes()


def format_box_line(frame_index, video_index=1, x=30):
    return f"Zoë\\{video_index}\\{video_index}.{frame_index}.jpg,0,{x},20,10,8,0.0,1\r\n"


def attach_box_file(video, frame_directory, text):
    (frame_directory / "boxes.txt").write_bytes(text.encode())
    return replace(video, box_file=str(frame_directory / "boxes.txt"))


@pytest.fixture
def frame_directory(tmp_path):
    (tmp_path / "Zoë").mkdir()
    return tmp_path / "Zoë"


@pytest.fixture
def video(frame_directory):
    return Video("Zoë/1", "Zoë", str(frame_directory))


def test_frames_are_in_natural_order_without_other_files(video, touch):
    names = ["1.9.jpg", "1.10.PNG", "1.100.Jpeg"]
    touch(*(f"Zoë/{name}" for name in [*names, "._1.9.jpg", "Thumbs.db", "a.txt", "b.jpg/c.jpg"]))
    assert list_frame_names(video) == names
    assert list_frame_names(replace(video, stills=("b/2.jpg", "a.jpg"))) == ["b/2.jpg", "a.jpg"]


def hash_content(video):
    return hash_video_content(video, compute_video_stat_signature(video))


def test_digest_follows_symlinks_and_ignores_system_files_times_and_moves(
    video, frame_directory, touch, tmp_path
):
    touch("Zoë/1.jpg", "target")
    (frame_directory / "2.jpg").symlink_to(tmp_path / "target")
    contents = [hash_content(video)]
    assert contents[0].size == 6
    touch("Zoë/.DS_Store", "target")
    moved_directory = frame_directory.rename(tmp_path / "moved")
    video = replace(video, path=str(moved_directory))
    assert hash_content(video) == contents[0]
    for change in (
        lambda: (tmp_path / "target").write_text("xyz"),
        lambda: (moved_directory / "1.jpg").rename(moved_directory / "0.jpg"),
        (tmp_path / "target").unlink,
        (moved_directory / "2.jpg").unlink,
    ):
        change()
        contents.append(hash_content(video))
    assert len({content.digest for content in contents}) == 5


def test_digest_ignores_other_videos_boxes(video, frame_directory):
    def hash_with_boxes(text):
        return hash_content(attach_box_file(video, frame_directory, text)).digest

    assert hash_with_boxes(format_box_line(1)) == hash_with_boxes(
        format_box_line(1, video_index=10) + format_box_line(1)
    )
    assert hash_with_boxes(format_box_line(1)) != hash_with_boxes(format_box_line(1, x=31))


def test_corrupt_frames_have_no_image(video, frame_directory):
    jpeg, png = encode_image(".jpg"), encode_image(".png")
    for index, data in enumerate([b"", b"text", jpeg[: len(jpeg) // 2], png[:500], jpeg]):
        (frame_directory / f"{index}.jpg").write_bytes(data)
    (frame_directory / "5.jpg").symlink_to("absent")
    with verify_video_unchanged(video, None) as verified_video:
        frames = list(read_frames(verified_video, colour=False))
    assert [frame.image is not None for frame in frames] == [False] * 4 + [True, False]
    with pytest.raises(InputError, match=r"Cannot read .*5\.jpg"):
        list(read_frames(video, colour=True))


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    "image",
    [np.full((4, 6), 100 * 257, np.uint16), np.full((4, 6, 4), (100, 100, 100, 255), np.uint8)],
)
def test_16_bit_and_alpha_images_are_converted_to_uint8(video, frame_directory, image, colour):
    (frame_directory / "é.png").write_bytes(encode_image(".png", image))
    (frame,) = read_frames(video, colour=colour)
    expected = np.full((4, 6, 3) if colour else (4, 6), 100, np.uint8)
    np.testing.assert_array_equal(frame.image, expected, strict=True)


def test_exif_orientation_is_applied(video, frame_directory):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    jpeg = encode_image(".jpg")
    (frame_directory / "1.jpg").write_bytes(jpeg)
    segment = b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
    (frame_directory / "2.jpg").write_bytes(jpeg[:2] + segment + jpeg[2:])
    unrotated, rotated = read_frames(video, colour=False)
    np.testing.assert_array_equal(rotated.image, np.rot90(unrotated.image, -1))


def test_box_file_supplies_boxes_and_marks_missing_frames(video, frame_directory):
    for index in (9, 11, 12):
        (frame_directory / f"1.{index}.jpg").write_bytes(encode_image(".jpg"))
    text = "".join(map(format_box_line, (8, 9, 10, 11, 13))) + format_box_line(12, video_index=2)
    frames = read_frames(attach_box_file(video, frame_directory, text), colour=False)
    box = Box(25, 16, 10, 8)
    assert [(frame.name, frame.image is not None, frame.annotation_box) for frame in frames] == [
        ("1.9.jpg", True, box),
        ("1.10.jpg", False, box),
        ("1.11.jpg", True, box),
        ("1.12.jpg", True, None),
    ]
    centred_frame = next(read_frames(replace(video, is_centred=True), colour=True))
    assert centred_frame.annotation_box == pytest.approx((22.2, 12.2, 15.6, 15.6))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no boxes"),
        ("Zoë\\1\\1.1.jpg,0,30\n" + format_box_line(2), "line 1: expected 8 cells"),
        (format_box_line(1).replace("Zoë", "Al"), "line 1: expected 8 cells"),
        (format_box_line(1, x="nan"), "line 1: cells 3 to 6"),
        (format_box_line(1) + format_box_line(2, x="wide"), "line 2: cells 3 to 6"),
        (format_box_line(1) + format_box_line(1, x=5), "line 2: a second, different box"),
    ],
)
def test_malformed_box_file_error_names_the_cause(video, frame_directory, text, message):
    with pytest.raises(InputError, match=message):
        list(read_frames(attach_box_file(video, frame_directory, text), colour=False))
