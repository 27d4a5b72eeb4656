"""Compare facereel's port of dlib's ResNet with dlib: agreement, speed, and accuracy on LFW.

It needs dlib, such as conda-forge's build, and a directory with its ResNet and 5-point model.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import dlib
import numpy as np

from facereel.datasets.lfw import add_lfw_pairs, list_lfw
from facereel.datasets.model import Video
from facereel.datasets.ytf import list_ytf
from facereel.features import dlib_resnet
from facereel.media.frames import read_frames
from facereel.notebook import Recogniser
from facereel.pretrained.dlib_network import convert_dlib_to_litert
from facereel.pretrained.dlib_weights import DLIB_WEIGHTS_FILE_NAME, load_dlib_weights
from timing import measure_min_seconds, print_rates

TIMED_CHIP_COUNT = 64
LFW_IMAGE_CENTRE = 125, 125
# The (left, top, right, bottom) that is assumed if dlib detects no central face in an LFW image.
LFW_FALLBACK_BOX = 70, 75, 180, 185


class DlibPipeline:
    """dlib's own detector, landmarks, alignment and network."""

    def __init__(self, model_directory: Path) -> None:
        landmark_path = model_directory / "shape_predictor_5_face_landmarks.dat"
        network = dlib.face_recognition_model_v1(str(model_directory / DLIB_WEIGHTS_FILE_NAME))
        self._detect_faces = dlib.get_frontal_face_detector()
        self._predict_landmarks = dlib.shape_predictor(str(landmark_path))
        self.compute_embeddings = network.compute_face_descriptor

    def _extract_chip(self, rgb_image: np.ndarray, box: Any) -> np.ndarray:
        return dlib.get_face_chip(rgb_image, self._predict_landmarks(rgb_image, box))

    def extract_video_chips(self, video: Video, upsample_count: int) -> list[np.ndarray]:
        """Return each frame's largest face. The detector upsamples `upsample_count` times."""
        chips = []
        for _, image, _ in read_frames(video, colour=True):
            if image is None:
                continue
            rgb_image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
            if boxes := self._detect_faces(rgb_image, upsample_count):
                chips.append(self._extract_chip(rgb_image, max(boxes, key=dlib.rectangle.area)))
        return chips

    def extract_central_chip(self, video: Video) -> np.ndarray:
        """Return the central face of `video`, which is one LFW image."""
        rgb_image = dlib.load_rgb_image(video.path)
        boxes = (box for box in self._detect_faces(rgb_image) if box.contains(*LFW_IMAGE_CENTRE))
        return self._extract_chip(rgb_image, next(boxes, dlib.rectangle(*LFW_FALLBACK_BOX)))


def compute_litert_embeddings(network: Any, chips: list[np.ndarray]) -> np.ndarray:
    """Return the embeddings of `chips` from facereel's `network`, in its usual batches."""
    batch_starts = range(dlib_resnet.BATCH_SIZE, len(chips), dlib_resnet.BATCH_SIZE)
    batches = np.split(np.array(chips), batch_starts)
    return np.concatenate([dlib_resnet.extract_batch(batch, network) for batch in batches])


def compare_networks(reference: DlibPipeline, network: Any, videos: tuple[Video, ...]) -> None:
    """Print the agreement and speeds of `network` and `reference`, on chips from `videos`."""
    chips = [chip for video in videos for chip in reference.extract_video_chips(video, 0)]
    chips = chips[:TIMED_CHIP_COUNT]
    differences = compute_litert_embeddings(network, chips) - reference.compute_embeddings(chips)
    print(f"Maximum absolute difference: {np.abs(differences).max():.1e}")
    calls = {
        "dlib": partial(reference.compute_embeddings, chips),
        "facereel": partial(compute_litert_embeddings, network, chips),
    }
    timings = measure_min_seconds(calls)
    print_rates("faces", {name: len(chips) / seconds for name, seconds in timings.items()})


def compare_pipelines(
    reference: DlibPipeline, recogniser: Recogniser, videos: tuple[Video, ...]
) -> None:
    """Print the speeds of `reference` and `recogniser`, from `videos` to embeddings."""

    def run_reference(upsample_count: int) -> list[Any]:
        chips_by_video = (reference.extract_video_chips(video, upsample_count) for video in videos)
        return [reference.compute_embeddings(chips) for chips in chips_by_video if chips]

    # A warm-up, so that loading the models is not timed.
    recogniser.template(videos[0].path)
    frame_count = sum(1 for video in videos for _ in read_frames(video, colour=False))
    calls: dict[str, Callable[[], object]] = {
        "dlib, as in its example": partial(run_reference, 1),
        "dlib, faces of 80 px or more": partial(run_reference, 0),
        "facereel": lambda: [recogniser.template(video.path) for video in videos],
    }
    timings = measure_min_seconds(calls, 1)
    print_rates("frames", {name: frame_count / seconds for name, seconds in timings.items()})


def evaluate_on_lfw(reference: DlibPipeline, network: Any, lfw_root: Path) -> None:
    """Print the cross-validated accuracy of the chips of `reference` on the pairs in `lfw_root`.

    facereel's equivalent `network` computes the embeddings, since it is faster.
    """
    dataset = add_lfw_pairs(list_lfw(lfw_root), lfw_root, None)
    folds, first_ids, second_ids, is_genuine = map(np.array, zip(*dataset.pairs, strict=True))
    paired_ids = {*first_ids, *second_ids}
    embeddings = {
        video.id: compute_litert_embeddings(network, [reference.extract_central_chip(video)])[0]
        for video in dataset.videos
        if video.id in paired_ids
    }
    pairs = zip(first_ids, second_ids, strict=True)
    distances = np.array(
        [np.linalg.norm(embeddings[first] - embeddings[second]) for first, second in pairs]
    )
    # Shape (threshold_count, pair_count), with each distance as a candidate threshold.
    is_correct = (distances < np.sort(distances)[:, None]) == is_genuine
    accuracies = []
    for fold in set(folds):
        threshold_index = is_correct[:, folds != fold].mean(axis=1).argmax()
        accuracies.append(is_correct[threshold_index, folds == fold].mean())
    print(f"dlib's pipeline on this LFW, by Euclidean distance: {100 * np.mean(accuracies):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the directory of dlib's models")
    parser.add_argument("networks", type=Path, help="results/cache/face_networks.zip")
    parser.add_argument("--ytf", type=Path, help="time both on this directory, without its boxes")
    parser.add_argument("--video-step", type=int, default=7, help="use every n-th video")
    parser.add_argument("--lfw", type=Path, help="evaluate dlib's pipeline on this directory")
    args = parser.parse_args()

    reference = DlibPipeline(args.models)
    model = convert_dlib_to_litert(load_dlib_weights(args.models))
    network = dlib_resnet.Interpreter(model_content=model, num_threads=1)
    if args.ytf:
        config = {
            "models": {"face_mesh": str(args.networks)},
            "features": {"dlib_resnet": {"model": str(args.models)}},
        }
        videos = list_ytf(args.ytf, images="frames", boxes=False).videos[:: args.video_step]
        compare_networks(reference, network, videos[:3])
        compare_pipelines(reference, Recogniser("cots", **config), videos)
    if args.lfw:
        evaluate_on_lfw(reference, network, args.lfw)


if __name__ == "__main__":
    main()
