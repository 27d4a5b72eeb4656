"""Speed and accuracy from frame files to the target's box, against full-frame detectMultiScale.

The box files of YouTube Faces are the ground truth, and only the row `with boxes` takes them as
input. The frames without a face are pans across scikit-image's photographs.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from default_faces import crop_faces, detect_largest_face
from facereel.datasets.model import Box, Video
from facereel.datasets.ytf import list_ytf
from facereel.faces.boxes import compute_iou
from facereel.media.frames import read_frames
from timing import measure_min_seconds, print_rates

MIN_CORRECT_IOU = 0.4
FACELESS_IMAGE_LOADERS = data.coffee, data.chelsea, data.rocket, data.brick, data.coins, data.moon
PAN_FRAME_COUNT = 48

BoxByFrame = dict[str, Box | None]
VideoDetector = Callable[[Video], BoxByFrame]


def detect_with_opencv(video: Video) -> BoxByFrame:
    """Return the largest face that detectMultiScale finds in each frame of `video`."""
    frames = read_frames(video, colour=False)
    return {name: detect_largest_face(image) for name, image, _ in frames if image is not None}


def detect_with_facereel(
    networks_path: Path, cropper_name: str, video: Video, use_annotations: bool = False
) -> BoxByFrame:
    """Return the target's box in each frame of `video` that `cropper_name` crops."""
    if not use_annotations:
        video = replace(video, box_file=None)
    face_record = crop_faces(video, networks_path, cropper_name)
    rows = zip(face_record["frames"], face_record["geometry"], strict=True)
    return {frame_name: Box(*geometry[:4]) for frame_name, geometry in rows}


def write_faceless_videos(directory: Path) -> Iterator[Video]:
    """Write 480x360 frames under `directory`. Each video pans by a quarter of the frame."""
    offsets = np.linspace((0, 0), (90, 120), PAN_FRAME_COUNT, dtype=int)
    for load_image in FACELESS_IMAGE_LOADERS:
        image = cv2.resize(np.atleast_3d(load_image())[..., ::-1], (600, 450))
        video_directory = directory / load_image.__name__
        video_directory.mkdir()
        for index, (y, x) in enumerate(offsets):
            cv2.imwrite(str(video_directory / f"{index}.jpg"), image[y : y + 360, x : x + 480])
        yield Video(video_directory.name, "", str(video_directory))


def compare_detectors(
    detectors: Mapping[str, VideoDetector], videos: list[Video], repeat_count: int
) -> None:
    """Print the accuracy of `detectors` on `videos`, and their best of `repeat_count` times."""
    detections: dict[tuple[str, str], BoxByFrame] = {}
    total_seconds = dict.fromkeys(detectors, 0.0)

    def run_detector(name: str, video: Video) -> None:
        detections[name, video.id] = detectors[name](video)

    for video in videos:
        calls = {name: partial(run_detector, name, video) for name in detectors}
        for name, seconds in measure_min_seconds(calls, repeat_count).items():
            total_seconds[name] += seconds
    annotations = [
        (video.id, frame.name, frame.annotation_box)
        for video in videos
        for frame in read_frames(video, colour=False)
    ]
    frame_count = len(annotations)
    print(f"{len(videos)} videos, {frame_count} frames")
    print_rates("frames", {name: frame_count / seconds for name, seconds in total_seconds.items()})
    for name in detectors:
        detected_count = correct_count = 0
        for video_id, frame_name, expected_box in annotations:
            if box := detections[name, video_id].get(frame_name):
                detected_count += 1
                if expected_box and compute_iou(box, expected_box) >= MIN_CORRECT_IOU:
                    correct_count += 1
        print(
            f"{name:<32}a face in {detected_count / frame_count:.1%}, "
            f"the correct one in {correct_count / frame_count:.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ytf", type=Path, help="the directory that contains frame_images_DB")
    parser.add_argument("networks", type=Path, help="results/cache/face_networks.zip")
    parser.add_argument("--video-step", type=int, default=1, help="use every n-th video")
    parser.add_argument("--rounds", type=int, default=1, help="timing repeats")
    args = parser.parse_args()

    videos = list(list_ytf(args.ytf, images="frames", boxes=True).videos)
    detect_with_haar = partial(detect_with_facereel, args.networks, "haar")
    detect_with_mesh = partial(detect_with_facereel, args.networks, "mesh")
    detectors: dict[str, VideoDetector] = {
        "detectMultiScale": detect_with_opencv,
        "facereel": detect_with_haar,
    }
    variants = {
        "with boxes": partial(detect_with_haar, use_annotations=True),
        "mesh": detect_with_mesh,
    }
    # A warm-up, so that loading the models is not timed.
    detect_with_mesh(videos[0])
    compare_detectors(detectors | variants, videos[:: args.video_step], args.rounds)
    with tempfile.TemporaryDirectory() as directory:
        compare_detectors(detectors, list(write_faceless_videos(Path(directory))), args.rounds)


if __name__ == "__main__":
    main()
