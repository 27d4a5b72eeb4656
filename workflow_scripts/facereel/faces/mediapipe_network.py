"""Run a MediaPipe network with LiteRT, which is three times as fast as cv2.dnn."""

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from facereel.faces.roi import RotatedRoi

NETWORK_INPUT_SIDE = 192  # in pixels


class MediaPipeNetwork:
    def __init__(self, model: bytes, min_input_value: float) -> None:
        """Load the .tflite content `model`, whose input is RGB from `min_input_value` to 1."""
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        self._interpreter.allocate_tensors()
        input_index = self._interpreter.get_input_details()[0]["index"]
        self._get_input_buffer = self._interpreter.tensor(input_index)
        self._output_indices = [
            output["index"] for output in self._interpreter.get_output_details()
        ]
        self._input_offset = np.float32(min_input_value)
        self._input_scale = np.float32((1 - min_input_value) / 255)

    def run_inference(
        self, image: np.ndarray, roi: RotatedRoi, max_supersampling: float
    ) -> list[np.ndarray]:
        """Return the network's outputs for `roi` of the BGR uint8 `image`.

        `max_supersampling` is as in `RotatedRoi.extract_patch`.
        """
        patch = roi.extract_patch(image, NETWORK_INPUT_SIDE, max_supersampling)
        rgb_patch = cv2.cvtColor(patch, cv2.COLOR_BGR2RGB)
        np.multiply(rgb_patch, self._input_scale, out=self._get_input_buffer()[0])
        if self._input_offset:
            self._get_input_buffer()[0] += self._input_offset
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._output_indices]
