"""Histograms of uniform circular local binary patterns (Bhatt et al., section 2.2)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from facereel.faces.face import Face
from facereel.features.binary_patterns import (
    UNIFORM_LABEL_COUNT,
    compute_cell_histograms,
    compute_uniform_lbp_codes,
)

SideLength = Annotated[int, Field(ge=16, le=1024)]


def extract(
    face: Face,
    *,
    width: SideLength,
    height: SideLength,
    cell: Annotated[int, Field(ge=4, le=255)],
    radius: Annotated[int, Field(ge=1, le=4)],
) -> np.ndarray:
    """Return the uint16 histograms of `face`, resized to `width` by `height` pixels.

    Each square of `cell` pixels has 59 bins, and `radius` is the LBP radius. The paper's settings
    give 2,478 values.
    """
    codes = compute_uniform_lbp_codes(face.resized(width, height), radius)
    return compute_cell_histograms(codes, cell, cell, UNIFORM_LABEL_COUNT)


def check_settings(*, width: int, height: int, cell: int) -> None:
    """Raise ValueError unless `cell` divides `width` and `height`."""
    if width % cell or height % cell:
        raise ValueError(
            f"cell must divide width and height, but they are {cell}, {width} and {height}"
        )
