"""The Face Mesh fit, and the cropper that uses it."""

import cv2
import numpy as np
import pytest

from default_faces import crop_faces
from facereel.demo.synthesis import render_still_images, render_video_frames
from facereel.faces.croppers.mesh import crop_face
from facereel.faces.face_records import decode_faces
from facereel.faces.frame_reader import FaceObservation
from facereel.faces.landmarks import INNER_FACE_LANDMARKS
from facereel.faces.mesh import MeshFit, compute_mesh_input_roi, load_face_mesh
from facereel.faces.roi import RotatedRoi
from faces.astronaut import make_square, matches_box, render_frame

FACE_BOX = make_square(110, 70, 96)
INPUT_ROI = compute_mesh_input_roi(RotatedRoi.from_box(FACE_BOX))


@pytest.fixture
def mesh(networks):
    return load_face_mesh(networks)


@pytest.fixture
def run_mesh_cropper(make_video, networks):
    """Return a function from images, and options of `make_video`, to the target's faces."""

    def crop_images(images, **video_options):
        face_record = crop_faces(make_video(images, **video_options), networks, "mesh")
        return list(decode_faces(face_record))

    return crop_images


def convert_to_bgr(grey_image):
    return cv2.cvtColor(grey_image, cv2.COLOR_GRAY2BGR)


def compute_mean_error(actual_landmarks, expected_landmarks):
    differences = (actual_landmarks - expected_landmarks)[list(INNER_FACE_LANDMARKS), :2]
    return np.linalg.norm(differences, axis=1).mean()


def map_landmarks_to_frame(face):
    return face.landmarks + np.array([face.window.x, face.window.y, 0])


def test_landmarks_are_equivariant_to_translation_and_mirroring(mesh):
    image = convert_to_bgr(render_frame(FACE_BOX))
    fit = mesh.fit_landmarks(image, INPUT_ROI)

    shifted_fit = mesh.fit_landmarks(np.roll(image, (5, 9), (0, 1)), INPUT_ROI)
    assert compute_mean_error(shifted_fit.landmarks, fit.landmarks + np.array([9, 5, 0])) < 0.7

    x, y, side, roll, _ = fit.input_roi
    mirrored_fit = mesh.fit_landmarks(cv2.flip(image, 1), RotatedRoi(319 - x, y, side, -roll))
    mean_x_sum = fit.landmarks[:, 0].mean() + mirrored_fit.landmarks[:, 0].mean()
    assert mean_x_sum == pytest.approx(319, abs=0.9)


@pytest.mark.parametrize(("max_crop", "roll"), [(50, 0), (500, 0), (50, 40), (500, 180)])
def test_landmarks_are_in_crop_coordinates(mesh, max_crop, roll):
    input_roi = compute_mesh_input_roi(RotatedRoi.from_box(FACE_BOX, -np.radians(roll)))
    fit = mesh.fit_landmarks(convert_to_bgr(render_frame(FACE_BOX, roll=roll)), input_roi)
    # Each pixel's value is its frame coordinate, so sampling the crop inverts the mapping.
    y_image, x_image = np.mgrid[:240, :320].astype(np.float32)
    frame_coordinates = []
    for coordinate_image in (x_image, y_image):
        observation = FaceObservation("", coordinate_image, 1, fit.face_roi)
        face = crop_face(observation, fit, margin=1.5, max_crop=max_crop)
        crop_points = face.get_landmark_points(INNER_FACE_LANDMARKS)
        frame_coordinates.append(
            cv2.remap(face.image, crop_points[None], None, cv2.INTER_LINEAR)[0]
        )
    expected = fit.landmarks[list(INNER_FACE_LANDMARKS), :2]
    assert np.transpose(frame_coordinates) == pytest.approx(expected, abs=0.15)


def test_face_roi_side_is_invariant_to_yaw(mesh):
    fit = mesh.fit_landmarks(convert_to_bgr(render_frame(FACE_BOX)), INPUT_ROI)
    rotation, _ = cv2.Rodrigues(np.array([0, 0.9, 0]))
    rotated_fit = MeshFit(fit.landmarks @ rotation, presence=0)
    assert abs(rotated_fit.yaw) > 35 > abs(fit.yaw)
    assert rotated_fit.face_roi.side == pytest.approx(fit.face_roi.side)


@pytest.mark.parametrize(("roll", "gain"), [(40, 1), (-90, 1), (180, 1), (135, 1), (0, 0.15)])
@pytest.mark.parametrize(
    "video_options", [{}, {"is_still_set": True}, {"annotated_boxes": (("", *FACE_BOX),)}]
)
def test_crop_landmarks_are_invariant_to_roll_and_gain(run_mesh_cropper, roll, gain, video_options):
    (reference,) = run_mesh_cropper([render_frame(FACE_BOX)], **video_options)
    frame = cv2.convertScaleAbs(render_frame(FACE_BOX, roll=roll), alpha=gain)
    (face,) = run_mesh_cropper([frame], **video_options)
    # The portrait has a small roll, which a crop corrects only if the frame is tilted.
    expected_landmarks = reference.landmarks / len(reference.image)
    assert compute_mean_error(face.landmarks / len(face.image), expected_landmarks) < 0.02
    assert matches_box(face.box, FACE_BOX)


@pytest.mark.parametrize(
    "next_box", [make_square(122, 62, 84), make_square(20, 120, 70), make_square(111, 70, 96)]
)
def test_fit_after_cut_or_motion_matches_cold_start(run_mesh_cropper, next_box):
    next_frame = render_frame(next_box)
    _, actual = run_mesh_cropper([render_frame(FACE_BOX), next_frame])
    (expected,) = run_mesh_cropper([next_frame])
    assert (
        compute_mean_error(map_landmarks_to_frame(actual), map_landmarks_to_frame(expected)) < 0.6
    )


@pytest.mark.parametrize("is_still_set", [False, True])
def test_synthetic_faces_are_cropped_with_landmarks(run_mesh_cropper, is_still_set):
    if is_still_set:
        images = render_still_images(0, 1, still_count=3)
    else:
        images = render_video_frames(0, 1, 0, frame_count=3, size=(320, 240))
    faces = run_mesh_cropper(images, is_still_set=is_still_set)
    assert [face.frame for face in faces] == ["0.bmp", "1.bmp", "2.bmp"]
    for face in faces:
        assert (face.landmarks.shape, face.landmarks.dtype) == ((468, 3), np.float32)
        assert face.image.shape[1:] == (round(1.5 * face.box.width), 3)


def test_blurred_face_with_low_presence_is_confirmed_by_cascade(mesh, run_mesh_cropper):
    sigmas = np.arange(3, 9, 0.25)
    frames = (cv2.GaussianBlur(render_frame(FACE_BOX), (0, 0), sigma) for sigma in sigmas)
    weak_frame = next(
        frame
        for frame in frames
        if mesh.fit_landmarks(convert_to_bgr(frame), INPUT_ROI).presence < 0
    )
    faces = run_mesh_cropper([weak_frame] * 2)
    assert [matches_box(face.box, FACE_BOX) for face in faces] == [True, True]
