import cv2
import numpy as np
import pytest

from facereel.demo.synthesis import STILL_SIZE, render_still_images, render_video_frames
from facereel.faces.haar import load_cascade

FRAME_SIZE = (320, 240)


def render_video(seed=0, subject_index=0, video_index=0, *, frame_count=1, size=FRAME_SIZE):
    frames = render_video_frames(
        seed, subject_index, video_index, frame_count=frame_count, size=size
    )
    return np.array(list(frames))


def render_stills(seed=0, subject_index=1000, *, still_count=1):
    return np.array(list(render_still_images(seed, subject_index, still_count=still_count)))


def detect_grey_face(image):
    """Return the largest face that the Haar cascade detects, or None."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    boxes = load_cascade("frontalface_alt2").detectMultiScale(grey, 1.1, 3, minSize=(50, 50))
    if len(boxes) == 0:
        return None
    x, y, width, height = max(boxes, key=lambda box: box[2])
    return grey[y : y + height, x : x + width]


def compute_mean_difference(a, b):
    return cv2.absdiff(a, b).mean()


@pytest.mark.parametrize("size", [(320, 240), (480, 360), (241, 323)])
def test_frames_have_the_requested_size(size):
    frames = render_video(frame_count=3, size=size)
    assert frames.shape == (3, size[1], size[0], 3)
    assert frames.dtype == np.uint8


def test_stills_have_the_declared_size():
    images = render_stills(still_count=3)
    assert images.shape == (3, STILL_SIZE[1], STILL_SIZE[0], 3)
    assert images.dtype == np.uint8


def test_output_is_independent_of_length_and_rendering_order():
    frames, images = render_video(frame_count=2), render_stills(still_count=2)
    for subject_index in range(1, 7):
        render_video(subject_index=subject_index)
    for _ in range(2):
        np.testing.assert_array_equal(render_video(frame_count=4)[:2], frames)
        np.testing.assert_array_equal(render_stills(still_count=4)[:2], images)


@pytest.mark.parametrize("override", [{"seed": 1}, {"subject_index": 1}, {"video_index": 1}])
def test_seed_subject_and_video_index_each_change_the_video(override):
    assert compute_mean_difference(render_video()[0], render_video(**override)[0]) > 5


def test_stills_have_different_scenes():
    assert compute_mean_difference(*render_stills(still_count=2)) > 5


def test_motion_is_nonzero_and_smooth():
    frames = render_video(frame_count=12)
    frame_differences = list(map(compute_mean_difference, frames, frames[1:], strict=False))
    assert min(frame_differences) > 0
    max_difference = max(compute_mean_difference(frames[0], frame) for frame in frames)
    assert max(frame_differences) < max_difference / 1.5


def test_every_image_has_a_watermark():
    for image in [*render_video(frame_count=2), *render_stills(still_count=2)]:
        corner = image[-14:, :54]
        assert np.median(corner) < 90
        assert (corner.min(axis=2) > 180).sum() > 30


def test_haar_cascade_detects_most_faces():
    images = [render_video(subject_index=subject_index)[0] for subject_index in range(25)]
    images += [render_stills(subject_index=1000 + subject_index)[0] for subject_index in range(25)]
    assert np.mean([detect_grey_face(image) is not None for image in images]) > 0.95


def test_pixel_correlation_separates_subjects_imperfectly():
    subject_indices = np.repeat(np.arange(16), 3)
    features = []
    for video_index, subject_index in enumerate(subject_indices):
        frames = render_video(subject_index=subject_index, video_index=video_index, frame_count=2)
        faces = map(detect_grey_face, frames)
        thumbnails = [cv2.resize(face, (24, 24), interpolation=cv2.INTER_AREA) for face in faces]
        features.append(np.mean(thumbnails, axis=0)[4:-2, 4:-4].ravel())
    # Correlation is invariant to skin tone, and the trimmed crop holds little hair.
    first, second = np.triu_indices(len(subject_indices), 1)
    scores = np.corrcoef(features)[first, second]
    is_genuine = subject_indices[first] == subject_indices[second]
    auc = np.mean(scores[is_genuine, None] > scores[~is_genuine])
    assert 0.65 < auc < 0.98
