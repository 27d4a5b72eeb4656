import zipfile

import pytest

from facereel.errors import InputError
from facereel.pretrained.face_networks import (
    BLAZEFACE_MODEL,
    FACE_MESH_MODEL,
    fetch_face_networks,
    read_mediapipe_model,
)

MODELS = FACE_MESH_MODEL, BLAZEFACE_MODEL


def write_wheel(directory, content_by_member):
    path = directory / "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, content in content_by_member.items():
            wheel.writestr(member, content)
        dist_info = "mediapipe-0.10.21.dist-info"
        metadata = "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n"
        wheel.writestr(f"{dist_info}/METADATA", metadata)
        wheel.writestr(f"{dist_info}/WHEEL", "Wheel-Version: 1.0\n")
    return path


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    """An empty directory that is pip's only package source."""
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("source_type", ["wheel", "both files", "mesh file", "none"])
def test_models_missing_from_source_are_downloaded(networks, package_directory, source_type):
    contents = {model: read_mediapipe_model(networks, model) for model in MODELS}
    source = package_directory / FACE_MESH_MODEL.file_name
    source.write_bytes(contents[FACE_MESH_MODEL])
    if source_type == "both files":
        (package_directory / BLAZEFACE_MODEL.file_name).write_bytes(contents[BLAZEFACE_MODEL])
    else:
        members = {model.archive_member: content for model, content in contents.items()}
        wheel_path = write_wheel(package_directory, members)
        source = {"wheel": wheel_path, "mesh file": source, "none": None}[source_type]

    fetch_face_networks(package_directory / "fetched.zip", source)

    assert (package_directory / "fetched.zip").read_bytes() == networks.read_bytes()


@pytest.mark.parametrize("byte_offset", [10, 100_000, -30])
def test_corrupt_cached_archive_is_named_in_error(networks, tmp_path, byte_offset):
    content = networks.read_bytes()
    (tmp_path / "cached.zip").write_bytes(content[:byte_offset] + b"junk" + content[byte_offset:])
    with pytest.raises(InputError, match=r"cached\.zip is corrupt"):
        for model in MODELS:
            read_mediapipe_model(tmp_path / "cached.zip", model)


def test_download_uses_pip_settings_and_verifies_checksum(package_directory):
    write_wheel(package_directory, {FACE_MESH_MODEL.archive_member: b"another model"})
    with pytest.raises(InputError, match="SHA-256"):
        fetch_face_networks(package_directory / "model.tflite", None)


def test_failed_download_error_explains_manual_download(package_directory):
    with pytest.raises(InputError, match=r"pip could not.*models\.face_mesh"):
        fetch_face_networks(package_directory / "model.tflite", None)


@pytest.mark.parametrize("name", ["absent.tflite", "wrong.tflite", "corrupt.whl", "no models"])
def test_invalid_source_is_named_and_nothing_is_written(tmp_path, name):
    source = write_wheel(tmp_path, {"other": b""}) if name == "no models" else tmp_path / name
    if name in ("wrong.tflite", "corrupt.whl"):
        source.write_bytes(b"junk")
    with pytest.raises(InputError, match=r"models\.face_mesh") as error:
        fetch_face_networks(tmp_path / "model.tflite", source)
    assert str(source) in str(error.value)
    assert not (tmp_path / "model.tflite").exists()
