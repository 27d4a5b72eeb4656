"""Render videos and stills of synthetic subjects.

A subject depends only on the seed and the subject index, and a video also on its video index, so
each can be rendered alone and in any order. A larger frame or still count extends the same
sequence.
"""

from collections.abc import Iterator
from functools import lru_cache, partial

import cv2
import numpy as np

from facereel.demo.expression import Expression
from facereel.demo.portrait import Portrait, render_portrait
from facereel.demo.rendering import HeadPose, Scene, render_frame, sample_scene
from facereel.demo.subjects import sample_synthetic_subject

# Width and height in pixels.
STILL_SIZE = (160, 160)

# The tangent of the light's largest angle, which sets the demo's difficulty. Stills are lit more
# frontally; otherwise a video's nearest stills are those with similar lighting, of any subject.
_VIDEO_MAX_LIGHT_TANGENT = 0.75
_STILL_MAX_LIGHT_TANGENT = 0.25

# Seed components that keep the three random streams independent.
_SUBJECT_STREAM, _VIDEO_STREAM, _STILL_STREAM = range(3)


def render_video_frames(
    seed: int, subject_index: int, video_index: int, *, frame_count: int, size: tuple[int, int]
) -> Iterator[np.ndarray]:
    """Yield `frame_count` BGR uint8 frames of `size` (width, height) of a talking subject.

    `seed` and `subject_index` determine the face. With `video_index` they determine the scene and
    the motion.
    """
    rng = np.random.default_rng([seed, _VIDEO_STREAM, subject_index, video_index])
    width, height = size
    scale = min(size) * rng.uniform(0.125, 0.16)
    eye_midpoint = width * rng.uniform(0.42, 0.58), height * rng.uniform(0.38, 0.44)
    scene = sample_scene(rng, size, max_light_tangent=_VIDEO_MAX_LIGHT_TANGENT)
    portrait = _get_portrait(seed, subject_index)
    return _render_sequence(
        portrait, scene, rng, frame_count=frame_count, eye_midpoint=eye_midpoint, scale=scale
    )


def render_still_images(seed: int, subject_index: int, *, still_count: int) -> Iterator[np.ndarray]:
    """Yield `still_count` BGR uint8 images of STILL_SIZE, for `seed` and `subject_index`.

    Pose, lighting and expression are sampled independently for each.
    """
    width, height = STILL_SIZE
    for index in range(still_count):
        rng = np.random.default_rng([seed, _STILL_STREAM, subject_index, index])
        scale = height * rng.uniform(0.2, 0.23)
        eye_midpoint = width / 2, height * 0.44
        scene = sample_scene(rng, STILL_SIZE, max_light_tangent=_STILL_MAX_LIGHT_TANGENT)
        portrait = _get_portrait(seed, subject_index)
        yield from _render_sequence(
            portrait, scene, rng, frame_count=1, eye_midpoint=eye_midpoint, scale=scale
        )


@lru_cache(maxsize=4)
def _get_portrait(seed: int, subject_index: int) -> Portrait:
    rng = np.random.default_rng([seed, _SUBJECT_STREAM, subject_index])
    return render_portrait(sample_synthetic_subject(rng))


def _render_sequence(
    portrait: Portrait,
    scene: Scene,
    rng: np.random.Generator,
    *,
    frame_count: int,
    eye_midpoint: tuple[float, float],
    scale: float,
) -> Iterator[np.ndarray]:
    """Yield frames in which pose and expression oscillate about random means.

    `eye_midpoint` is in pixels, and `scale` in pixels per face unit.
    """
    sample_signal = partial(_sample_sinusoid, rng, frame_count)
    yaw = sample_signal(mean_range=(-0.2, 0.2), amplitude=0.14)
    pitch = sample_signal(mean_range=(-0.1, 0.1), amplitude=0.07)
    roll = sample_signal(mean_range=(-0.06, 0.06), amplitude=0.04)
    x = eye_midpoint[0] + scale * sample_signal(mean_range=(0, 0), amplitude=0.15)
    y = eye_midpoint[1] + scale * sample_signal(mean_range=(0, 0), amplitude=0.06)
    zoom = sample_signal(mean_range=(1, 1), amplitude=0.03)
    smile = sample_signal(mean_range=(0.02, 0.11), amplitude=0.03)
    mouth_gap = sample_signal(mean_range=(0, 0.05), amplitude=0.09, frequency_scale=3)
    mouth_gap = np.maximum(mouth_gap, 0)
    brow_lift = sample_signal(mean_range=(0, 0.03), amplitude=0.025)
    gaze = sample_signal(mean_range=(-0.02, 0.02), amplitude=0.02)
    eye_opening = sample_signal(mean_range=(0.85, 1.05), amplitude=0.1)
    poses = np.column_stack([yaw, pitch, roll, x, y, scale * zoom]).tolist()
    expressions = np.column_stack([smile, mouth_gap, brow_lift, gaze, eye_opening]).tolist()
    for pose, expression in zip(poses, expressions, strict=True):
        image = render_frame(portrait, Expression(*expression), HeadPose(*pose), scene)
        _draw_watermark(image)
        yield image


def _sample_sinusoid(
    rng: np.random.Generator,
    frame_count: int,
    *,
    mean_range: tuple[float, float],
    amplitude: float,
    frequency_scale: float = 1,
) -> np.ndarray:
    """Return `frame_count` values of a sine of `amplitude`, with a mean drawn from `mean_range`."""
    angular_frequency = frequency_scale * rng.uniform(0.2, 0.45)
    phase = rng.uniform(0, 2 * np.pi)
    mean = rng.uniform(*mean_range)
    return mean + amplitude * np.sin(angular_frequency * np.arange(frame_count) + phase)


def _draw_watermark(image: np.ndarray) -> None:
    height = len(image)
    image[height - 14 :, :54] //= 3
    cv2.putText(image, "synthetic", (3, height - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.35, (255,) * 3)
