"""Near-duplicate search on the thumbnails of synthetic videos."""

import av
import cv2
import numpy as np
import pytest

from facereel.datasets.folders import list_labelled_videos
from facereel.deduplication.groups import DuplicateGroups
from facereel.deduplication.search import find_duplicate_videos, find_stills_in_videos
from facereel.deduplication.thumbnails import make_thumbnail
from facereel.demo.synthesis import render_video_frames
from facereel.media.frames import read_frames
from facereel.storage.records import RecordStore, write_records

NO_BOX = [np.nan] * 4
LEFT_BOX = [0.1, 0.1, 0.3, 0.3]
RIGHT_BOX = [0.6, 0.1, 0.3, 0.3]


@pytest.fixture
def make_store(tmp_path):
    def write_thumbnail_store(frames_by_video, boxes_by_video=None):
        """`boxes_by_video` has one box for a whole video, or one for each of its frames."""
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.h5"
        records = {}
        for video_id, frames in frames_by_video.items():
            boxes = (boxes_by_video or {}).get(video_id, NO_BOX)
            records[video_id] = {
                "thumbnails": np.array([make_thumbnail(frame) for frame in frames]),
                "boxes": np.full((len(frames), 4), boxes),
            }
        write_records(path, {}, records.items())
        return RecordStore([path])

    return write_thumbnail_store


def render_grey_video(subject_index, frame_count=20):
    images = render_video_frames(3, subject_index, 0, frame_count=frame_count, size=(320, 240))
    return [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]


def reencode_frames(images, crf=26, scale=0.75):
    """Return `images` after scaling and a round trip through H.264."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = (int(scale * side / 2) * 2 for side in images[0].shape)
    encoder.pix_fmt = "yuv420p"
    encoder.options = {"crf": str(crf)}
    encoder.thread_count = 1
    decoder = av.CodecContext.create("h264", "r")
    frames = [av.VideoFrame.from_ndarray(image, format="gray") for image in images]
    # None flushes a codec.
    packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
    decoded_frames = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
    return [frame.to_ndarray(format="gray") for frame in decoded_frames]


def test_reencoded_trimmed_and_subsampled_duplicates_map_to_the_longest_video(make_store):
    original = render_grey_video(0)
    duplicates = {
        "b identical": original,
        "c re-encoded": reencode_frames(original),
        "d re-encoded too": reencode_frames(original),
        "0 trimmed": reencode_frames(original[6:18]),
        "e subsampled": reencode_frames(original[::2]),
        "f one frame": original[7:8],
    }
    unrelated_videos = {f"other {i}": render_grey_video(i, 5) for i in range(1, 6)}
    groups = find_duplicate_videos(make_store({"a": original, **duplicates, **unrelated_videos}))
    assert groups.canonical_ids == dict.fromkeys(duplicates, "a")
    assert groups.find_videos_sharing_frames({"a"}) == groups.canonical_ids


def test_mirrored_video_is_a_duplicate_and_mirrored_still_is_found(make_store):
    videos = {f"other {i}": render_grey_video(i) for i in range(4)}
    mirrored = reencode_frames([cv2.flip(frame, 1) for frame in videos["other 2"][2:]])
    boxes = {"other 2": LEFT_BOX, "mirrored": RIGHT_BOX}
    groups = find_duplicate_videos(make_store(videos | {"mirrored": mirrored}, boxes))
    assert groups.canonical_ids == {"mirrored": "other 2"}
    still_store = make_store({"Ada": mirrored[5:6]})
    assert find_stills_in_videos(still_store, make_store(videos), []) == {"Ada": "other 2"}


def test_disjoint_clips_of_one_recording_are_not_duplicates(make_store):
    clips = {}
    for subject_index in range(6):
        frames = render_grey_video(subject_index, 24)
        clips[f"{subject_index}/0"] = frames[:12]
        clips[f"{subject_index}/12"] = frames[12:]
    assert find_duplicate_videos(make_store(clips)) == DuplicateGroups({}, [])


def test_shared_static_background_does_not_make_duplicates(make_store):
    rng = np.random.default_rng(0)
    background = cv2.resize(rng.integers(60, 200, (6, 8), np.uint8), (320, 240))
    blank_frames = [np.zeros_like(background)] * 3
    videos = {"blank": blank_frames, "blank too": blank_frames}
    for i in range(12):
        frames = [background.copy() for _ in range(50)]
        for step, frame in enumerate(frames[20:28]):
            cv2.circle(frame, (40 + 25 * step + i, 30 + 15 * i), 14, 10, cv2.FILLED)
        videos[f"{i:02}"] = frames
    groups = find_duplicate_videos(make_store(videos | {"copy": reencode_frames(videos["05"])}))
    assert groups == DuplicateGroups({"copy": "05"}, [["05", "copy"]])


@pytest.mark.parametrize(
    "boxes",
    [
        {"left": LEFT_BOX, "right": RIGHT_BOX},
        {
            "left": [LEFT_BOX, NO_BOX, NO_BOX, NO_BOX, NO_BOX],
            "right": [NO_BOX, NO_BOX, NO_BOX, RIGHT_BOX, NO_BOX],
        },
    ],
    ids=["boxes on every frame", "boxes on different frames"],
)
def test_different_faces_in_the_same_footage_share_frames_but_are_not_duplicates(make_store, boxes):
    videos = dict.fromkeys(boxes, render_grey_video(0, 5))
    groups = find_duplicate_videos(make_store(videos, boxes))
    assert groups == DuplicateGroups({}, [["left", "right"]])


def test_still_is_found_in_any_frame_unless_its_subject_is_excluded(make_store):
    videos = {str(i): render_grey_video(i) for i in range(3)}
    stills = {
        "leaked": reencode_frames(videos["1"][13:14]),
        "unrelated": render_grey_video(9, 1),
        "excluded": videos["2"][:1],
    }
    video_by_subject = find_stills_in_videos(make_store(stills), make_store(videos), ["excluded"])
    assert video_by_subject == {"leaked": "1"}


@pytest.mark.real_data
def test_only_reencoded_videos_are_near_duplicates_in_crema_d(make_store, real_data):
    videos = {
        video.id: [frame.image for frame in read_frames(video, colour=False)]
        for video in list_labelled_videos(real_data / "crema-d").videos
    }
    copies = {f"{video_id} copy": reencode_frames(frames) for video_id, frames in videos.items()}
    groups = find_duplicate_videos(make_store(videos | copies))
    assert groups.canonical_ids == dict(zip(copies, videos, strict=True))
