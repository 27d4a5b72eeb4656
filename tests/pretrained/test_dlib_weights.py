import bz2
import hashlib

import pytest

from facereel.errors import InputError
from facereel.pretrained import dlib_weights as weights_module
from facereel.pretrained.dlib_weights import DLIB_WEIGHTS_FILE_NAME, load_dlib_weights

WEIGHTS = b"fake weights"
COMPRESSED_WEIGHTS = bz2.compress(WEIGHTS)


@pytest.fixture(autouse=True)
def download_path(tmp_path, monkeypatch):
    """The local file that replaces the download URL. It does not exist yet."""
    path = tmp_path / "download.bz2"
    monkeypatch.setattr(weights_module, "DLIB_WEIGHTS_URL", path.as_uri())
    monkeypatch.setattr(weights_module, "DLIB_WEIGHTS_SHA256", hashlib.sha256(WEIGHTS).hexdigest())
    return path


def test_download_is_decompressed(download_path):
    download_path.write_bytes(COMPRESSED_WEIGHTS)
    assert load_dlib_weights(None) == WEIGHTS


@pytest.mark.parametrize("is_directory", [False, True])
@pytest.mark.parametrize(
    ("file_name", "content"),
    [(DLIB_WEIGHTS_FILE_NAME, WEIGHTS), (f"{DLIB_WEIGHTS_FILE_NAME}.bz2", COMPRESSED_WEIGHTS)],
)
def test_local_source_needs_no_download(tmp_path, file_name, content, is_directory):
    (tmp_path / file_name).write_bytes(content)
    assert load_dlib_weights(tmp_path if is_directory else tmp_path / file_name) == WEIGHTS


@pytest.mark.parametrize(
    "content", [None, b"<html>", COMPRESSED_WEIGHTS[:-9], bz2.compress(b"other")]
)
def test_invalid_download_error_names_config_key(download_path, content):
    if content:
        download_path.write_bytes(content)
    with pytest.raises(InputError, match=r"features\.dlib_resnet\.model"):
        load_dlib_weights(None)


def test_empty_directory_error_names_missing_file(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path}/{DLIB_WEIGHTS_FILE_NAME}"):
        load_dlib_weights(tmp_path)
