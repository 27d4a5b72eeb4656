from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
from onnx import TensorProto

from facereel.datasets.model import Box
from facereel.errors import InputError
from facereel.faces.chips import resolve_chip_template
from facereel.faces.face import Face
from facereel.faces.landmarks import LEFT_EYE, RIGHT_EYE
from facereel.features import onnx_embedding
from facereel.features.onnx_embedding import fetch, remark
from onnx_models import write_model

RAW_PIXEL_SETTINGS = {"channels": "rgb", "mean": 0, "scale": 1}
CPU = "CPUExecutionProvider"


def extract_embedding(face, model_path, **settings):
    """Return the embedding of `face`, computed as the last of a batch of three."""
    network = onnx_embedding.load_network(model_path, providers=[CPU])
    chip = resolve_chip_template("arcface").extract_chip(face, onnx_embedding.face_size(network))
    embeddings = onnx_embedding.extract_batch(
        np.array([chip // 2, chip // 3, chip]), network, **settings
    )
    assert len(embeddings) == 3
    return embeddings[-1]


@pytest.fixture
def face():
    """ArcFace's alignment template, translated by 20 pixels in x and 10 in y."""
    landmarks = np.zeros((468, 3))
    landmarks[list(LEFT_EYE), :2] = 38.2946, 51.6963
    landmarks[list(RIGHT_EYE), :2] = 73.5318, 51.5014
    landmarks[[4, 61, 291], :2] = (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)
    image = np.random.default_rng(0).integers(0, 256, (150, 150, 3), dtype=np.uint8)
    box = Box(0, 0, 150, 150)
    return Face("0", box, box, image, landmarks + np.array([20, 10, 0]))


@pytest.fixture(autouse=True)
def hub_repository(tmp_path, monkeypatch):
    """Mock Hugging Face with a directory tree of owner/repo/file."""
    root = tmp_path / "hub"
    (root / "owner/repo").mkdir(parents=True)
    (root / "owner/repo/README.md").touch()

    def list_files(repo, revision):
        return [path.name for path in (root / repo).iterdir()]

    def download_file(repo, file, revision):
        return str((root / repo / file).resolve(strict=True))

    monkeypatch.setattr(huggingface_hub, "list_repo_files", list_files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download_file)
    return root / "owner/repo"


@pytest.fixture
def fetch_test_model(tmp_path):
    def write_and_fetch(*shape, **options):
        fetch(tmp_path / "fetched", model=write_model(tmp_path / "net.onnx", *shape, **options))
        return tmp_path / "fetched"

    return write_and_fetch


@pytest.mark.parametrize("element_type", [TensorProto.FLOAT, TensorProto.FLOAT16])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((1, 3, 112, 112), (2, 0, 1)),
        ((2, 3, 112, 112), (2, 0, 1)),
        (("n", 112, 112, 3), (0, 1, 2)),
        (("n", 3, "h", "w"), (2, 0, 1)),
    ],
)
def test_network_receives_the_aligned_face_in_its_input_layout(
    face, fetch_test_model, shape, axes, element_type
):
    expected = face.image[10:122, 20:132, ::-1].transpose(axes).ravel()
    actual = extract_embedding(
        face, fetch_test_model(shape, element_type=element_type), **RAW_PIXEL_SETTINGS
    )
    np.testing.assert_allclose(actual, expected, atol=1)


def test_preprocessing_applies_size_channel_order_mean_and_scale(face, fetch_test_model):
    uniform_face = replace(face, image=np.full((150, 150, 3), (10, 20, 30), dtype=np.uint8))
    network_input = extract_embedding(
        uniform_face, fetch_test_model((1, 64, 64, 3)), channels="bgr", mean=[20, 10, 0], scale=5
    )
    assert network_input.tolist() == [-2, 2, 6] * 64 * 64


def test_providers_are_forwarded_and_an_unavailable_one_is_rejected(fetch_test_model):
    path = fetch_test_model()
    gpu_providers = [["CUDAExecutionProvider", {"device_id": 0}], CPU]
    assert onnx_embedding.load_network(path, providers=[[CPU, {}]]).input_side == 112
    with pytest.raises(InputError, match=rf"providers` names CUDAExecutionProvider.*{CPU}"):
        onnx_embedding.load_network(path, providers=gpu_providers)
    assert onnx_embedding.job_resources(providers=gpu_providers)["gpu"] == 1
    assert "gpu" not in onnx_embedding.job_resources(providers=[CPU])


def test_grey_image_is_replicated_to_all_channels(face, fetch_test_model):
    grey_face = replace(face, image=np.full((150, 150), 7, dtype=np.uint8))
    network_input = extract_embedding(grey_face, fetch_test_model(), **RAW_PIXEL_SETTINGS)
    assert network_input.tolist() == [7] * 3 * 112 * 112


@pytest.mark.parametrize(
    "options",
    [
        {"shape": (1, 512)},
        {"shape": (1, 1, 112, 112)},
        {"shape": (1, 3, 112, 96)},
        {"element_type": TensorProto.UINT8},
        {"operator": "Identity"},
        {"operator": "Unheard"},
    ],
)
def test_unsupported_model_is_rejected_by_fetch(fetch_test_model, tmp_path, options):
    with pytest.raises(InputError, match=r"Cannot use .*net\.onnx"):
        fetch_test_model(**options)
    assert not (tmp_path / "fetched").exists()


def test_repository_id_needs_a_file_name_unless_it_has_one_model(hub_repository, tmp_path):
    destination = tmp_path / "out"
    with pytest.raises(InputError, match=r"no \.onnx file"):
        fetch(destination, model="owner/repo")
    write_model(hub_repository / "a.onnx")
    fetch(destination, model="owner/repo")
    assert destination.read_bytes() == (hub_repository / "a.onnx").read_bytes()
    write_model(hub_repository / "b.onnx", (1, 3, 64, 64))
    with pytest.raises(InputError, match=r"owner/repo/a\.onnx, owner/repo/b\.onnx"):
        fetch(destination, model="owner/repo")
    fetch(destination, model="owner/repo/b.onnx")
    assert destination.read_bytes() == (hub_repository / "b.onnx").read_bytes()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (None, "is not set"),
        ("models/typo.onnx", "is not a file. Set"),
        ("./owner/repo/a.onnx", "is not a file. Set"),
        ("owner/absent", "did not give it"),
        ("owner/repo/absent.onnx", "did not give it"),
    ],
)
def test_missing_model_error_states_the_cause(tmp_path, model, message):
    with pytest.raises(InputError, match=message):
        fetch(tmp_path / "out", model=model)


def test_remark_names_the_model_without_its_directory(tmp_path):
    assert remark(model=write_model(tmp_path / "r50.onnx")) == "r50.onnx"
    assert remark(model="owner/repo") == "owner/repo"
