"""K-SVD against the `ksvd` package and SPAMS on real landmark patches, on one core.

The baselines are not dependencies of the workflow: `pip install ksvd spams-bin`.
"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import spams
from ksvd import ApproximateKSVD

from facereel.matchers.video_dictionary.ksvd import learn_ksvd_dictionary
from facereel.matchers.video_dictionary.omp import compute_omp_codes
from real_patches import extract_video_patches
from timing import measure_min_seconds, print_rates

ATOM_COUNT = 16
SPARSITY = 4
EPOCH_COUNT = 10
SAMPLE_COUNTS = (40, 600, 3000)
SPAMS_BATCH_SIZE = 512  # Maximum samples in a mini-batch: the default of SPAMS.


def build_learners(samples: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    """Return, by name, functions that learn atoms from `samples` in EPOCH_COUNT epochs."""
    approximate_ksvd = ApproximateKSVD(
        ATOM_COUNT, max_iter=EPOCH_COUNT, transform_n_nonzero_coefs=SPARSITY
    )

    def train_with_spams(batch_count: int) -> np.ndarray:
        return spams.trainDL(
            samples.T,
            K=ATOM_COUNT,
            mode=3,
            lambda1=SPARSITY,
            batchsize=len(samples) // batch_count,
            iter=EPOCH_COUNT * batch_count,
            numThreads=1,
            verbose=False,
        ).T

    mini_batch_count = math.ceil(len(samples) / SPAMS_BATCH_SIZE)
    return {
        "facereel": lambda: learn_ksvd_dictionary(
            samples,
            np.random.default_rng(0),
            atom_count=ATOM_COUNT,
            sparsity=SPARSITY,
            iteration_count=EPOCH_COUNT,
        ),
        "SPAMS float32, small batches": lambda: train_with_spams(mini_batch_count),
        "SPAMS float32, one batch": lambda: train_with_spams(1),
        "ksvd package": lambda: approximate_ksvd.fit(samples).components_,
    }


def compute_mean_error(dictionary: np.ndarray, samples: np.ndarray) -> float:
    """Return the mean residual norm of `samples` on `dictionary`. All learners use the same OMP."""
    dictionary = dictionary / np.linalg.norm(dictionary, axis=1, keepdims=True)
    residuals = samples - compute_omp_codes(dictionary, samples, SPARSITY) @ dictionary
    return float(np.linalg.norm(residuals, axis=1).mean())


def compare_learners(sample_sets: list[np.ndarray]) -> None:
    """Print each learner's speed and reconstruction error, averaged over `sample_sets`."""
    seconds = []
    errors = []
    for samples in sample_sets:
        learners = build_learners(samples)
        errors.append([compute_mean_error(learn(), samples) for learn in learners.values()])
        seconds.append(list(measure_min_seconds(learners, repeat_count=3).values()))
    print(f"\n{len(sample_sets)} sets of {samples.shape[0]:,} x {samples.shape[1]:,}")
    print_rates("dictionaries", dict(zip(learners, 1 / np.mean(seconds, axis=0), strict=True)))
    for name, error in zip(learners, np.mean(errors, axis=0), strict=True):
        print(f"{name:<32}{error:>16.4f} mean error")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video_directory", type=Path, help="a directory of video files")
    parser.add_argument("face_mesh", type=Path, help="results/cache/face_networks.zip")
    parser.add_argument("--videos", type=int, default=4)
    arguments = parser.parse_args()
    videos = extract_video_patches(arguments.video_directory, arguments.face_mesh, arguments.videos)
    rows = [patches.reshape(-1, patches.shape[-1]) for patches in videos]
    for sample_count in SAMPLE_COUNTS:
        sample_sets = [samples for samples in rows if len(samples) >= sample_count]
        if not sample_sets:
            sample_sets = [np.concatenate(rows)]  # No single video has enough samples.
        compare_learners([samples[:sample_count] for samples in sample_sets])


if __name__ == "__main__":
    main()
