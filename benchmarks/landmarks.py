"""Speed from video file to landmarks, against detectMultiScale and a mesh fit on every full frame.

Both use the same decoder. facereel decodes each file twice, and also encodes its crops.
"""

import argparse
from functools import partial
from pathlib import Path

import cv2

from default_faces import crop_faces, detect_largest_face
from facereel.datasets.folders import list_labelled_videos
from facereel.datasets.model import Video
from facereel.faces.mesh import compute_mesh_input_roi, load_face_mesh
from facereel.faces.roi import RotatedRoi
from facereel.media.frames import read_frames
from timing import measure_min_seconds, print_rates


def fit_by_detection(video: Video, networks_path: Path) -> int:
    """Detect and fit a face in each frame of `video`, and return the face count."""
    face_count = 0
    for _, image, _ in read_frames(video, colour=True):
        if image is not None and (
            box := detect_largest_face(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        ):
            input_roi = compute_mesh_input_roi(RotatedRoi.from_box(box))
            load_face_mesh(networks_path).fit_single_pass(image, input_roi)
            face_count += 1
    return face_count


def fit_by_tracking(video: Video, networks_path: Path) -> int:
    """Track and crop the target in `video` with the mesh cropper, and return the face count."""
    return len(crop_faces(video, networks_path, "mesh")["frames"])


def compare_pipelines(videos: tuple[Video, ...], networks_path: Path, repeat_count: int) -> None:
    """Print each pipeline's face count on `videos`, and its best speed in `repeat_count` runs."""
    pipelines = {"detectMultiScale and mesh": fit_by_detection, "facereel": fit_by_tracking}
    frame_count = sum(1 for video in videos for _ in read_frames(video, colour=False))
    face_counts: dict[str, int] = {}

    def run_pipeline(name: str) -> None:
        face_counts[name] = sum(pipelines[name](video, networks_path) for video in videos)

    # A warm-up, so that loading the models is not timed.
    fit_by_tracking(videos[0], networks_path)
    seconds = measure_min_seconds(
        {name: partial(run_pipeline, name) for name in pipelines}, repeat_count
    )
    print_rates("frames", {name: frame_count / seconds[name] for name in pipelines})
    for name, count in face_counts.items():
        print(f"{name:<32}landmarks in {count} of {frame_count} frames of {len(videos)} videos")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="has a directory of video files for each subject")
    parser.add_argument("networks", type=Path, help="results/cache/face_networks.zip")
    parser.add_argument("--video-step", type=int, default=20, help="use every n-th video")
    parser.add_argument("--rounds", type=int, default=1, help="timing repeats")
    args = parser.parse_args()
    videos = list_labelled_videos(args.videos).videos[:: args.video_step]
    compare_pipelines(videos, args.networks, args.rounds)


if __name__ == "__main__":
    main()
