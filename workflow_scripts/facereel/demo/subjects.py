"""The appearance parameters that identify a synthetic subject.

Lengths are in face units: the origin lies between the eyes, x points right, y points down, and
an average subject's pupils are 1 apart. Colours are BGR, from 0 to 255.
"""

from dataclasses import dataclass

import numpy as np

SKIN_TONES = np.array([(196, 214, 246), (160, 190, 234), (118, 158, 208), (84, 116, 166)])
HAIR_COLOURS = np.array(
    [(28, 26, 30), (34, 44, 64), (42, 66, 104), (40, 72, 146), (92, 150, 190), (158, 158, 164)]
)
IRIS_COLOURS = np.array([(28, 38, 62), (36, 62, 96), (62, 88, 58), (112, 84, 56)])


@dataclass(frozen=True)
class SyntheticSubject:
    """The parameters of a face that are constant across its videos and stills."""

    skin_colour: np.ndarray
    hair_colour: np.ndarray
    iris_colour: np.ndarray
    lip_redness: float
    face_half_width: float
    jaw_squareness: float
    chin_y: float
    eye_x: float
    eye_half_width: float
    eye_height: float
    eye_slant: float
    brow_y: float
    brow_thickness: float
    brow_arch: float
    brow_slant: float
    brow_inner_x: float
    nose_y: float
    nose_half_width: float
    nose_depth: float
    mouth_y: float
    mouth_half_width: float
    lip_thickness: float
    hairline_y: float
    parting_x: float
    hair_volume: float
    hair_end_y: float
    age: float
    freckle_count: int
    has_moustache: bool
    has_beard: bool
    glasses_squareness: float | None
    texture_seed: int


def sample_synthetic_subject(rng: np.random.Generator) -> SyntheticSubject:
    """Draw a subject from `rng`, within the proportions that a face detector accepts."""
    uniform = rng.uniform
    tone = uniform(0, len(SKIN_TONES) - 1)
    lighter_tone, darker_tone = SKIN_TONES[int(tone)], SKIN_TONES[int(tone) + 1]
    nose_y = uniform(0.58, 0.8)
    mouth_y = nose_y + uniform(0.33, 0.46)
    has_long_hair = rng.random() < 0.45
    has_beard = not has_long_hair and rng.random() < 0.45
    return SyntheticSubject(
        skin_colour=lighter_tone + (darker_tone - lighter_tone) * (tone % 1),
        hair_colour=rng.choice(HAIR_COLOURS) * uniform(0.85, 1.1),
        iris_colour=rng.choice(IRIS_COLOURS),
        lip_redness=uniform(0.5, 1.3) if has_long_hair else uniform(0.2, 0.6),
        face_half_width=uniform(1.02, 1.22),
        jaw_squareness=uniform(1.85, 2.4) if has_long_hair else uniform(2.1, 2.9),
        chin_y=mouth_y + uniform(0.58, 0.76),
        eye_x=uniform(0.44, 0.56),
        eye_half_width=uniform(0.19, 0.26),
        eye_height=uniform(0.075, 0.12),
        eye_slant=uniform(-0.02, 0.04),
        brow_y=uniform(-0.37, -0.23),
        brow_thickness=uniform(0.045, 0.09) if has_long_hair else uniform(0.07, 0.13),
        brow_arch=uniform(0.02, 0.1),
        brow_slant=uniform(-0.05, 0.04),
        brow_inner_x=uniform(0.14, 0.27),
        nose_y=nose_y,
        nose_half_width=uniform(0.19, 0.32),
        nose_depth=uniform(0.22, 0.38),
        mouth_y=mouth_y,
        mouth_half_width=uniform(0.33, 0.5),
        lip_thickness=uniform(0.07, 0.14),
        hairline_y=uniform(-1.25, -0.85),
        parting_x=uniform(-0.6, 0.6),
        hair_volume=uniform(0.1, 0.3),
        hair_end_y=uniform(1.2, 2.4) if has_long_hair else uniform(-0.1, 0.3),
        age=rng.random(),
        freckle_count=int(rng.choice([2, 5, 12, 70])),
        has_moustache=has_beard or (not has_long_hair and rng.random() < 0.2),
        has_beard=has_beard,
        glasses_squareness=uniform(2, 4.5) if rng.random() < 0.35 else None,
        texture_seed=int(rng.integers(2**32)),
    )
