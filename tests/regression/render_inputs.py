"""Render the files in `inputs`. No test runs this: rendering depends on the processor."""

from pathlib import Path
from zipfile import ZipFile, ZipInfo

import cv2

from facereel.demo.encoding import write_video
from facereel.demo.synthesis import render_still_images, render_video_frames

INPUT_DIRECTORY = Path(__file__).with_name("inputs")
SEED = 0
# Of each subject's videos. 18 exceeds the learned methods' `max_frames`.
FRAME_COUNTS = [(5, 18, 6), (6, 7, 5), (4, 8, 18), (7, 5, 6), (5, 6, 8), (6, 4, 7)]
FRAME_SIZES = (480, 360), (320, 240), (320, 240)
# The contrastive map needs 400 subjects with several stills, and treats a single still differently.
STILL_COUNTS = [2] * 410 + [1] * 20 + [5] * 5
STILL_SIZE = 112, 112
WEBP_OPTIONS = [cv2.IMWRITE_WEBP_QUALITY, 60]


def render_videos():
    for subject, frame_counts in enumerate(FRAME_COUNTS):
        for index, (frame_count, size) in enumerate(zip(frame_counts, FRAME_SIZES, strict=True)):
            # The last subject's videos show three identities, so that no method ranks all first.
            identity = subject + index if subject == len(FRAME_COUNTS) - 1 else subject
            frames = render_video_frames(SEED, identity, index, frame_count=frame_count, size=size)
            write_video(INPUT_DIRECTORY / f"videos/s{subject}/{index}.mp4", frames)


def render_stills():
    with ZipFile(INPUT_DIRECTORY / "stills.zip", "w") as archive:
        for identity, still_count in enumerate(STILL_COUNTS, start=1000):
            images = render_still_images(SEED, identity, still_count=still_count)
            for index, image in enumerate(images):
                resized = cv2.resize(image, STILL_SIZE, interpolation=cv2.INTER_AREA)
                _, encoded = cv2.imencode(".webp", resized, WEBP_OPTIONS)
                archive.writestr(ZipInfo(f"s{identity}/{index}.webp"), encoded.tobytes())


if __name__ == "__main__":
    render_videos()
    render_stills()
