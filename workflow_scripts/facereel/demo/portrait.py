"""Render the static layers of a subject: skin, nose, hair, shoulders, and their depth map."""

from dataclasses import dataclass

import cv2
import numpy as np

from facereel.demo.canvas import (
    GRID_X,
    GRID_Y,
    PIXELS_PER_UNIT,
    make_gaussian,
    make_gaussian_pair,
    make_soft_mask,
    sample_smooth_noise,
)
from facereel.demo.subjects import SyntheticSubject

CROWN_Y = -1.55


@dataclass(frozen=True)
class Portrait:
    """A frontal, unlit head and shoulders. Every array has the canvas's height and width."""

    subject: SyntheticSubject
    colour: np.ndarray  # BGR uint8, black where the shirt goes
    shirt_mask: np.ndarray  # BGR uint8 coverage of the shirt, whose colour changes between videos
    opacity: np.ndarray  # uint8
    depth: np.ndarray  # face units towards the camera
    normals: np.ndarray  # unit (x, y, depth) vectors


def render_portrait(subject: SyntheticSubject) -> Portrait:
    """Render `subject` without eyes, brows, lips or glasses, which `draw_expression` adds."""
    rng = np.random.default_rng(subject.texture_seed)
    radius = _compute_head_radius(subject)
    head = make_soft_mask(1 - radius)
    neck_half_width = 0.56 * subject.face_half_width
    neck = make_soft_mask(neck_half_width - abs(GRID_X)) * make_soft_mask(GRID_Y - 0.5)
    shoulders = make_soft_mask(
        GRID_Y - subject.chin_y - 0.12 - 0.25 * abs(GRID_X) - 0.9 * (GRID_X / 2.2) ** 8
    )
    neckline = make_soft_mask(
        GRID_Y - subject.chin_y - 0.65 + 0.45 * (GRID_X / neck_half_width) ** 2
    )
    shirt = shoulders * neckline * (1 - head)
    ears = make_soft_mask(make_gaussian_pair(subject.face_half_width, 0.3, 0.15, 0.32) - 0.4, 0.2)
    back_hair, fringe = _make_hair_masks(subject)
    strands = (
        1 + 0.13 * sample_smooth_noise(rng, 0.05, 0.5) + 0.35 * make_gaussian(0, -1.4, 0.8, 0.25)
    )
    hair = strands[..., None] * subject.hair_colour.astype(np.float32)
    skin = _render_skin(subject, rng)

    colour = hair * 0.8
    chin_shadow = 0.55 + 0.35 * make_soft_mask(radius - 1.15, 0.4)
    _blend_layer(colour, skin * chin_shadow[..., None], np.maximum(neck, shoulders))
    _blend_layer(colour, skin * 0.82, ears)
    _blend_layer(colour, skin, head)
    _blend_layer(colour, hair * 0.85, head * _make_facial_hair_mask(subject, rng))
    _blend_layer(colour, hair, fringe)
    colour *= 1 - shirt[..., None]

    opacity = np.maximum.reduce([head, neck, shoulders, ears, back_hair, fringe])
    depth = _compute_depth_map(subject, radius)
    return Portrait(
        subject=subject,
        colour=cv2.convertScaleAbs(colour),
        shirt_mask=cv2.cvtColor(cv2.convertScaleAbs(shirt, alpha=255), cv2.COLOR_GRAY2BGR),
        opacity=cv2.convertScaleAbs(opacity, alpha=255),
        # Gentle slopes keep the pose warp from folding over itself.
        depth=cv2.GaussianBlur(depth, (0, 0), 4),
        normals=_compute_normals(depth + 0.003 * head * sample_smooth_noise(rng, 0.22, 0.22)),
    )


def _blend_layer(colour: np.ndarray, layer: np.ndarray, mask: np.ndarray) -> None:
    cv2.blendLinear(layer, colour, mask, 1 - mask, dst=colour)


def _compute_head_radius(subject: SyntheticSubject) -> np.ndarray:
    """Return a superellipse's radius at each pixel: 0 at the head's centre, 1 on its outline."""
    widest_y = 0.1
    is_jaw = widest_y < GRID_Y
    exponent = np.where(is_jaw, subject.jaw_squareness, 2.3).astype(np.float32)
    half_height = np.where(is_jaw, subject.chin_y - widest_y, widest_y - CROWN_Y).astype(np.float32)
    normalized_x = abs(GRID_X) / subject.face_half_width
    normalized_y = abs(GRID_Y - widest_y) / half_height
    return (normalized_x**exponent + normalized_y**exponent) ** (1 / exponent)


def _make_hair_masks(subject: SyntheticSubject) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of the hair behind the head, and of the fringe in front of it."""
    half_width = subject.face_half_width + 0.7 * subject.hair_volume
    upper_distance = np.minimum(GRID_Y + 0.3, 0) / (CROWN_Y + 0.3 - subject.hair_volume)
    lower_distance = np.maximum(GRID_Y + 0.3, 0) / (subject.hair_end_y + 0.3)
    radius = np.sqrt((GRID_X / half_width) ** 2 + upper_distance**2 + lower_distance**6)
    back_hair = make_soft_mask(1 - radius, 0.04)
    temples = 0.85 * (GRID_X / subject.face_half_width) ** 6
    hairline = subject.hairline_y + 0.28 * abs(GRID_X - subject.parting_x) + temples
    fringe = back_hair * make_soft_mask(hairline - GRID_Y, 0.08) * make_soft_mask(0.4 - GRID_Y, 0.3)
    return back_hair, fringe


def _render_skin(subject: SyntheticSubject, rng: np.random.Generator) -> np.ndarray:
    """Return the skin's colour with creases, freckles and ambient occlusion, as BGR float32."""
    nose_y, nose_x = subject.nose_y, subject.nose_half_width
    shadow = (
        0.3 * make_gaussian_pair(subject.eye_x - 0.03, -0.05, 0.3, 0.19)
        + 0.16 * subject.age * make_gaussian_pair(subject.eye_x, 0.2, 0.2, 0.04)
        + 0.13 * make_gaussian_pair(0.7 * nose_x, nose_y - 0.3, 0.07, 0.25)
        + 0.22 * make_gaussian_pair(nose_x, nose_y - 0.04, 0.04, 0.09)
        + 0.55 * make_gaussian_pair(0.52 * nose_x, nose_y + 0.02, 0.07, 0.04)
        + 0.25 * make_gaussian(0, nose_y + 0.07, nose_x, 0.06)
        + 0.18 * make_gaussian(0, subject.mouth_y + subject.lip_thickness + 0.12, 0.25, 0.07)
        - 0.1 * make_gaussian(0, nose_y - 0.35, 0.08, 0.4)
    )
    # The nasolabial folds curve from the sides of the nose to the corners of the mouth.
    fold_fraction = np.sqrt(make_soft_mask(GRID_Y - nose_y - 0.2, 0.6))
    fold_x = nose_x + (subject.mouth_half_width + 0.14 - nose_x) * fold_fraction
    fold_lines = make_soft_mask(0.04 - abs(abs(GRID_X) - fold_x), 0.08)
    folds = fold_lines * make_gaussian(0, nose_y + 0.22, 2, 0.25)
    forehead = make_gaussian(0, -0.7, 0.6, 0.2)
    wrinkles = np.sin(rng.uniform(28, 42) * (GRID_Y + 0.08 * GRID_X**2)) * forehead
    shadow += subject.age * (0.17 * folds + 0.05 * wrinkles)
    shadow += 0.03 * subject.age**2 * sample_smooth_noise(rng, 0.09, 0.09)
    freckle_opacity = 0.45 if subject.freckle_count < 10 else 0.18
    for x, y in rng.uniform((-0.9, 0.2), (0.9, 0.9), (subject.freckle_count, 2)).tolist():
        shadow += freckle_opacity * make_gaussian(x, y, 0.028, 0.028)

    # Shadows and cheeks lose less red than blue and green, as living skin does.
    blush = subject.lip_redness * 0.1 * make_gaussian_pair(0.62, 0.55, 0.3, 0.25)
    attenuation = cv2.merge([1.1 * shadow + blush, 1.08 * shadow + blush, 0.92 * shadow])
    return np.maximum(1 - attenuation, 0.1) * subject.skin_colour.astype(np.float32)


def _make_facial_hair_mask(subject: SyntheticSubject, rng: np.random.Generator) -> np.ndarray:
    lip_y = (subject.nose_y + subject.mouth_y) / 2 + 0.02
    moustache = make_soft_mask(0.085 - abs(GRID_Y - lip_y - 0.55 * GRID_X**2), 0.06)
    moustache *= make_soft_mask(subject.mouth_half_width + 0.06 - abs(GRID_X), 0.1)
    beard = make_soft_mask(GRID_Y - subject.mouth_y - 0.2 + 0.7 * GRID_X**2, 0.25)
    coverage = np.maximum(subject.has_moustache * moustache, subject.has_beard * beard)
    return np.clip(coverage * (0.72 + 0.13 * sample_smooth_noise(rng, 0.04, 0.1)), 0, 1)


def _compute_depth_map(subject: SyntheticSubject, radius: np.ndarray) -> np.ndarray:
    nose_y = subject.nose_y
    nose_depth = 0.55 * subject.nose_depth
    return (
        0.8 * np.maximum(1 - radius**2.6, 0) ** 0.8
        + nose_depth * make_gaussian(0, nose_y - 0.35, 0.14, 0.38)
        + nose_depth * make_gaussian(0, nose_y - 0.12, 0.85 * subject.nose_half_width, 0.15)
        - 0.08 * make_gaussian_pair(subject.eye_x, 0, 0.3, 0.2)
        + 0.06 * make_gaussian_pair(0.6, 0.45, 0.3, 0.28)
        + 0.07 * make_gaussian(0, subject.mouth_y, 0.4, 0.22)
        + 0.08 * make_gaussian(0, subject.chin_y - 0.28, 0.3, 0.18)
    )


def _compute_normals(depth: np.ndarray) -> np.ndarray:
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(depth, (0, 0), 1), 1 / PIXELS_PER_UNIT)
    inverse_length = 1 / np.sqrt(1 + slope_x**2 + slope_y**2)
    return cv2.merge([-slope_x * inverse_length, -slope_y * inverse_length, inverse_length])
