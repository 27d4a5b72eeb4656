"""Each cropper's recall of the target, and its rate of wrong faces, in difficult scenes.

Each scene is composed once with each actor as the target, and encoded as H.264.
"""

import argparse
import tempfile
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from default_faces import crop_faces, track_faces
from facereel.datasets.folders import list_labelled_videos
from facereel.datasets.model import Video
from facereel.demo.encoding import write_video
from facereel.media.frames import read_frames
from scenes import SCENES, Clip, evaluate_crops

# A video passes if it meets both of these.
MIN_RECALL = 0.9
MAX_FALSE_DISCOVERY_RATE = 0.01


def load_clip(video: Video, networks_path: Path) -> Clip:
    """Decode `video`, and locate its face with the models in `networks_path`."""
    frames = [frame.image for frame in read_frames(video, colour=True) if frame.image is not None]
    x, y, side = np.median(track_faces(video, networks_path)["rois"][:, :3], axis=0).tolist()
    return Clip(frames, (x, y, side))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="at least two clips each of at least 3 actors")
    parser.add_argument("networks", type=Path, help="results/cache/face_networks.zip")
    parser.add_argument(
        "--apart",
        dest="actor_stride",
        type=int,
        default=1,
        help="index step between the actors of a scene",
    )
    args = parser.parse_args()

    videos_by_actor = groupby(list_labelled_videos(args.videos).videos, lambda video: video.subject)
    actors = [
        [load_clip(video, args.networks) for video in list(videos)[:2]]
        for _, videos in videos_by_actor
    ]
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        video = Video("scene", "", f"{directory}/scene.mp4")
        for scene_name, render_scene in SCENES.items():
            for target_index in range(len(actors)):
                indices = [(target_index + i * args.actor_stride) % len(actors) for i in range(3)]
                scene_frames = list(render_scene(*(actors[index] for index in indices)))
                write_video(Path(video.path), (frame.image for frame in scene_frames))
                track_record = track_faces(video, args.networks)
                for cropper_name in ("mesh", "haar"):
                    face_record = crop_faces(video, args.networks, cropper_name, track_record)
                    recall, error_rate = evaluate_crops(scene_frames, face_record)
                    passes = recall >= MIN_RECALL and error_rate <= MAX_FALSE_DISCOVERY_RATE
                    rows.append((scene_name, cropper_name, 100 * recall, 100 * error_rate, passes))
    aggregations = {"recall %": "mean", "wrong face %": "mean", "videos passed": "sum"}
    table = pd.DataFrame(rows, columns=["scene", "cropper", *aggregations])
    summary = table.groupby(["scene", "cropper"], sort=False).agg(aggregations)
    print(summary.round(1).unstack().to_string())
    print(f"Each scene has {len(actors)} videos.")


if __name__ == "__main__":
    main()
