"""Videos whose frames are held in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from facereel.datasets.limits import check_frame_count
from facereel.datasets.model import Video
from facereel.errors import InputError


@dataclass(frozen=True)
class FrameCachingVideo(Video):
    """A video that caches its decoded frames for later passes, if it is a short video file."""

    frame_cache: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class InMemoryVideo(Video):
    """A video that is given as arrays, and has no file."""

    frames: Sequence[np.ndarray] = ()
    """uint8, grey or BGR."""

    @classmethod
    def from_frames(
        cls, name: str, frames: np.ndarray | Iterable[np.ndarray], channels: str
    ) -> Self:
        """Return the video `name` of one or more uint8 `frames`, with `channels` "bgr" or "rgb".

        An array of shape (height, width, 3) is one colour frame.
        """
        if channels not in ("bgr", "rgb"):
            raise InputError(f'`channels` is {channels!r}. Give "bgr", as from OpenCV, or "rgb".')
        is_single_frame = not np.iterable(frames) or (
            isinstance(frames, np.ndarray) and (frames.ndim < 3 or frames.shape[2:] == (3,))
        )
        images = list(map(np.asarray, [frames] if is_single_frame else frames))
        check_frame_count(name, len(images))
        for image in images:
            has_image_shape = image.ndim == 2 or image.shape[2:] == (3,)
            if image.dtype != np.uint8 or not has_image_shape or not image.size:
                raise InputError(
                    f"{name} holds {image.dtype} of shape {image.shape}. Give each frame as "
                    "uint8, (height, width, 3) or (height, width)."
                )
        if channels == "rgb":
            images = [image[..., ::-1] if image.ndim == 3 else image for image in images]
        return cls(name, "", name, frames=images)
