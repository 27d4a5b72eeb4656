"""A plug-in face detector that replaces the BlazeFace search. Its boxes are never rejected."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from facereel.datasets.model import Box
from facereel.faces.roi import RotatedRoi
from facereel.method.components import FunctionSpec, bind_with_network
from facereel.method.plugin_errors import PluginError


class CustomDetector:
    def __init__(self, function_specs: Mapping[str, FunctionSpec]) -> None:
        """`function_specs` has the plug-in's hooks by name, including `detect`."""
        self._module_name = function_specs["detect"]["module"]
        self._detect = bind_with_network(function_specs["detect"], function_specs, {})

    def __call__(self, image: np.ndarray) -> Sequence[RotatedRoi]:
        """Return the ROIs of the faces that the plug-in detects in the BGR `image`."""
        # A copy, so that a plug-in that draws on its input cannot change the frame.
        result = self._detect(image.copy())
        try:
            boxes = [Box(*map(float, box)) for box in result]
            if all(math.isfinite(sum(box)) and min(box.width, box.height) > 0 for box in boxes):
                return list(map(RotatedRoi.from_box, boxes))
        except TypeError, ValueError:
            pass
        raise PluginError(
            f"`detect` of {self._module_name} gave {result!r:.200}. It must return a list, which "
            "may be empty, of (x, y, width, height) in pixels.",
            self._detect.func,
        )
