"""Precomputed features, features of an ONNX network, and the limit on trials."""

import numpy as np
import pytest
from scipy.io import savemat

from facereel.errors import InputError
from onnx_models import write_model

LBP_DESCRIPTOR_LENGTH = 1770


def test_precomputed_descriptors_replace_cropping_and_extraction(ytf, open_in_process):
    with pytest.raises(InputError, match=r"descriptors_DB.*aligned_video_0\.mat"):
        open_in_process(ytf).export_scores("ytf", "mbgs_lbp_shipped")
    rng = np.random.default_rng(0)
    for frame_directory in sorted((ytf.directory / "data/ytf/frame_images_DB").iterdir()):
        directory = ytf.directory / "data/ytf/descriptors_DB" / frame_directory.name
        directory.mkdir(parents=True)
        subject_mean = rng.random((LBP_DESCRIPTOR_LENGTH, 1))
        for video_index in (0, 1):
            descriptors = subject_mean + 0.1 * rng.random((LBP_DESCRIPTOR_LENGTH, 3))
            savemat(directory / f"aligned_video_{video_index}.mat", {"VID_DESCS_LBP": descriptors})
    scores = open_in_process(ytf).export_scores("ytf", "mbgs_lbp_shipped")
    assert scores.score[scores.same == 1].min() > scores.score[scores.same == 0].max()


def test_replaced_network_file_changes_the_scores(ytf, open_in_process):
    model_path = ytf.directory / "net.onnx"
    methods = {
        "net": {
            "faces": {"use": "mesh"},
            "features": {"use": "onnx_embedding", "model": write_model(model_path)},
            "matcher": {"use": "mean_similarity"},
        }
    }
    original_scores = open_in_process(ytf, methods=methods).export_scores("ytf", "net")
    assert '"remark": "net.onnx"' in ytf.read_text("facts.json")
    write_model(model_path, shape=(1, 3, 56, 56))
    new_scores = open_in_process(ytf, methods=methods).export_scores("ytf", "net")
    assert not new_scores.equals(original_scores)


def test_too_many_trials_are_rejected_before_any_job(ytf, open_in_process, monkeypatch):
    monkeypatch.setattr("facereel.datasets.limits.MAX_TRIALS_PER_SPLIT", 100)
    with pytest.raises(InputError, match=r"S2 of ytf.* 256 trials, past the limit of 100"):
        open_in_process(ytf).export_predictions("ytf", "min_distance")
