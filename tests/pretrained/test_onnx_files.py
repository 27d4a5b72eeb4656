"""ONNX models with external data or a Hugging Face id, in cache keys and in a notebook."""

import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from facereel.config.defaults import load_default_config
from facereel.config.methods import resolve_method
from facereel.demo.synthesis import render_video_frames
from facereel.errors import InputError
from facereel.features import onnx_embedding
from facereel.graph.feature_stages import build_fetch_stages
from facereel.graph.stage import list_paths
from facereel.graph.stage_graph import StageGraph
from facereel.notebook import Recogniser
from onnx_models import write_external_model

COMMIT_HASH = "a" * 40


@pytest.fixture(autouse=True)
def mock_hub(tmp_path, monkeypatch):
    """hub/<revision>/<file> is the only repository. Only requested files reach `downloads`."""

    def download_file(repository_id, file_name, revision):
        destination = Path("downloads", revision or "main", file_name)
        destination.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(Path("hub", revision or "main", file_name), destination)

    def list_files(repository_id, revision):
        return [path.name for path in Path("hub", revision or "main").iterdir()]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download_file)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", list_files)
    for factor, revision in enumerate(["main", "v1", COMMIT_HASH], 2):
        write_external_model(tmp_path / f"hub/{revision}/net.onnx", factor)


def build_config(**settings):
    features = {"use": "onnx_embedding", **settings}
    method = {"faces": {"use": "mesh"}, "features": features, "matcher": {"use": "mean_cosine"}}
    return {"methods": {"net": method}}


def get_cache_key(results_directory="results", **settings):
    """Return the fetched model's path in `results_directory`, which contains its key."""
    graph = StageGraph(load_default_config(**build_config(**settings)), Path(results_directory))
    (path,) = list_paths(build_fetch_stages(graph, resolve_method(graph.config, "net")))
    return path.relative_to(results_directory)


def fetch_factor(**settings):
    """Fetch and run the model, and return the factor by which it multiplies its input."""
    onnx_embedding.fetch(Path("fetched.model"), **settings)
    network = onnx_embedding.load_network(Path("fetched.model"), providers=["CPUExecutionProvider"])
    (factor,) = np.unique(network.compute_embeddings(np.ones((2, 16, 16, 3))))
    return factor


@pytest.mark.parametrize("location", ["net.onnx.data", "sub/w", "é.bin", "x" * 120, "y" * 200])
def test_external_data_is_loaded_and_hashed(tmp_path, location):
    keys = []
    for factor in (5, 5, 6):
        model = write_external_model(tmp_path / "models/net.onnx", factor, location)
        assert fetch_factor(model=model) == factor
        keys.append(get_cache_key(model=model))
    assert keys[0] == keys[1] != keys[2]


def test_missing_external_data_is_named_in_error():
    Path("hub/main/weights.data").unlink()
    with pytest.raises(InputError, match=r"hub/main/weights\.data, which does not exist"):
        fetch_factor(model="hub/main/net.onnx")


def test_revision_selects_the_weights():
    factors = [
        fetch_factor(model="owner/repo", revision=name) for name in (None, "v1", COMMIT_HASH)
    ]
    assert factors == [2, 3, 4]
    write_external_model(Path("hub/main/onnx/net.onnx"), 7)
    assert fetch_factor(model="owner/repo/onnx/net.onnx") == 7
    with pytest.raises(InputError, match="local file, which has no revision v1"):
        fetch_factor(model="hub/main/net.onnx", revision="v1")


@pytest.mark.parametrize("revision", [None, "v1"])
def test_new_weights_on_the_hub_change_the_key(revision):
    settings = {"model": "owner/repo", "revision": revision}
    old_key = get_cache_key(**settings)
    assert get_cache_key(results_directory="another_machine", **settings) == old_key
    write_external_model(Path("hub", revision or "main", "net.onnx"), 9)
    assert get_cache_key(**settings) != old_key


def test_unreachable_hub_reuses_previous_key():
    key = get_cache_key(model="owner/repo")
    pinned_key = get_cache_key(model="owner/repo", revision=COMMIT_HASH)
    shutil.rmtree("hub")
    assert get_cache_key(model="owner/repo", revision=COMMIT_HASH) == pinned_key != key
    with pytest.warns(UserWarning, match="weights of the last run"):
        assert get_cache_key(model="owner/repo") == key
    with pytest.raises(InputError, match="did not give it"):
        get_cache_key(model="owner/repo", results_directory="another_machine")


@pytest.mark.parametrize("model", ["hub/main/net.onnx", "owner/repo"])
def test_recogniser_uses_current_weights_and_saved_model_embeds_them(networks, model):
    frames = list(render_video_frames(7, 0, 0, frame_count=1, size=(160, 128)))
    config = build_config(model=model) | {"models": {"face_mesh": str(networks)}}
    recogniser = Recogniser("net", **config)
    expected = recogniser.template(frames)["features"]
    recogniser.save("saved.h5")
    write_external_model(Path("hub/main/net.onnx"), 4)
    assert (Recogniser("net", **config).template(frames)["features"] == 2 * expected).all()
    for directory in ("hub", "results"):
        shutil.rmtree(directory)
    assert (Recogniser.load("saved.h5").template(frames)["features"] == expected).all()
