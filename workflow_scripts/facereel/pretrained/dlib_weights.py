"""Fetch the weights of dlib's face recognition ResNet (public domain) from its author."""

import bz2
from functools import cache
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

from facereel.errors import InputError, SkipReason
from facereel.pretrained.checksums import verify_model_checksum

DLIB_WEIGHTS_FILE_NAME = "dlib_face_recognition_resnet_model_v1.dat"
DLIB_WEIGHTS_URL = (
    f"https://github.com/davisking/dlib-models/raw/master/{DLIB_WEIGHTS_FILE_NAME}.bz2"
)
# Of the decompressed file.
DLIB_WEIGHTS_SHA256 = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
DLIB_DOWNLOAD_HINT = (
    f"Download {DLIB_WEIGHTS_URL} and set `features.dlib_resnet.model` to its path."
)
DOWNLOAD_TIMEOUT_SECONDS = 60
HEAD_REQUEST_TIMEOUT_SECONDS = 10
DOWNLOAD_ERRORS = OSError, ValueError, HTTPException


def load_dlib_weights(source_path: Path | None) -> bytes:
    """Return the verified weights from `source_path`, or if it is None from `DLIB_WEIGHTS_URL`.

    `source_path` is the .dat file, its .bz2 archive, or a directory that contains either.
    """
    source = source_path or DLIB_WEIGHTS_URL
    try:
        weights = _read_weights(source_path) if source_path else _download_weights()
    except (*DOWNLOAD_ERRORS, EOFError) as error:
        raise InputError(
            f"Cannot read dlib's weights from {source} ({error}). {DLIB_DOWNLOAD_HINT}"
        ) from error
    error_message = f"{source} does not contain dlib's ResNet"
    return verify_model_checksum(weights, DLIB_WEIGHTS_SHA256, error_message, DLIB_DOWNLOAD_HINT)


@cache
def get_download_skip_reason() -> SkipReason | None:
    """Return a reason to skip the method if a HEAD request for `DLIB_WEIGHTS_URL` fails."""
    try:
        request = Request(DLIB_WEIGHTS_URL, method="HEAD")
        urlopen(request, timeout=HEAD_REQUEST_TIMEOUT_SECONDS).close()
    except DOWNLOAD_ERRORS:
        return SkipReason("dlib's weights cannot be downloaded from here.", DLIB_DOWNLOAD_HINT)
    return None


def _download_weights() -> bytes:
    with urlopen(DLIB_WEIGHTS_URL, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response:
        return bz2.decompress(response.read())


def _read_weights(path: Path) -> bytes:
    if path.is_dir():
        compressed_path = path / f"{DLIB_WEIGHTS_FILE_NAME}.bz2"
        path = compressed_path if compressed_path.exists() else path / DLIB_WEIGHTS_FILE_NAME
    return bz2.decompress(path.read_bytes()) if path.suffix == ".bz2" else path.read_bytes()
