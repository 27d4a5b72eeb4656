"""Shade a portrait, warp it to a pose, and composite it on a background."""

from dataclasses import dataclass

import cv2
import numpy as np

from facereel.demo.canvas import CANVAS_ORIGIN, PIXELS_PER_UNIT
from facereel.demo.expression import Expression, draw_expression
from facereel.demo.portrait import Portrait

# The warp is smooth, so it is solved at every fourth pixel and interpolated.
_WARP_STEP = 4
_WARP_ITERATIONS = 5
# The depth of the axis that the head rotates about, in face units.
_PIVOT_DEPTH = 0.15


@dataclass(frozen=True)
class HeadPose:
    """The head's position and rotation. Positive angles, in radians, are right, down, clockwise."""

    yaw: float
    pitch: float
    roll: float
    x: float  # of the point between the eyes, in pixels
    y: float
    scale: float  # pixels per face unit


@dataclass(frozen=True)
class Scene:
    """The parameters that are constant throughout a video."""

    background: np.ndarray  # (height, width, 3) BGR uint8
    shirt_colour: np.ndarray  # BGR, from 0 to 1
    light_direction: np.ndarray  # unit vector towards the light source
    light_colour: np.ndarray  # BGR gains
    ambient_fraction: float  # of the total light, from 0 to 1
    blur_sigma: float  # Gaussian sigma in pixels


def sample_scene(
    rng: np.random.Generator, size: tuple[int, int], *, max_light_tangent: float
) -> Scene:
    """Draw from `rng` a blurred background of `size` (width, height), a light and a lens blur.

    `max_light_tangent` is the tangent of the light's largest horizontal angle from the camera.
    """
    base_colour = rng.uniform(80, 190) + rng.uniform(-30, 30, 3)
    patches = base_colour + rng.normal(0, 18, (3, 4, 1)) + rng.normal(0, 7, (3, 4, 3))
    direction = np.array([0, -0.35, 1]) + max_light_tangent * rng.uniform(-1, 1, 3) * [1, 0.45, 0]
    colour_shift = rng.uniform(-0.07, 0.07)
    return Scene(
        background=cv2.resize(cv2.convertScaleAbs(patches), size, interpolation=cv2.INTER_CUBIC),
        shirt_colour=rng.uniform(0.15, 0.7, 3),
        light_direction=direction / np.linalg.norm(direction),
        light_colour=rng.uniform(0.92, 1.1) * np.array([1 - colour_shift, 1, 1 + colour_shift]),
        ambient_fraction=rng.uniform(0.4, 0.65),
        blur_sigma=rng.uniform(0.5, 1.0),
    )


def render_frame(
    portrait: Portrait, expression: Expression, pose: HeadPose, scene: Scene
) -> np.ndarray:
    """Return `portrait` with `expression` and `pose`, in BGR uint8 at the size of `scene`."""
    shirt = cv2.transform(portrait.shirt_mask, np.diag(scene.shirt_colour))
    colour = cv2.add(portrait.colour, shirt)
    draw_expression(colour, portrait.subject, expression)
    shaded = _apply_lighting(colour, portrait.normals, pose, scene)

    height, width = scene.background.shape[:2]
    x, y = _compute_warp_maps(portrait.depth, pose, (width, height))
    foreground = _remap_image(shaded, x, y)
    opacity = _remap_image(portrait.opacity, x, y).astype(np.float32)
    image = cv2.blendLinear(foreground, scene.background, opacity, 255 - opacity)
    return cv2.GaussianBlur(image, (0, 0), scene.blur_sigma)


def _apply_lighting(
    colour: np.ndarray, normals: np.ndarray, pose: HeadPose, scene: Scene
) -> np.ndarray:
    """Apply Lambertian shading, with the light direction in the rotated head's coordinates."""
    head_to_world, _ = cv2.Rodrigues(np.array([-pose.pitch, pose.yaw, pose.roll]))
    incidence_cosine = cv2.transform(normals, scene.light_direction[None] @ head_to_world)
    shading = scene.ambient_fraction + 1.1 * (1 - scene.ambient_fraction) * np.maximum(
        incidence_cosine, 0
    )
    gains = cv2.merge([shading * gain for gain in scene.light_colour.tolist()])
    return cv2.multiply(colour, gains, dtype=cv2.CV_8U)


def _compute_warp_maps(
    depth: np.ndarray, pose: HeadPose, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the canvas x and y for each pixel of the frame, each of shape (height, width).

    Rotation shifts a point in proportion to its depth. That depth is known only at the point's
    canvas position, which is the unknown, so the shift is found by fixed-point iteration.
    """
    columns, rows = (
        (np.arange(length // _WARP_STEP, dtype=np.float32) + 0.5) * length / (length // _WARP_STEP)
        - 0.5
        for length in size
    )
    x, y = np.meshgrid((columns - pose.x) / pose.scale, (rows - pose.y) / pose.scale)
    # The head tilts; the shoulders stay level.
    roll = pose.roll * np.clip(2.6 - y, 0, 1)
    cos, sin = np.cos(roll), np.sin(roll)
    upright_x = (cos * x + sin * y) * PIXELS_PER_UNIT + CANVAS_ORIGIN[0]
    upright_y = (cos * y - sin * x) * PIXELS_PER_UNIT + CANVAS_ORIGIN[1]
    shift_x, shift_y = (PIXELS_PER_UNIT * np.tan([pose.yaw, pose.pitch])).tolist()
    x, y = upright_x, upright_y
    for _ in range(_WARP_ITERATIONS):
        relative_depth = _remap_image(depth, x, y) - _PIVOT_DEPTH
        x, y = upright_x - shift_x * relative_depth, upright_y - shift_y * relative_depth
    return cv2.resize(x, size), cv2.resize(y, size)


def _remap_image(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # Repeating the canvas's last row extends the torso to the bottom of any frame.
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
