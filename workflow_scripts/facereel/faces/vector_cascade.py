"""An OpenCV Haar cascade, evaluated on 16 adjacent windows at once with SIMD instructions.

Its hits are exactly those of `detectMultiScale` without grouping. OpenCV evaluates one window at a
time, which suits a whole frame. Around a face, many windows pass most stages and can share work.
"""

import math
from collections import Counter
from functools import cache
from itertools import accumulate, repeat, takewhile
from operator import mul
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from facereel.numerics.compilation import compile_kernel
from facereel.numerics.simd import IntrinsicEmitter

_LANE_COUNT = 16
# A Haar feature is a weighted sum of the integral image at up to this many corners.
_CORNERS_PER_FEATURE = 9
# A weak classifier is a tree of one or two nodes. A single node is stored twice.
_NODES_PER_TREE = 2
# OpenCV subtracts this from each stage threshold.
_THRESHOLD_EPSILON = np.float32(1e-5)
# OpenCV rejects a window whose standard deviation is not above this, in grey levels.
_MIN_WINDOW_DEVIATION = 10


class _PyramidLevel(NamedTuple):
    scale_factor: np.float32
    window_side: int
    """In pixels of the patch."""
    patch_coordinates: list[int]
    """The patch coordinate at which each row or column of the downscaled image starts."""


def _parse_floats(element: ElementTree.Element, tag: str) -> list[float]:
    return [float(token) for token in element.findtext(tag, "").split()]


def _parse_feature_corners(feature: ElementTree.Element) -> list[tuple[float, float, float]]:
    """Return the (x, y, weight) of each corner, padded with zeros to `_CORNERS_PER_FEATURE`."""
    weights: Counter[tuple[int, int]] = Counter()
    for rectangle in feature.iterfind("rects/_"):
        x, y, width, height, weight = (int(float(token)) for token in str(rectangle.text).split())
        for column, row in ((0, 0), (0, 1), (1, 0), (1, 1)):
            weights[x + column * width, y + row * height] += weight * (-1) ** (column + row)
    corners = [(x, y, weight) for (x, y), weight in weights.items() if weight]
    padding = [(0, 0, 0)] * (_CORNERS_PER_FEATURE - len(corners))
    return [*corners, *padding]


def _parse_tree(tree: ElementTree.Element) -> tuple[list[int], list[float]]:
    """Return the feature indices of the two nodes, and the tree's six parameters.

    Those are the two node thresholds, then the leaf value for each of the four pairs of outcomes.
    """
    node_values = _parse_floats(tree, "internalNodes")
    leaf_values = _parse_floats(tree, "leafValues")
    # Each node is (left child, right child, feature index, threshold).
    root, child = node_values[:4], node_values[-4:]
    # A child above 0 is the second node, and any other is a negated leaf index.
    leaf_ids = (child[j] if root[i] > 0 else root[i] for i in (0, 1) for j in (0, 1))
    outcome_values = [leaf_values[-int(leaf_id)] for leaf_id in leaf_ids]
    return [int(root[2]), int(child[2])], [root[3], child[3], *outcome_values]


class VectorCascade:
    def __init__(self, path: Path) -> None:
        """Read the cascade at `path`. It must have upright features and at most two-node trees."""
        root = ElementTree.parse(path).getroot()[0]
        stages = root.findall("stages/_")
        trees_by_stage = [
            list(map(_parse_tree, stage.iterfind("weakClassifiers/_"))) for stage in stages
        ]
        all_trees = (tree for trees in trees_by_stage for tree in trees)
        feature_indices, tree_parameters = zip(*all_trees, strict=True)
        corners = np.array(list(map(_parse_feature_corners, root.iterfind("features/_"))), np.int32)
        self._corners = corners[np.array(feature_indices)]
        self._tree_parameters = np.array(tree_parameters, np.float32)
        self._stage_bounds = np.cumulative_sum(list(map(len, trees_by_stage)), include_initial=True)
        thresholds = [_parse_floats(stage, "stageThreshold")[0] for stage in stages]
        self._stage_thresholds = np.array(thresholds, np.float32) - _THRESHOLD_EPSILON
        self._training_side = int(_parse_floats(root, "width")[0])
        self._get_taps = cache(self._compute_taps)
        self._get_pyramid = cache(self._compute_pyramid)

    def _compute_taps(self, row_stride: int) -> np.ndarray:
        """Return each corner's offset in the integral image and its weight.

        The shape is (tree_count, _NODES_PER_TREE, _CORNERS_PER_FEATURE, 2).
        """
        x, y, weights = np.moveaxis(self._corners, -1, 0)
        return np.stack([x + y * row_stride, weights], axis=-1)

    def _compute_pyramid(
        self, patch_side: int, scale_step: float, min_size: int, max_size: int
    ) -> list[_PyramidLevel]:
        """Return the levels whose window is in the size range, or else the one nearest `min_size`.

        They are computed in single precision, as in OpenCV.
        """
        factors = takewhile(
            lambda factor: round(self._training_side * factor) <= patch_side,
            accumulate(repeat(scale_step), mul, initial=1.0),
        )
        levels = []
        for factor in map(np.float32, factors):
            indices = np.arange(round(patch_side / factor), dtype=np.float32)
            coordinates = np.rint(indices * factor).astype(int).tolist()
            levels.append(_PyramidLevel(factor, round(self._training_side * factor), coordinates))
        in_range = [level for level in levels if min_size <= level.window_side <= max_size]
        return in_range or sorted(levels, key=lambda level: abs(level.window_side - min_size))[:1]

    def scan_patch(
        self, patch: np.ndarray, scale_step: float, min_size: int, max_size: int
    ) -> list[list[int]]:
        """Return the [x, y, width, height] of each hit in the square, grey, uint8 `patch`.

        Window sides run from `min_size` to `max_size` pixels, in ratios of `scale_step`.
        """
        patch_side = len(patch)
        levels = self._get_pyramid(patch_side, scale_step, min_size, max_size)
        hits = []
        for scale_factor, window_side, coordinates in levels:
            row_stride = len(levels[0].patch_coordinates) + _LANE_COUNT
            level_size = len(coordinates), len(coordinates)
            is_hit = _scan_level(
                cv2.resize(patch, level_size, interpolation=cv2.INTER_LINEAR_EXACT),
                self._training_side,
                1 if scale_factor >= 2 else 2,
                row_stride,
                self._get_taps(row_stride),
                self._tree_parameters,
                self._stage_bounds,
                self._stage_thresholds,
            )
            rows, columns = is_hit.nonzero()
            for y, x in zip(rows.tolist(), columns.tolist(), strict=True):
                left, top = coordinates[x], coordinates[y]
                width = min(window_side, patch_side - left)
                height = min(window_side, patch_side - top)
                hits.append([left, top, width, height])
        return hits


@compile_kernel()
def _compute_integral_images(image: np.ndarray, row_stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Integrate the pixels and their squares. Rows are padded for lanes past the last window."""
    integral = np.zeros((len(image) + 1, row_stride), np.int32)
    square_integral = np.zeros(integral.shape, np.int64)
    for y in range(len(image)):
        row_sum, row_square_sum = 0, 0
        for x in range(image.shape[1]):
            row_sum = row_sum + int(image[y, x])
            row_square_sum = row_square_sum + int(image[y, x]) ** 2
            integral[y + 1, x + 1] = integral[y, x + 1] + row_sum
            square_integral[y + 1, x + 1] = square_integral[y, x + 1] + row_square_sum
    return integral, square_integral


@compile_kernel()
def _sum_window_interior(integral: np.ndarray, x: int, y: int, window_side: int) -> float:
    """Return the sum over the window at (`x`, `y`), excluding its one-pixel border."""
    right, bottom = x + window_side - 1, y + window_side - 1
    column_sum = integral[bottom, right] - integral[bottom, x + 1]
    return float(column_sum - integral[y + 1, right] + integral[y + 1, x + 1])


@compile_kernel()
def _scan_level(
    image: np.ndarray,
    window_side: int,
    window_step: int,
    row_stride: int,
    taps: np.ndarray,
    tree_parameters: np.ndarray,
    stage_bounds: np.ndarray,
    stage_thresholds: np.ndarray,
) -> np.ndarray:
    """Return whether the window at each (y, x) of `image` passes every stage."""
    integral, square_integral = _compute_integral_images(image, row_stride)
    position_count = max(len(image) + 1 - window_side, 0)
    area = (window_side - 2) ** 2
    is_hit = np.zeros((position_count, position_count), np.bool_)
    gains = np.empty(_LANE_COUNT, np.float32)
    scores = np.empty(_LANE_COUNT)
    for y in range(0, position_count, window_step):
        next_x = 0
        for left in range(0, position_count, _LANE_COUNT):
            lane_count = min(_LANE_COUNT, position_count - left)
            for lane in range(lane_count):
                pixel_sum = _sum_window_interior(integral, left + lane, y, window_side)
                square_sum = _sum_window_interior(square_integral, left + lane, y, window_side)
                scaled_variance = area * square_sum - pixel_sum**2
                gains[lane] = 1 / math.sqrt(scaled_variance) if scaled_variance > 0 else 1
            for stage in range(len(stage_thresholds)):
                start, stop = stage_bounds[stage], stage_bounds[stage + 1]
                offset = y * row_stride + left
                _score_stage(integral, offset, gains, taps, tree_parameters, start, stop, scores)  # type: ignore[call-arg]
                has_active_lane = False
                for lane in range(lane_count):
                    x = left + lane
                    passes_stage = scores[lane] >= stage_thresholds[stage]
                    if stage == 0 and x == next_x:
                        is_hit[y, x] = area * np.float64(gains[lane]) < 1 / _MIN_WINDOW_DEVIATION
                        # OpenCV skips the window after one that fails the first stage.
                        skips_next = is_hit[y, x] and not passes_stage
                        next_x += 2 * window_step if skips_next else window_step
                    is_hit[y, x] &= passes_stage
                    has_active_lane |= is_hit[y, x]
                if not has_active_lane:
                    break
    return is_hit


@intrinsic
def _score_stage(
    _: Any,
    integral: Any,
    offset: Any,
    gains: Any,
    taps: Any,
    tree_parameters: Any,
    start: Any,
    stop: Any,
    scores: Any,
) -> tuple[Any, Any]:
    """Set `scores` to the summed leaves of trees `start:stop`, for the windows from `offset` on."""
    signature = types.void(integral, offset, gains, taps, tree_parameters, start, stop, scores)
    return signature, _emit_score_stage


def _emit_score_stage(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    emitter = IntrinsicEmitter(context, builder, signature, arguments)
    int32, float32 = ir.IntType(32), ir.FloatType()
    int32_vector = ir.VectorType(int32, _LANE_COUNT)
    float32_vector = ir.VectorType(float32, _LANE_COUNT)
    float64_vector = ir.VectorType(ir.DoubleType(), _LANE_COUNT)
    integral = emitter.get_array_pointer(0, int32)
    taps = emitter.get_array_pointer(3, int32)
    tree_parameters = emitter.get_array_pointer(4, float32)
    window_origin = builder.gep(integral, [arguments[1]])
    gains = builder.load(emitter.get_array_pointer(2, float32_vector), align=4)
    scores = cgutils.alloca_once_value(builder, float64_vector(None))
    with cgutils.for_range(builder, arguments[6], start=arguments[5]) as loop:

        def load_tap(index: int) -> Any:
            row_length = 2 * _NODES_PER_TREE * _CORNERS_PER_FEATURE
            return emitter.load_element(taps, loop.index, row_length, index)

        def load_parameter(index: int) -> Any:
            value = emitter.load_element(tree_parameters, loop.index, _NODES_PER_TREE + 4, index)
            return emitter.broadcast_scalar(value, _LANE_COUNT)

        def is_below_threshold(node: int) -> Any:
            feature = int32_vector(None)
            for corner in range(node * _CORNERS_PER_FEATURE, (node + 1) * _CORNERS_PER_FEATURE):
                address = builder.gep(window_origin, [load_tap(2 * corner)])
                pointer = builder.bitcast(address, int32_vector.as_pointer())
                weight = emitter.broadcast_scalar(load_tap(2 * corner + 1), _LANE_COUNT)
                feature = builder.add(feature, builder.mul(builder.load(pointer, align=4), weight))
            normalized_feature = builder.fmul(builder.sitofp(feature, float32_vector), gains)
            return builder.fcmp_ordered("<", normalized_feature, load_parameter(node))

        is_root_below, is_child_below = map(is_below_threshold, range(_NODES_PER_TREE))
        branches = (
            builder.select(is_child_below, load_parameter(index), load_parameter(index + 1))
            for index in (_NODES_PER_TREE, _NODES_PER_TREE + 2)
        )
        leaf = builder.fpext(builder.select(is_root_below, *branches), float64_vector)
        builder.store(builder.fadd(builder.load(scores), leaf), scores)
    builder.store(builder.load(scores), emitter.get_array_pointer(7, float64_vector), align=8)
