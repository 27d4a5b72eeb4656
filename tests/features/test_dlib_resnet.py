import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facereel.datasets.model import Box
from facereel.faces.chips import resolve_chip_template
from facereel.faces.face import Face
from facereel.features import dlib_resnet
from workspace import ROOT, Workspace

# Eye corners from the right, then the nose. They are rotated, and differ from the mean shape.
LANDMARK_POSITIONS = {263: (165, 112), 362: (144, 107), 33: (88, 90), 133: (110, 98), 2: (117, 141)}


@pytest.fixture
def ramp_face():
    """Blue is a pixel's x and green its y, so a chip shows its source coordinates."""
    y, x = np.mgrid[:256, :256].astype(np.uint8)
    landmarks = np.zeros((468, 3))
    landmarks[list(LANDMARK_POSITIONS), :2] = list(LANDMARK_POSITIONS.values())
    box = Box(0, 0, 256, 256)
    return Face("0", box, box, np.dstack([x, y, np.zeros_like(x)]), landmarks)


def test_chip_is_rgb_with_the_nose_at_its_template_position(ramp_face):
    chip = resolve_chip_template("dlib").extract_chip(ramp_face, 150)
    assert (chip.shape, chip.dtype) == ((150, 150, 3), np.uint8)
    assert chip[88, 74].tolist() == pytest.approx([0, 141, 117], abs=2)


def test_chip_matches_dlib(ramp_face):
    """The file is dlib 20.0.1's `get_face_chip` of `ramp_face`, with size 150 and padding 0.25."""
    expected = np.asarray(Image.open(Path(__file__).with_name("dlib_chip.png")))
    chip = resolve_chip_template("dlib").extract_chip(ramp_face, 150)
    assert np.abs(chip.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("repeat_count", [1, 5])
def test_embeddings_match_dlib_at_any_batch_size(dlib_weights, tmp_path, repeat_count):
    y, x, c = np.ogrid[:150, :150, :3]
    chips = [(x * (3 + n) + y * (5 - 2 * c) + x * y // (17 + 9 * n) + 60 * c) % 256 for n in (0, 1)]
    dlib_resnet.fetch(tmp_path / "model", model=dlib_weights)
    network = dlib_resnet.load_network(tmp_path / "model")
    actual = dlib_resnet.extract_batch(np.uint8(chips * repeat_count), network)
    expected = np.loadtxt(Path(__file__).with_name("dlib_embeddings.txt"))
    tolerance = 1e-5
    assert np.abs(actual - np.tile(expected, (repeat_count, 1))).max() < tolerance
    # The two chips' embeddings differ by far more than the tolerance.
    assert np.ptp(expected, axis=0).mean() / 100 > tolerance


def test_network_components_import_without_optional_packages():
    code = (
        "import sys; sys.modules.update(dlib=None, onnxruntime=None, huggingface_hub=None);"
        "import facereel.features.dlib_resnet, facereel.features.onnx_embedding"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "workflow_scripts", check=True)


@pytest.mark.real_data
def test_accuracy_on_a_subset_of_youtube_faces(real_data, tmp_path):
    config = {
        "datasets": {"ytf": {"root": str(real_data / "ytf-mini")}},
        "verification_methods": ["cots"],
    }
    workspace = Workspace(tmp_path, config=config)
    workspace.run_workflow("results/ytf_verification.csv")
    assert workspace.read_table("ytf_verification.csv").set_index("method").accuracy["cots"] >= 95
