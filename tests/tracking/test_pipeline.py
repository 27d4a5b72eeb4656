"""Detection, tracking, clustering and target selection, on synthetic faces and a real portrait."""

import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data

from default_faces import crop_faces, track_faces
from facereel.datasets.model import Box
from facereel.datasets.ytf import list_ytf
from facereel.demo.synthesis import render_video_frames
from facereel.faces.boxes import compute_iou
from facereel.faces.cropping import crop_tracked_faces
from facereel.faces.face_ids import TARGET_FACE_ID, find_unmatchable_faces
from facereel.faces.roi import RotatedRoi
from facereel.media.frames import read_frames
from facereel.tracking.multi_face_tracker import MultiFaceTracker
from facereel.tracking.pipeline import TrackingPipeline
from facereel.tracking.tiled_detector import TiledDetector
from facereel.tracking.validation import load_detection_validator
from faces.astronaut import load_portrait, make_square, matches_box, render_frame
from scenes import SCENES, Clip, evaluate_crops

SMALL_BOX = make_square(220, 40, 50)
LARGE_BOX = make_square(40, 70, 100)


def create_tracker(networks):
    detector = TiledDetector(load_detection_validator(networks), min_face=24)
    return MultiFaceTracker(detector, track_all_faces=True)


@pytest.fixture(scope="module")
def actors(networks):
    """Two clips, one the reverse of the other, for each of three synthetic subjects."""

    def render_clips(subject_index):
        frames = list(render_video_frames(3, subject_index, 0, frame_count=16, size=(480, 360)))
        tracker = create_tracker(networks)
        for frame in frames:
            tracker.update_tracks(frame, None)
        (tracklet,) = tracker.finish_tracks()
        position = tuple(np.median(tracklet.rois[:, :3], axis=0).tolist())
        return Clip(frames, position), Clip(frames[::-1], position)

    return [render_clips(subject_index) for subject_index in range(3)]


def assert_track_matches(track_record, expected_boxes, face_id=TARGET_FACE_ID):
    """`expected_boxes` has a box for each frame, or None where `face_id` must be absent."""
    is_selected = (track_record["face_ids"] == face_id) & track_record["is_detected"]
    rows = zip(track_record["frames"][is_selected], track_record["rois"][is_selected], strict=True)
    box_by_frame = {
        int(name.partition(".")[0]): RotatedRoi(*roi.tolist()).box for name, roi in rows
    }
    for frame_index, expected_box in enumerate(expected_boxes):
        if expected_box is None:
            assert frame_index not in box_by_frame
        else:
            assert matches_box(box_by_frame.get(frame_index), expected_box), frame_index


@pytest.mark.parametrize("scene_name", SCENES)
def test_only_target_is_cropped_in_difficult_scene(actors, make_video, networks, scene_name):
    scene_frames = list(SCENES[scene_name](*actors))
    video = make_video(frame.image for frame in scene_frames)
    track_record = track_faces(video, networks)
    # The cascade needs the mouth and both eyes.
    cropper_names = ["mesh"] if scene_name in ("masked", "cut_off") else ["mesh", "haar"]
    for cropper_name in cropper_names:
        face_record = crop_faces(video, networks, cropper_name, track_record)
        recall, false_discovery_rate = evaluate_crops(scene_frames, face_record)
        assert recall >= 0.9, cropper_name
        assert false_discovery_rate <= 0.01, cropper_name


@pytest.mark.parametrize("pixels_per_frame", [3, 30, 90])
def test_face_is_tracked_at_any_speed(make_video, networks, pixels_per_frame):
    boxes = [make_square(20 + (pixels_per_frame * i) % 210, 60 + i, 60) for i in range(20)]
    assert_track_matches(track_faces(make_video(map(render_frame, boxes)), networks), boxes)


def test_face_is_tracked_across_scales_in_full_hd(make_video, networks):
    sides = np.geomspace(26, 400, 25)
    boxes = [make_square(900 - side / 2, 500 - side / 2, side) for side in sides]
    video = make_video(render_frame(box, shape=(1080, 1920)) for box in boxes)
    actual_boxes = map(Box._make, crop_faces(video, networks, "mesh")["geometry"][:, :4])
    assert all(map(matches_box, actual_boxes, boxes, strict=True))


def test_face_is_tracked_through_180_degrees_of_roll(make_video, networks):
    video = make_video(render_frame(LARGE_BOX, roll=roll) for roll in range(0, 181, 6))
    assert_track_matches(track_faces(video, networks), [LARGE_BOX] * 31)


def test_identical_faces_in_one_frame_are_separate_identities(make_video, networks):
    second_box = make_square(190, 70, 90)
    track_record = track_faces(make_video([render_frame(LARGE_BOX, second_box)] * 3), networks)
    assert_track_matches(track_record, [LARGE_BOX] * 3)
    assert_track_matches(track_record, [second_box] * 3, face_id=2)
    assert track_record["runner_up_area_ratio"] == pytest.approx(0.81, abs=0.08)


def test_much_smaller_face_does_not_make_target_ambiguous(make_video, networks):
    video = make_video([render_frame(LARGE_BOX, SMALL_BOX)] * 3)
    assert track_faces(video, networks)["runner_up_area_ratio"] == 0


def test_touching_faces_are_separate_identities(actors, make_video, networks):
    video = make_video(frame.image for frame in SCENES["cheek_to_cheek"](*actors))
    track_record = track_faces(video, networks)
    assert_track_matches(track_record, [make_square(150, 80, 140)] * 14)
    assert_track_matches(track_record, [make_square(245, 145, 80)] * 14, face_id=2)


@pytest.mark.real_data
def test_touching_real_faces_are_both_tracked_and_target_is_ambiguous(real_data, networks):
    videos = list_ytf(real_data / "ytf-mini", images="frames", boxes=False).videos
    video = next(video for video in videos if video.id == "Ed_Smart/5")
    track_record = track_faces(video, networks)
    assert np.bincount(track_record["face_ids"]).tolist() == [0, 5, 5]
    assert track_record["runner_up_area_ratio"] > 0.9


@pytest.mark.parametrize("frame_name", ["0", "7", "14.bmp"])
def test_one_annotation_selects_target_in_all_frames(make_video, networks, frame_name):
    target_boxes = [make_square(220, 40 + 6 * index, 50) for index in range(15)]
    annotated_index = int(frame_name.partition(".")[0])
    imprecise_box = make_square(212, target_boxes[annotated_index].y - 4, 64)
    frames = (render_frame(LARGE_BOX, box) for box in target_boxes)
    video = make_video(frames, annotated_boxes=((frame_name, *imprecise_box),))

    track_record = track_faces(video, networks)

    assert_track_matches(track_record, target_boxes)
    assert_track_matches(track_record, [LARGE_BOX] * 15, face_id=2)
    assert track_record["runner_up_area_ratio"] == 0


@pytest.mark.parametrize("track_all_faces", [False, True])
def test_fully_annotated_video_tracks_other_faces_only_on_request(
    make_video, networks, track_all_faces
):
    frames = [render_frame(LARGE_BOX, SMALL_BOX)] * 3
    video = make_video(frames, annotated_boxes=(("", *SMALL_BOX),))
    pipeline = TrackingPipeline(networks, min_face=24)
    track_record = pipeline.track_video(video, track_all_faces=track_all_faces)
    assert_track_matches(track_record, [SMALL_BOX] * 3)
    assert_track_matches(track_record, [LARGE_BOX if track_all_faces else None] * 3, face_id=2)


@pytest.mark.parametrize("frame_name", ["", "1"])
@pytest.mark.parametrize("cropper_name", ["haar", "mesh"])
def test_empty_annotation_fails_instead_of_selecting_adjacent_face(
    make_video, networks, frame_name, cropper_name
):
    annotations = ((frame_name, *make_square(125, 70, 100)),)
    video = make_video([render_frame(LARGE_BOX)] * 3, annotated_boxes=annotations)
    assert crop_faces(video, networks, cropper_name)["failure"] == "no face found at its box"


@pytest.mark.parametrize("shape", [(1, 1), (2, 500), (25, 25)])
@pytest.mark.parametrize("annotations", [(), (("", 0, 0, 0.4, 0.4),), (("1", 0, 0, 5000, 5000),)])
def test_tiny_frames_have_no_face(make_video, networks, shape, annotations):
    video = make_video([np.zeros(shape, np.uint8)] * 4, annotated_boxes=annotations)
    for cropper_name in ("haar", "mesh"):
        assert len(crop_faces(video, networks, cropper_name)["frames"]) == 0


def test_faceless_images_have_no_detections(make_video, networks):
    noise = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)
    for image in (data.rocket()[..., ::-1], data.coffee()[..., ::-1], data.coins(), noise):
        assert len(track_faces(make_video([image]), networks)["face_ids"]) == 0


def test_largest_face_is_selected_in_stills_of_any_framing(make_video, networks):
    tight_crop = load_portrait()[30:116, 36:108]
    large_image = cv2.resize(render_frame(make_square(120, 60, 80)), (4000, 3000))
    images = [tight_crop, large_image, render_frame(SMALL_BOX, LARGE_BOX), render_frame()]
    track_record = track_faces(make_video(images, is_still_set=True), networks)
    expected_boxes = [make_square(-12, -6, 96), make_square(1500, 750, 1000), LARGE_BOX, None]
    assert_track_matches(track_record, expected_boxes)


def test_camera_flash_loses_no_frames_and_adds_no_identity(actors, make_video, networks):
    frames = list(actors[0][0].frames)
    for index in (7, 8):
        frames[index] = cv2.add(cv2.convertScaleAbs(frames[index], alpha=1.7), (90, 30, 0, 0))
    face_ids = track_faces(make_video(frames), networks)["face_ids"]
    assert face_ids.tolist() == [TARGET_FACE_ID] * len(frames)


def test_static_face_in_probe_is_reported_but_not_cropped(actors, make_video, networks):
    video = make_video(frame.image for frame in SCENES["large_poster"](*actors))
    track_record = track_faces(video, networks)
    assert find_unmatchable_faces(track_record) == {2: "a picture that never moves"}
    requested_face_ids = set()

    def find_faces(footage):
        for observation in footage.iter_observations(colour=False):
            requested_face_ids.add(observation.face_id)
        return []

    records = dict(crop_tracked_faces(video, track_record, find_faces, crop_all_faces=True))
    assert requested_face_ids == {TARGET_FACE_ID}
    assert records["a/0//2"]["failure"] == "a picture that never moves"


def test_tracker_retains_under_400_bytes_per_frame(actors, networks):
    frames = actors[0][0].frames
    tracker = create_tracker(networks)

    def track_and_measure_bytes(frame_count):
        for index in range(frame_count):
            tracker.update_tracks(frames[abs(index % 30 - 15)].copy(), None)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    initial_bytes = track_and_measure_bytes(60)
    final_bytes = track_and_measure_bytes(300)
    tracemalloc.stop()
    assert (final_bytes - initial_bytes) / 300 < 400


@pytest.mark.real_data
@pytest.mark.parametrize("use_annotations", [False, True])
@pytest.mark.parametrize("cropper_name", ["haar", "mesh"])
def test_target_recall_on_youtube_faces(real_data, networks, use_annotations, cropper_name):
    is_correct = []
    for video in list_ytf(real_data / "ytf-clips", images="frames", boxes=True).videos:
        input_video = video if use_annotations else replace(video, box_file=None)
        face_record = crop_faces(input_video, networks, cropper_name)
        boxes = map(Box._make, face_record["geometry"][:, :4])
        box_by_frame = dict(zip(face_record["frames"], boxes, strict=True))
        for frame_name, _, expected_box in read_frames(video, colour=False):
            box = box_by_frame.get(frame_name)
            is_correct.append(box is not None and compute_iou(box, expected_box) >= 0.4)
    assert np.mean(is_correct) >= 0.995
