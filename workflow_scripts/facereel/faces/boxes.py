"""Geometry of axis-aligned boxes."""

import math

from facereel.datasets.model import Box


def compute_box_centre(box: Box) -> tuple[float, float]:
    """Return the (x, y) of the centre of `box`."""
    return box.x + box.width / 2, box.y + box.height / 2


def compute_box_side(box: Box) -> float:
    """Return the side of the square that has the area of `box`."""
    return math.sqrt(box.width * box.height)


def compute_box_offset(box: Box, reference: Box) -> float:
    """Return the distance between the centres of `box` and `reference`, in `reference` sides."""
    distance = math.dist(compute_box_centre(box), compute_box_centre(reference))
    return distance / compute_box_side(reference)


def compute_iou(first: Box, second: Box) -> float:
    """Return the intersection over union of `first` and `second`: 0 if disjoint, 1 if equal."""
    width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
    height = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
    if width <= 0 or height <= 0:
        return 0.0
    intersection = width * height
    union = first.width * first.height + second.width * second.height - intersection
    return intersection / union


def map_box_to_image(box: Box, scale: float, left: float = 0.0, top: float = 0.0) -> Box:
    """Map `box` to the image from a patch that starts at (`left`, `top`), enlarged by `scale`."""
    return Box(left + box.x / scale, top + box.y / scale, box.width / scale, box.height / scale)
