"""Difficult tracking scenes, composed from single-person clips, with the target's ground truth.

Each scene function takes the clips of three actors, of whom the first is the target.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

FRAME_SIZE = 480, 360
FULL_HD_SIZE = 1920, 1080
BACKGROUND_COLOUR = 70, 120, 90
# The extent of the region that is cut from a clip, in face sides from the face's centre.
CUTOUT_HALF_WIDTH = 0.95
CUTOUT_TOP = 1.1
CUTOUT_BOTTOM = 1.9

# The x and y of a face's centre, and its side, in pixels.
FacePosition = tuple[float, float, float]


class Clip(NamedTuple):
    """BGR frames of one face that stays near `position`."""

    frames: Sequence[np.ndarray]
    position: FacePosition

    def get_frame(self, frame_index: int) -> np.ndarray:
        """Return frame `frame_index`, playing back and forth if the clip is too short."""
        last_index = len(self.frames) - 1
        return self.frames[abs((frame_index + last_index) % (2 * last_index) - last_index)]


ActorClips = Sequence[Clip]


class Layer(NamedTuple):
    """The head and shoulders in one frame of `clip`, to be pasted with the face at `position`."""

    clip: Clip
    frame_index: int
    position: FacePosition


class SceneFrame(NamedTuple):
    image: np.ndarray
    target: FacePosition | None
    """None if the target's face is absent or mostly hidden."""
    is_required: bool = True
    """False if the face is partly occluded or faded, so that missing it is no error."""


def _get_clip_frame(clip: Clip, frame_index: int, *, is_target: bool = True) -> SceneFrame:
    return SceneFrame(clip.get_frame(frame_index), clip.position if is_target else None)


def _composite_layers(*layers: Layer, size: tuple[int, int] = FRAME_SIZE) -> np.ndarray:
    """Paste `layers` from back to front on a uniform background of `size` (width, height)."""
    image = np.full((size[1], size[0], 3), BACKGROUND_COLOUR, np.uint8)
    for clip, frame_index, (x, y, side) in layers:
        source_x, source_y, source_side = clip.position
        left = max(0, round(source_x - CUTOUT_HALF_WIDTH * source_side))
        right = round(source_x + CUTOUT_HALF_WIDTH * source_side)
        top = max(0, round(source_y - CUTOUT_TOP * source_side))
        bottom = round(source_y + CUTOUT_BOTTOM * source_side)
        cutout = clip.get_frame(frame_index)[top:bottom, left:right]
        scale = side / source_side
        cutout = cv2.resize(cutout, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        x_shift, y_shift = x - scale * (source_x - left), y - scale * (source_y - top)
        translation = np.array([[1, 0, x_shift], [0, 1, y_shift]])
        cv2.warpAffine(cutout, translation, size, dst=image, borderMode=cv2.BORDER_TRANSPARENT)
    return image


def _warp_frame(frame: SceneFrame, transform: np.ndarray) -> SceneFrame:
    image = cv2.warpAffine(frame.image, transform, frame.image.shape[1::-1])
    if frame.target is None:
        return frame._replace(image=image)
    x, y = transform @ (*frame.target[:2], 1)
    side = frame.target[2] * np.hypot(*transform[0, :2])
    return SceneFrame(image, (x, y, side), frame.is_required)


def render_cutaway(target: ActorClips, other: ActorClips, _: ActorClips) -> Iterator[SceneFrame]:
    """Cut to another actor in the same studio, and back to a second clip of the target."""
    yield from (_get_clip_frame(target[0], index) for index in range(20))
    yield from (_get_clip_frame(other[0], index, is_target=False) for index in range(18))
    yield from (_get_clip_frame(target[1], index) for index in range(30))


def render_reframed(target: ActorClips, other: ActorClips, _: ActorClips) -> Iterator[SceneFrame]:
    """Cut to another face in exactly the target's position, and back to a wider shot."""
    close_position, wide_position = (240, 150, 110), (130, 120, 70)
    for index in range(25):
        yield SceneFrame(_composite_layers(Layer(target[0], index, close_position)), close_position)
    for index in range(17):
        yield SceneFrame(_composite_layers(Layer(other[0], index, close_position)), None)
    for index in range(25, 50):
        yield SceneFrame(_composite_layers(Layer(target[0], index, wide_position)), wide_position)


def render_dissolves(target: ActorClips, other: ActorClips, _: ActorClips) -> Iterator[SceneFrame]:
    """Dissolve to another actor and back."""
    alphas = np.interp(np.arange(90), [25, 35, 48, 58], [1, 0, 0, 1]).tolist()
    for index, alpha in enumerate(alphas):
        target_image, other_image = target[0].get_frame(index), other[0].get_frame(index)
        image = cv2.addWeighted(target_image, alpha, other_image, 1 - alpha, 0)
        yield SceneFrame(image, target[0].position if alpha > 0.5 else None, alpha > 0.75)


def render_fades(target: ActorClips, other: ActorClips, _: ActorClips) -> Iterator[SceneFrame]:
    """Fade through black to another actor and back."""
    gains = np.interp(np.arange(90), [22, 30, 38, 44, 52, 60], [1, 0, 1, 1, 0, 1]).tolist()
    for index, gain in enumerate(gains):
        is_target = not 30 < index <= 52
        frame = _get_clip_frame(target[0] if is_target else other[0], index, is_target=is_target)
        yield SceneFrame(cv2.convertScaleAbs(frame.image, alpha=gain), frame.target, gain > 0.3)


def render_absence(target: ActorClips, other: ActorClips, _: ActorClips) -> Iterator[SceneFrame]:
    """The target disappears for 30 frames, while a smaller face stays."""
    for index in range(75):
        position = None if 15 <= index < 45 else (130, 150, 110)
        layers = [Layer(other[0], index, (380, 130, 60))]
        if position:
            layers.append(Layer(target[0], index, position))
        yield SceneFrame(_composite_layers(*layers), position)


def render_swaps(target: ActorClips, second: ActorClips, third: ActorClips) -> Iterator[SceneFrame]:
    """Three actors exchange positions at each cut."""
    for index in range(60):
        target_x, second_x, third_x = np.roll([85, 240, 395], index // 20).tolist()
        position = target_x, 140, 80
        image = _composite_layers(
            Layer(target[0], index, position),
            Layer(second[0], index, (second_x, 140, 62)),
            Layer(third[0], index, (third_x, 140, 62)),
        )
        yield SceneFrame(image, position)


def render_crossing_in_front(
    target: ActorClips, other: ActorClips, _: ActorClips
) -> Iterator[SceneFrame]:
    """The target passes in front of another actor."""
    for index, x in enumerate(np.linspace(90, 390, 60).tolist()):
        position = x, 150, 100
        image = _composite_layers(
            Layer(other[0], index, (480 - x, 145, 75)), Layer(target[0], index, position)
        )
        yield SceneFrame(image, position)


def render_crossing_behind(
    target: ActorClips, other: ActorClips, _: ActorClips
) -> Iterator[SceneFrame]:
    """The target passes behind another actor."""
    for index, x in enumerate(np.interp(np.arange(100), [20, 70], [90, 390]).tolist()):
        position = x, 150, 100
        layers = [Layer(target[0], index, position)]
        if 15 < index < 75:
            layers.append(Layer(other[0], index, (480 - x, 150, 80)))
        # From the centre of the target's face to the edge of the other cutout, in pixels.
        clearance = abs(480 - 2 * x) - CUTOUT_HALF_WIDTH * 80
        visible_position = position if clearance > -15 else None
        yield SceneFrame(_composite_layers(*layers), visible_position, clearance > 45)


def render_touching_faces(
    target: ActorClips, other: ActorClips, _: ActorClips
) -> Iterator[SceneFrame]:
    """A smaller, sharper face touches the target's throughout, half a side from its centre."""
    position = 220, 150, 140
    mask = np.zeros(FRAME_SIZE[::-1], np.uint8)
    cv2.ellipse(mask, ((285, 185), (62, 90), 0), 1, cv2.FILLED)
    for index in range(14):
        image = cv2.GaussianBlur(_composite_layers(Layer(target[0], index, position)), (0, 0), 3)
        foreground = _composite_layers(Layer(other[0], index, (285, 185, 80)))
        yield SceneFrame(cv2.copyTo(foreground, mask, image), position)


def render_large_poster(
    target: ActorClips, other: ActorClips, _: ActorClips
) -> Iterator[SceneFrame]:
    """A static face is larger than the target, who enters late."""
    for index in range(60):
        position = (110, 150, 80) if index >= 20 else None
        layers = [Layer(other[0], 0, (360, 140, 110))]
        if position:
            layers.append(Layer(target[0], index, position))
        yield SceneFrame(_composite_layers(*layers), position)


def render_occluded_poster(
    target: ActorClips, other: ActorClips, _: ActorClips
) -> Iterator[SceneFrame]:
    """The target's head and shoulders pass in front of a static face."""
    poster = Layer(other[0], 0, (240, 110, 105))
    for index, x in enumerate(np.linspace(60, 420, 70).tolist()):
        position = x, 190, 75
        yield SceneFrame(_composite_layers(poster, Layer(target[0], index, position)), position)


def render_handheld_poster(*actors: ActorClips) -> Iterator[SceneFrame]:
    """`render_large_poster` with camera shake."""
    for index, frame in enumerate(render_large_poster(*actors)):
        transform = cv2.getRotationMatrix2D((240, 180), 2 * np.sin(index / 7), 1 + index / 1000)
        transform[:, 2] += 9 * np.sin(index / 5), 6 * np.cos(index / 4)
        yield _warp_frame(frame, transform)


def render_small_face(target: ActorClips, *_: ActorClips) -> Iterator[SceneFrame]:
    """A face of 28 pixels enters a full HD frame late."""
    for index in range(30):
        position = (1500 - 2 * index, 700, 28) if index >= 9 else None
        layers = [Layer(target[0], index, position)] if position else []
        yield SceneFrame(_composite_layers(*layers, size=FULL_HD_SIZE), position)


def render_rotated(target: ActorClips, *_: ActorClips, degrees: float) -> Iterator[SceneFrame]:
    """The frame is rotated anticlockwise by `degrees` about the face."""
    transform = cv2.getRotationMatrix2D(target[0].position[:2], degrees, 1)
    for index in range(14):
        yield _warp_frame(_get_clip_frame(target[0], index), transform)


def render_dim(target: ActorClips, *_: ActorClips) -> Iterator[SceneFrame]:
    """The brightness is reduced to 20%."""
    for index in range(14):
        image = cv2.convertScaleAbs(target[0].get_frame(index), alpha=0.2)
        yield SceneFrame(image, target[0].position)


def render_masked(target: ActorClips, *_: ActorClips) -> Iterator[SceneFrame]:
    """A mask covers the nose and mouth."""
    x, y, side = target[0].position
    outline = np.array([[-0.4, 0.08], [0, -0.04], [0.4, 0.08], [0.3, 0.5], [0, 0.65], [-0.3, 0.5]])
    vertices = (outline * side + (x, y)).astype(np.int32)
    for index in range(14):
        image = cv2.fillPoly(target[0].get_frame(index).copy(), [vertices], (225, 200, 160))
        yield SceneFrame(image, target[0].position)


def render_truncated(target: ActorClips, *_: ActorClips) -> Iterator[SceneFrame]:
    """30% of the face's box is outside the frame."""
    position = 22, 150, 110
    for index in range(14):
        yield SceneFrame(_composite_layers(Layer(target[0], index, position)), position)


SCENES: dict[str, Callable[..., Iterator[SceneFrame]]] = {
    "cutaway": render_cutaway,
    "reframed": render_reframed,
    "dissolves": render_dissolves,
    "fades_through_black": render_fades,
    "hidden": render_absence,
    "three_swap": render_swaps,
    "crosses_in_front": render_crossing_in_front,
    "crosses_behind": render_crossing_behind,
    "cheek_to_cheek": render_touching_faces,
    "large_poster": render_large_poster,
    "past_a_poster": render_occluded_poster,
    "poster_handheld": render_handheld_poster,
    "small_and_late_in_hd": render_small_face,
    "dim": render_dim,
    "masked": render_masked,
    "cut_off": render_truncated,
    "tilted": partial(render_rotated, degrees=40),
    "sideways": partial(render_rotated, degrees=-90),
    "upside_down": partial(render_rotated, degrees=180),
}


def evaluate_crops(
    scene_frames: Sequence[SceneFrame], face_record: Mapping[str, np.ndarray]
) -> tuple[float, float]:
    """Return the recall and the false discovery rate of `face_record` on `scene_frames`.

    A crop is correct if its centre is within half a face side of the target's. Recall is over the
    required frames, and the false discovery rate is the fraction of crops that are not correct.
    """
    cropped_indices = [int(name.partition(".")[0]) for name in face_record["frames"]]
    boxes = face_record["geometry"][:, :4]
    correct_indices = set()
    for index, (left, top, width, height) in zip(cropped_indices, boxes, strict=True):
        x, y, side = scene_frames[index].target or (0, 0, 0)
        if np.hypot(left + width / 2 - x, top + height / 2 - y) < side / 2:
            correct_indices.add(index)
    required_indices = {
        index for index, frame in enumerate(scene_frames) if frame.target and frame.is_required
    }
    recall = len(correct_indices & required_indices) / len(required_indices)
    precision = len(correct_indices) / len(cropped_indices) if cropped_indices else 1.0
    return recall, 1 - precision
