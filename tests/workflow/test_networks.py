"""The examples of docs/networks.md, and dlib's network on an offline machine."""

import socket

import pandas as pd
import pytest
import yaml

from doc_examples import read_code_blocks
from facereel.config.defaults import merge_config
from facereel.errors import InputError
from onnx_models import write_model
from tiny_project import CUSTOM_METHOD

SFACE_OVERLAY, NETWORK_SOURCE, NETWORK_OVERLAY, DETECTOR_SOURCE, DETECTOR_OVERLAY = (
    read_code_blocks("networks.md")
)
SFACE_CONFIG = yaml.safe_load(SFACE_OVERLAY)
NETWORK_CONFIG = yaml.safe_load(NETWORK_OVERLAY)
DETECTOR_CONFIG = yaml.safe_load(DETECTOR_OVERLAY)


@pytest.fixture
def workspace(tiny):
    """The tiny project, with the files that the examples name."""
    (tiny.directory / "models").mkdir()
    for name in ("sface", "mine"):
        write_model(tiny.directory / f"models/{name}.onnx", ("n", 3, 112, 112))
    (tiny.directory / "my_network.py").write_text(NETWORK_SOURCE)
    (tiny.directory / "my_detector.py").write_text(DETECTOR_SOURCE)
    return tiny


def test_plugin_and_onnx_embedding_agree_on_one_network(workspace, open_in_process):
    expected = open_in_process(workspace, **NETWORK_CONFIG).export_scores("mine", "my_network")
    plugin_scaling = {"methods": {"sface": {"features": {"mean": 127.5, "scale": 127.5}}}}
    runner = open_in_process(workspace, **merge_config(SFACE_CONFIG, plugin_scaling))
    pd.testing.assert_frame_equal(runner.export_scores("mine", "sface"), expected, atol=1e-5)
    unscaled = open_in_process(workspace, **SFACE_CONFIG).export_scores("mine", "sface")
    assert (unscaled.score - expected.score).abs().mean() > 0.05


def test_only_feature_extraction_requests_a_gpu(workspace):
    overlay = merge_config(NETWORK_CONFIG, {"methods": {"my_network": {"features": {"gpus": 1}}}})
    result = workspace.run_workflow("results/mine/scores/my_network.csv", "--dry-run", **overlay)
    jobs = [block.partition("Job stats")[0] for block in result.text.split("rule ")[1:]]
    (gpu_job,) = (job for job in jobs if "gpu=1" in job)
    assert gpu_job.startswith("extract_features") and "mem_mb=2000" in gpu_job


def test_croppers_start_from_the_boxes_of_a_custom_detector(workspace, open_in_process):
    methods = {
        cropper: CUSTOM_METHOD | {"faces": {"use": cropper}} for cropper in ("mesh", "plain")
    }
    expected = open_in_process(workspace, methods=methods).export_scores("mine", "mesh").score
    runner = open_in_process(workspace, methods=methods, **DETECTOR_CONFIG)
    for method in methods:
        assert runner.export_scores("mine", method).score.corr(expected) > 0.95

    too_strict = merge_config(DETECTOR_CONFIG, {"people": {"detector": {"neighbours": 5000}}})
    runner = open_in_process(workspace, **too_strict)
    with pytest.raises(InputError, match="16 of the 16 videos"):
        runner.export_scores("mine", "custom")


@pytest.mark.parametrize(
    "return_value", ["None", "[1, 2, 3, 4]", "[(0, 0, -5, 5)]", "[(1, 2, 3, 4, 0.9)]"]
)
def test_invalid_return_value_of_a_detector_is_reported(tiny, open_in_process, return_value):
    plugin_path = tiny.directory / "invalid.py"
    plugin_path.write_text(f"def detect(image):\n    return {return_value}\n")
    runner = open_in_process(tiny, people={"detector": {"use": str(plugin_path)}})
    message = r"`detect` of .*invalid\.py gave .* \(x, y, width, height\)"
    with pytest.raises(InputError, match=message):
        runner.export_scores("mine", "custom")


def test_cots_is_skipped_offline_with_download_instructions(ytf, monkeypatch):
    without_weights = {"features": {"dlib_resnet": {"model": None}}}
    # The proxy's port is bound but not listening, so every connection is refused.
    with socket.socket() as proxy_socket:
        proxy_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy_socket.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        result = ytf.run_workflow("paper_tables", "--dry-run", **without_weights)
        assert "cots cannot run" in result.text and "fetch_model" not in result.job_counts
        assert "tabulate_verification" in result.job_counts
        message = ytf.get_rejection_message("results/ytf/scores/cots.csv", **without_weights)
        assert "model_v1.dat.bz2 and set `features.dlib_resnet.model`" in message
        assert "fetch_model" in ytf.count_pending_jobs("paper_tables")
