"""Videos whose frame size changes."""

import cv2
import numpy as np
import pytest
from PIL import Image

from default_faces import crop_faces, track_faces
from facereel.datasets.model import Box, Video
from facereel.deduplication.thumbnails import iter_thumbnail_chunks
from facereel.demo.synthesis import render_video_frames
from facereel.faces.face_ids import TARGET_FACE_ID
from facereel.faces.roi import RotatedRoi
from facereel.media.frames import read_frames
from facereel.storage.records import concatenate_record_chunks
from faces.astronaut import make_square, matches_box, render_frame
from media.test_video_files import concatenate_segments

SMALL_BOX = make_square(30, 20, 48)
LARGE_BOX = make_square(120, 80, 192)
SMALL_FRAME = render_frame(SMALL_BOX, shape=(120, 160))
LARGE_FRAME = render_frame(LARGE_BOX, shape=(480, 640))


@pytest.fixture(params=["file", "directory", "tiff"])
def make_segmented_video(request, tmp_path, make_video):
    """Return a function that joins segments, each a list of equally sized frames, into a video."""

    def write_segments(*segments, **fields):
        images = [image for segment in segments for image in segment]
        if request.param == "directory":
            return make_video(images, **fields)
        if request.param == "tiff":
            path = tmp_path / "a.tiff"
            first_page, *other_pages = map(Image.fromarray, images)
            first_page.save(path, save_all=True, append_images=other_pages)
        else:
            bgr_segments = [
                [cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) for image in segment]
                for segment in segments
            ]
            path = concatenate_segments(tmp_path / "a.ts", bgr_segments)
        return Video("a/0", "a", str(path), **fields)

    return write_segments


def get_target_boxes(track_record):
    is_target = (track_record["face_ids"] == TARGET_FACE_ID) & track_record["is_detected"]
    return [RotatedRoi(*row).box for row in track_record["rois"][is_target].tolist()]


@pytest.mark.parametrize(
    "annotations", [(), (("", *SMALL_BOX),), (("0", *SMALL_BOX),), (("7", *LARGE_BOX),)]
)
def test_target_is_tracked_across_size_change(
    make_segmented_video, make_video, networks, annotations
):
    video = make_segmented_video([SMALL_FRAME] * 4, [LARGE_FRAME] * 4, annotated_boxes=annotations)
    track_record = track_faces(video, networks)
    expected_boxes = [SMALL_BOX] * 4 + [LARGE_BOX] * 4
    assert all(map(matches_box, get_target_boxes(track_record), expected_boxes, strict=True))
    assert set(track_record["face_ids"]) == {TARGET_FACE_ID}

    widths = crop_faces(video, networks, "mesh", track_record)["geometry"][:, 2]
    (control_width,) = crop_faces(make_video([LARGE_FRAME]), networks, "mesh")["geometry"][:, 2]
    np.testing.assert_allclose(widths, np.repeat([control_width / 4, control_width], 4), rtol=0.05)


def test_high_resolution_frames_do_not_dominate_target_selection(make_segmented_video, networks):
    (other_frame,) = render_video_frames(3, 1, 0, frame_count=1, size=(640, 480))
    other_frame = cv2.cvtColor(other_frame, cv2.COLOR_BGR2GRAY)
    video = make_segmented_video([SMALL_FRAME] * 16, [other_frame] * 3)
    boxes = get_target_boxes(track_faces(video, networks))
    assert [matches_box(box, SMALL_BOX) for box in boxes] == [True] * 16


def test_target_is_tracked_across_aspect_and_rotation_changes(make_segmented_video, networks):
    wide_box, rotated_box = make_square(140, 40, 96), make_square(40, 244, 96)
    wide_frame = render_frame(wide_box, shape=(240, 480))
    rotated_frame = np.rot90(wide_frame).copy()
    video = make_segmented_video([SMALL_FRAME] * 4, [wide_frame] * 4, [rotated_frame] * 4)
    boxes = get_target_boxes(track_faces(video, networks))
    expected_boxes = [SMALL_BOX] * 4 + [wide_box] * 4 + [rotated_box] * 4
    assert all(map(matches_box, boxes, expected_boxes, strict=True))


def test_annotation_for_all_frames_scales_with_frame_size(make_segmented_video):
    annotations = (("", *SMALL_BOX),)
    video = make_segmented_video([SMALL_FRAME] * 2, [LARGE_FRAME] * 2, annotated_boxes=annotations)
    record = concatenate_record_chunks(iter_thumbnail_chunks(video))
    assert (record["boxes"] == record["boxes"][0]).all()
    assert cv2.absdiff(*record["thumbnails"][[0, -1]]).mean() < 3

    *_, last_frame = read_frames(video, colour=False)
    (sampled_frame,) = read_frames(video, colour=False, selected_names={last_frame.name})
    assert sampled_frame.annotation_box == last_frame.annotation_box == Box(*LARGE_BOX)
