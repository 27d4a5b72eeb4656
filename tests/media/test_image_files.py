import os
import struct
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from facereel.datasets import limits
from facereel.datasets.folders import list_labelled_videos, list_unlabelled_videos
from facereel.datasets.manifest import read_manifest
from facereel.datasets.model import Box, Video
from facereel.errors import InputError
from facereel.media.frames import read_frames

MULTIPAGE_SUFFIXES = ["gif", "webp", "tif", "png"]
# Few enough colours for a GIF.
IMAGES = 85 * np.random.default_rng(0).integers(0, 4, (5, 24, 32, 3), np.uint8)


def write_multipage_file(path, images=IMAGES, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    first_page, *other_pages = (
        Image.fromarray(image[..., ::-1] if image.ndim == 3 else image) for image in images
    )
    first_page.save(path, save_all=True, append_images=other_pages, lossless=True, **options)
    return Video("A/a", "A", str(path))


def read_images(video, colour=True):
    return [frame.image for frame in read_frames(video, colour=colour)]


def write_frame_directory(tmp_path, images, suffix="png"):
    for index, image in enumerate(images):
        assert cv2.imwrite(str(tmp_path / f"{index}.{suffix}"), image)
    return Video("A/a", "A", str(tmp_path))


@pytest.mark.parametrize("suffix", MULTIPAGE_SUFFIXES)
def test_multipage_file_is_a_video_in_every_layout(tmp_path, suffix):
    write_multipage_file(tmp_path / f"A/alone.{suffix}")
    write_multipage_file(tmp_path / f"A/frames/inside.{suffix}")
    (tmp_path / "m.csv").write_text(f"path,subject\nA/alone.{suffix},A")
    labelled = list_labelled_videos(tmp_path)
    assert [video.id for video in labelled.videos] == ["A/alone", "A/frames"]
    assert labelled.notes == ()
    from_manifest = read_manifest(tmp_path, tmp_path / "m.csv", where={})
    probes = list_unlabelled_videos(tmp_path / "A")
    videos = labelled.videos + from_manifest.videos + probes.videos
    assert len(videos) == 5
    for video in videos:
        np.testing.assert_array_equal(read_images(video), IMAGES, strict=True)
        grey = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in IMAGES]
        np.testing.assert_array_equal(read_images(video, colour=False), grey)


def test_previews_are_excluded_and_single_images_need_photographs_option(tmp_path, touch):
    touch("A/hall.mp4")
    write_multipage_file(tmp_path / "A/hall.gif")
    write_multipage_file(tmp_path / "A/passport.webp", IMAGES[:1])
    dataset = list_labelled_videos(tmp_path)
    assert [video.id for video in dataset.videos] == ["A/hall"]
    assert "excluded: 2" in dataset.notes[0].summary
    assert "A/passport" in list_labelled_videos(tmp_path, photographs=True).subject_by_video


def test_tiff_thumbnail_page_is_skipped(tmp_path):
    thumbnail = Image.fromarray(IMAGES[0, :6, :8])
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(IMAGES[0]).save(tmp_path / "a.tif", append_images=[thumbnail])
    assert len(read_images(Video("A/a", "A", str(tmp_path / "a.tif")))) == 1


def test_box_frame_indices_count_pages(tmp_path):
    write_multipage_file(tmp_path / "1.gif", IMAGES[:2])
    write_multipage_file(tmp_path / "2.png", IMAGES[:1])
    video = Video(
        "A/a", "A", str(tmp_path), annotated_boxes=(("1", 1, 1, 1, 1), ("2.png", 2, 2, 2, 2))
    )
    first, second = Box(1, 1, 1, 1), Box(2, 2, 2, 2)
    assert [(frame.name, frame.annotation_box) for frame in read_frames(video, colour=False)] == [
        ("1.gif", None),
        ("1.gif#1", first),
        ("2.png", second),
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", MULTIPAGE_SUFFIXES)
def test_truncated_animation_ends_with_an_unreadable_frame(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    video = write_multipage_file(path)
    os.truncate(path, path.stat().st_size * 7 // 10)
    *intact_images, last = read_images(video)
    assert last is None
    np.testing.assert_array_equal(
        np.reshape(intact_images, (-1, 24, 32, 3)), IMAGES[: len(intact_images)]
    )


def test_long_animation_is_rejected_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES_PER_VIDEO", 4)
    with pytest.raises(InputError, match="past the limit of 4"):
        next(read_frames(write_multipage_file(tmp_path / "a.gif"), colour=False))


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
def test_16_bit_frames_are_scaled_by_the_inferred_bit_depth(tmp_path, bit_depth, suffix):
    images = [IMAGES[0] // 8, IMAGES[1]]
    video = write_frame_directory(
        tmp_path, [image.astype(np.uint16) << (bit_depth - 8) for image in images], suffix
    )
    np.testing.assert_array_equal(read_images(video), np.array(images), strict=True)


def test_bit_depth_is_inferred_per_still(tmp_path):
    uint16_image = IMAGES[0].astype(np.uint16)
    video = replace(
        write_frame_directory(tmp_path, [uint16_image << 2, uint16_image << 8]),
        stills=("0.png", "1.png"),
    )
    np.testing.assert_array_equal(read_images(video), [IMAGES[0]] * 2)


def test_16_bit_and_float_pages_are_converted_to_uint8(tmp_path):
    grey = IMAGES[..., 0]
    for pages in (grey.astype(np.uint16) << 4, grey.astype(np.float32) / 255):
        for page_count in (1, 5):
            video = write_multipage_file(tmp_path / "a.tif", pages[:page_count])
            np.testing.assert_array_equal(
                read_images(video, colour=False), grey[:page_count], strict=True
            )


def test_png_gamma_chunk_is_ignored(tmp_path):
    png = cv2.imencode(".png", IMAGES[0])[1].tobytes()
    chunk = b"gAMA" + struct.pack(">I", 45455)
    tagged = png[:33] + struct.pack(">I", 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "0.png").write_bytes(tagged + png[33:])
    (grey,) = read_images(Video("A/a", "A", str(tmp_path)), colour=False)
    np.testing.assert_array_equal(grey, cv2.cvtColor(IMAGES[0], cv2.COLOR_BGR2GRAY))
