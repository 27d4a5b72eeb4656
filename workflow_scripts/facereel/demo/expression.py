"""Draw the moving features of a face: eyes, brows and lips, with any glasses over them."""

from dataclasses import dataclass

import cv2
import numpy as np

from facereel.demo.canvas import draw_polyline, fill_polygon
from facereel.demo.subjects import SyntheticSubject

SCLERA_COLOUR = np.array([196, 200, 208])
TEETH_COLOUR = np.array([200, 210, 220])
EYELASH_COLOUR = np.array([24, 24, 32])
MOUTH_INTERIOR_COLOUR = np.array([34, 30, 66])
GLASSES_COLOUR = np.array([48, 42, 46])

# The position from one corner of an eye, brow or mouth to the other.
_POSITION = np.linspace(-1, 1, 17)
_PARABOLA = 1 - _POSITION**2
_ANGLES = np.linspace(0, 2 * np.pi, 33)
_UNIT_CIRCLE = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Expression:
    """The displacement of each feature from a neutral face, in face units unless noted."""

    smile: float
    mouth_gap: float
    brow_lift: float
    gaze: float
    eye_opening: float  # a multiple of the subject's eye height


def draw_expression(image: np.ndarray, subject: SyntheticSubject, expression: Expression) -> None:
    """Draw the features of `subject` with `expression` on the BGR uint8 `image`, in place."""
    for side in (-1, 1):
        _draw_eye(image, subject, expression, side)
        _draw_brow(image, subject, expression, side)
    _draw_mouth(image, subject, expression)
    if subject.glasses_squareness is not None:
        _draw_glasses(image, subject, subject.glasses_squareness)


def _join_curves(x: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Return the polygon between the curves `top` and `bottom`, both sampled at `x`."""
    return np.hstack([[x, top], [x[::-1], bottom[::-1]]])


def _draw_eye(
    image: np.ndarray, subject: SyntheticSubject, expression: Expression, side: int
) -> None:
    x = side * (subject.eye_x + subject.eye_half_width * _POSITION)
    axis_y = 0.01 - subject.eye_slant * _POSITION
    height = subject.eye_height * expression.eye_opening
    upper_lid = axis_y - height * _PARABOLA
    lower_lid = axis_y + 0.6 * height * _PARABOLA
    crease = upper_lid - 0.05 * _PARABOLA - 0.02
    draw_polyline(image, np.array([x, crease]), subject.skin_colour * 0.55)
    sclera_colour = SCLERA_COLOUR * (0.5 + subject.skin_colour.mean() / 600)
    fill_polygon(image, _join_curves(x, upper_lid, lower_lid), sclera_colour)
    centre = np.array([[side * subject.eye_x + expression.gaze], [-0.005]])
    for radius, colour in ((0.095, subject.iris_colour), (0.04, EYELASH_COLOUR)):
        disc = centre + radius * _UNIT_CIRCLE
        disc[1] = np.clip(disc[1], upper_lid.min(), lower_lid.max())
        fill_polygon(image, disc, colour)
    draw_polyline(image, np.array([x, lower_lid]), subject.skin_colour * 0.5)
    fill_polygon(image, _join_curves(x, upper_lid - 0.015 * _PARABOLA, upper_lid), EYELASH_COLOUR)
    fill_polygon(image, centre - 0.03 + 0.004 * _UNIT_CIRCLE, SCLERA_COLOUR)


def _draw_brow(
    image: np.ndarray, subject: SyntheticSubject, expression: Expression, side: int
) -> None:
    outer_x = subject.eye_x + subject.eye_half_width + 0.1
    x = side * np.linspace(subject.brow_inner_x, outer_x, len(_POSITION))
    y = subject.brow_y - expression.brow_lift - subject.brow_arch * _PARABOLA
    y += subject.brow_slant * _POSITION + 0.03
    half_thickness = 0.45 * subject.brow_thickness * np.sqrt(_PARABOLA) * (1 - 0.4 * _POSITION)
    colour = np.minimum(subject.hair_colour * 0.65, subject.skin_colour * 0.4)
    fill_polygon(image, _join_curves(x, y - half_thickness, y + half_thickness), colour)


def _draw_mouth(image: np.ndarray, subject: SyntheticSubject, expression: Expression) -> None:
    x = (subject.mouth_half_width + 0.4 * expression.smile) * _POSITION
    midline = subject.mouth_y + expression.smile * (_PARABOLA - 0.7)
    gap = expression.mouth_gap * _PARABOLA
    top, bottom = midline - 0.25 * gap, midline + 0.75 * gap
    cupids_bow = 1 - 0.3 * np.exp(-((_POSITION / 0.16) ** 2))
    lip_thickness = subject.lip_thickness * _PARABOLA
    colour = subject.skin_colour * (
        np.array([0.72, 0.68, 0.84]) - subject.lip_redness * np.array([0.12, 0.2, 0])
    )
    fill_polygon(
        image, _join_curves(x, top - 0.75 * lip_thickness * cupids_bow, top), colour * 0.82
    )
    fill_polygon(image, _join_curves(x, bottom, bottom + lip_thickness), colour)
    fill_polygon(image, _join_curves(x, top, bottom), MOUTH_INTERIOR_COLOUR)
    if expression.mouth_gap > 0.05:
        teeth = _join_curves(x, top + 0.02, top + 0.45 * gap)[:, 3:-3] * [[0.7], [1]]
        fill_polygon(image, teeth, TEETH_COLOUR)


def _draw_glasses(image: np.ndarray, subject: SyntheticSubject, squareness: float) -> None:
    half_width = subject.eye_x - 0.11
    lens = np.sign(_UNIT_CIRCLE) * abs(_UNIT_CIRCLE) ** (2 / squareness) * [[half_width], [0.24]]
    overlay = image.copy()
    for side in (-1, 1):
        draw_polyline(overlay, lens + np.array([[side * subject.eye_x], [0.04]]), GLASSES_COLOUR)
        arm_x = side * np.array([subject.eye_x + half_width, subject.face_half_width])
        draw_polyline(overlay, np.array([arm_x, [-0.03, -0.06]]), GLASSES_COLOUR)
    draw_polyline(overlay, np.array([[-0.11, 0, 0.11], [-0.02, -0.06, -0.02]]), GLASSES_COLOUR)
    cv2.addWeighted(overlay, 0.85, image, 0.15, 0, dst=image)
