"""Chen et al.'s leave-one-out scoring, versus equation 3 per pair and the bare matrix product."""

import argparse
from pathlib import Path

import numpy as np

from facereel.features.templates import Template
from facereel.matchers.video_dictionary.residuals import compute_frame_residuals
from facereel.method.components import bind_function
from facereel.notebook import Recogniser
from real_patches import extract_video_patches
from timing import measure_min_seconds, print_rates


def build_template(features: np.ndarray) -> Template:
    """Return the template of augmented `features`, (frame_count, augmentation_count, dimension)."""

    def expand(frame_indices: np.ndarray, augmented: bool) -> np.ndarray:
        return features[frame_indices] if augmented else features[frame_indices, :1]

    rng = np.random.default_rng(0)
    arrays = {"features": np.arange(len(features))}
    video = Template(arrays, expand)
    for step in Recogniser("landmark_dictionary").method.steps:
        arrays |= bind_function(step.spec, {"rng": rng})(video)
    return video


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="<person>/<video file>")
    parser.add_argument("face_mesh", type=Path)
    parser.add_argument("--count", type=int, default=33, help="videos: a probe and its gallery")
    args = parser.parse_args()

    probe, *gallery = map(
        build_template, extract_video_patches(args.videos, args.face_mesh, args.count)
    )
    augmented = probe.get_augmented_features(slice(None))
    queries = augmented.reshape(-1, augmented.shape[2])
    dictionaries = [(video["atom_coordinates"] @ video["basis"]).T for video in gallery]
    pseudo_inverses = [np.linalg.pinv(dictionary) for dictionary in dictionaries]
    stacked_bases = np.concatenate([video["basis"] for video in gallery])

    def compute_equation_3() -> np.ndarray:
        residuals = [
            np.linalg.norm(queries.T - dictionary @ (inverse @ queries.T), axis=0)
            for dictionary, inverse in zip(dictionaries, pseudo_inverses, strict=True)
        ]
        return np.transpose(residuals).reshape(*augmented.shape[:2], -1).min(axis=1)

    seconds = measure_min_seconds(
        {
            "equation 3, pair by pair": compute_equation_3,
            "bare matrix product": lambda: queries @ stacked_bases.T,
            "facereel": lambda: compute_frame_residuals(probe, gallery),
        },
        repeat_count=5,
    )
    print(f"A probe of {len(augmented)} frames against {len(gallery)} videos")
    print_rates("pairs", {name: len(gallery) / elapsed for name, elapsed in seconds.items()})
    max_difference = np.abs(compute_equation_3() - compute_frame_residuals(probe, gallery)).max()
    print(f"Largest difference: {max_difference:.1e}")


if __name__ == "__main__":
    main()
