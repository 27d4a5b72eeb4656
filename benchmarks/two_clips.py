"""Time `Recogniser.compare` on two 5-second HD clips, including the start-up of a new process.

The clips are real videos, upscaled to 1920x1080 with added noise, and looped back and forth.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from facereel.config.defaults import get_workflow_directory
from facereel.datasets.model import Video
from facereel.media.frames import read_frames

WIDTH, HEIGHT = 1920, 1080
FRAME_RATE = 30
DURATION_SECONDS = 5
BIT_RATE = 8_000_000
NOISE_FRAME_COUNT = 7
# The exclusive upper bound of the noise, in grey levels.
NOISE_LIMIT = 6
# The first comparison also loads the networks, so its excess over the second counts as start-up.
TIMED_PROGRAM = """
import sys, time
from facereel.notebook import Recogniser

method, face_mesh, *clips = sys.argv[1:]
recogniser = Recogniser(method, models={"face_mesh": face_mesh})
recogniser.compare(*clips)
first_result_seconds = time.process_time()
score = recogniser.compare(*clips)
comparison_seconds = time.process_time() - first_result_seconds
startup_seconds = first_result_seconds - comparison_seconds
print(f"start-up {startup_seconds:.2f} s, comparison {comparison_seconds:.2f} s; score {score:.4f}")
"""


def write_clip(source_path: Path, clip_path: Path) -> None:
    """Encode the video at `source_path` as a noisy HD clip at `clip_path`."""
    images = [frame.image for frame in read_frames(Video("", "", str(source_path)), colour=True)]
    looped_images = islice(cycle(images + images[::-1]), FRAME_RATE * DURATION_SECONDS)
    noise_shape = NOISE_FRAME_COUNT, HEIGHT, WIDTH, 3
    noise = np.random.default_rng(0).integers(0, NOISE_LIMIT, noise_shape, np.uint8)
    with av.open(clip_path, "w") as container:
        options = {"preset": "veryfast"}
        stream = container.add_stream("libx264", FRAME_RATE, options, bit_rate=BIT_RATE)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = WIDTH, HEIGHT
        for index, image in enumerate(looped_images):
            assert image is not None
            crop_height = image.shape[1] * HEIGHT // WIDTH
            upscaled = cv2.resize(image[:crop_height], (WIDTH, HEIGHT))
            noisy = cv2.add(upscaled, noise[index % NOISE_FRAME_COUNT]).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, format="bgr24")))
        container.mux(stream.encode(None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs=2)
    parser.add_argument("wheel", type=Path, help="the mediapipe wheel, as for models.face_mesh")
    parser.add_argument("--methods", nargs="+", default=["landmark_dictionary", "min_distance"])
    args = parser.parse_args()
    environment = os.environ | {"PYTHONPATH": str(get_workflow_directory() / "workflow_scripts")}
    with tempfile.TemporaryDirectory() as directory:
        clip_paths = [Path(directory, f"{index}.mp4") for index in range(2)]
        for source_path, clip_path in zip(args.videos, clip_paths, strict=True):
            write_clip(source_path, clip_path)
        for method in args.methods:
            arguments = method, args.wheel.resolve(), *clip_paths
            command = [sys.executable, "-c", TIMED_PROGRAM, *arguments]
            output = subprocess.check_output(command, cwd=directory, env=environment, text=True)
            print(f"{method}: {output}", end="")


if __name__ == "__main__":
    main()
