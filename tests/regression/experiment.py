"""Run a method on the committed inputs, in a process whose arithmetic is reproducible."""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.io import savemat

from in_process import InProcess

INPUT_DIRECTORY = Path(__file__).with_name("inputs")
# These libraries round differently on each kind of processor, and integer crops, tied partitions
# and int8 matrices amplify that. They read these variables only at start-up.
REPRODUCIBLE_ENVIRONMENT = {
    "NPY_ENABLE_CPU_FEATURES": "X86_V3",
    "NPY_DISABLE_CPU_FEATURES": "",  # NumPy rejects the two together
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_IPP": "disabled",
}
# Only projections need all the stills. This many still exceed `list_depth` and `q`.
SAMPLED_STILL_COUNT = 160
DESCRIPTOR_LENGTHS = {"LBP": 1770, "CSLBP": 480, "FPLBP": 560}


def write_descriptor_dataset(root, subject_count, seed):
    """Write to `root` YTF's descriptors of `subject_count` subjects from `seed`, but no frames."""
    # Unlike Generator's, RandomState's stream is the same in every NumPy release.
    random_state = np.random.RandomState(seed)
    for subject in (f"d{seed}_{index}" for index in range(subject_count)):
        descriptor_directory = root / "descriptors_DB" / subject
        descriptor_directory.mkdir(parents=True)
        subject_values = random_state.randint(32, size=(max(DESCRIPTOR_LENGTHS.values()), 1))
        for video_index in range(3):
            (root / f"frame_images_DB/{subject}/{video_index}").mkdir(parents=True)
            descriptors = {
                f"VID_DESCS_{name}": (
                    subject_values[:length]
                    + random_state.randint(96, size=(length, 1))
                    + random_state.randint(64, size=(length, 32))
                )
                / 512
                for name, length in DESCRIPTOR_LENGTHS.items()
            }
            savemat(descriptor_directory / f"aligned_video_{video_index}.mat", descriptors)


def compute_tables(directory, face_networks_path, base_config, method, settings):
    """Return the exported scores and predictions of `method`, whose config entry is `settings`.

    It runs in `directory`, in a new process that needs `face_networks_path` and `base_config`.
    """
    InProcess.face_networks_path = face_networks_path
    InProcess.base_config = base_config
    dataset = {"layout": "folders", "root": str(INPUT_DIRECTORY / "videos")}
    stills = {"root": str(directory / "stills")}
    # A cache holds one dataset and one set of stills under a name, so each case has its own.
    if settings["features"]["use"] == "ytf_descriptors":
        results_name = "descriptor_results"
        dataset = {"layout": "ytf", "root": str(directory / "descriptors")}
        stills = {"dataset": "background"}
    elif "projection" in settings:
        results_name = "all_stills_results"
    else:
        results_name = "sampled_stills_results"
        stills["limit"] = SAMPLED_STILL_COUNT
    runner = InProcess(
        directory / results_name,
        datasets={
            "tested": dataset | {"folds": 3, "shards": 1},
            "background": {"layout": "ytf", "root": str(directory / "background")},
        },
        stills=stills | {"shards": 1},
        methods={method: settings},
    )
    return {
        "fold_scores": runner.export_scores("tested", method),
        "all_pair_scores": runner.export_scores("tested", method, protocol="S2"),
        "predictions": runner.export_predictions("tested", method, protocol="S2"),
    }


@contextmanager
def start_experiment(directory):
    """Yield a function that returns a method's tables by name, and caches under `directory`."""
    shutil.unpack_archive(INPUT_DIRECTORY / "stills.zip", directory / "stills")
    write_descriptor_dataset(directory / "descriptors", subject_count=6, seed=0)
    write_descriptor_dataset(directory / "background", subject_count=4, seed=1)
    shared_arguments = directory, InProcess.face_networks_path, InProcess.base_config

    with ProcessPoolExecutor(1, get_context("spawn")) as executor:

        def run_method(method, settings):
            # The first submission starts the process.
            with patch.dict(os.environ, REPRODUCIBLE_ENVIRONMENT):
                future = executor.submit(compute_tables, *shared_arguments, method, settings)
            return future.result()

        yield run_method
