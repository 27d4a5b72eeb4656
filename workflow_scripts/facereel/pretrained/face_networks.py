"""Fetch Google's BlazeFace and Face Mesh (Apache-2.0) from the official MediaPipe wheel."""

import subprocess
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from facereel.errors import InputError
from facereel.pretrained.checksums import verify_model_checksum
from facereel.storage.atomic import write_atomically
from facereel.storage.cache_files import build_corruption_error
from facereel.storage.open_files import raise_if_system_error


class MediaPipeModel(NamedTuple):
    archive_member: str
    """Its path in the wheel."""
    sha256: str

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.archive_member).name


FACE_MESH_MODEL = MediaPipeModel(
    "mediapipe/modules/face_landmark/face_landmark.tflite",
    "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
)
BLAZEFACE_MODEL = MediaPipeModel(
    "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite",
    "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
)
# Later wheels contain no models.
MEDIAPIPE_REQUIREMENT = "mediapipe==0.10.21"
# The wheel is never installed, so these tags name one that exists, whatever the local platform.
WHEEL_TAGS = ("--platform=manylinux_2_28_x86_64", "--python-version=3.11")
MEDIAPIPE_DOWNLOAD_HINT = (
    f"Download any wheel of {MEDIAPIPE_REQUIREMENT} on a machine with a network, and set "
    f"`models.face_mesh` to its path, or to that of its {FACE_MESH_MODEL.file_name} with its "
    f"{BLAZEFACE_MODEL.file_name} beside it."
)


def fetch_face_networks(destination: Path, source: Path | None) -> None:
    """Write a zip archive of both models to `destination`.

    `source` is the wheel, such an archive, or Face Mesh's .tflite file, with BlazeFace's optionally
    beside it. Any model that it does not provide is downloaded with pip.
    """
    local_paths = {FACE_MESH_MODEL: source, BLAZEFACE_MODEL: source}
    if source and not _is_archive(source):
        sibling_path = source.with_name(BLAZEFACE_MODEL.file_name)
        local_paths[BLAZEFACE_MODEL] = sibling_path if sibling_path.exists() else None
    with tempfile.TemporaryDirectory() as directory:
        download_wheel_once = cache(lambda: _download_wheel(Path(directory)))
        content_by_model = {
            model: _read_verified_model(path or download_wheel_once(), model, display_path=path)
            for model, path in local_paths.items()
        }
    with (
        write_atomically(destination) as temporary_path,
        zipfile.ZipFile(temporary_path, "w") as archive,
    ):
        for model, content in content_by_model.items():
            archive.writestr(zipfile.ZipInfo(model.archive_member), content)


@cache
def read_mediapipe_model(archive_path: Path, model: MediaPipeModel) -> bytes:
    """Return the content of `model` in the cached `archive_path`, or raise if that is corrupt."""
    try:
        return _read_verified_model(archive_path, model, display_path=archive_path)
    except InputError as error:
        raise_if_system_error(archive_path, error)
        reason = f"it does not contain {model.file_name}"
        raise build_corruption_error(archive_path, reason) from error


def verify_face_networks(archive_path: Path) -> Path:
    """Return `archive_path`, after verifying the checksums of both models in it."""
    for model in (BLAZEFACE_MODEL, FACE_MESH_MODEL):
        read_mediapipe_model(archive_path, model)
    return archive_path


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".whl", ".zip")


def _download_wheel(directory: Path) -> Path:
    options = ["--no-deps", "--only-binary=:all:", "--disable-pip-version-check", *WHEEL_TAGS]
    arguments = [*options, f"--dest={directory}", MEDIAPIPE_REQUIREMENT]
    command = [sys.executable, "-m", "pip", "download", *arguments]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        reason = process.stderr.strip().rpartition("\n")[2]
        raise InputError(
            f"pip could not download the face detection and landmark models ({reason}). "
            f"{MEDIAPIPE_DOWNLOAD_HINT}"
        )
    return next(directory.glob("*.whl"))


def _read_verified_model(path: Path, model: MediaPipeModel, display_path: Path | None) -> bytes:
    """A checksum error names `display_path`, or the pip requirement if that is None."""
    try:
        if _is_archive(path):
            with zipfile.ZipFile(path) as archive:
                content = archive.read(model.archive_member)
        else:
            content = path.read_bytes()
    except (OSError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {model.file_name} from {path} ({error}). {MEDIAPIPE_DOWNLOAD_HINT}"
        ) from error
    error_message = f"{display_path or MEDIAPIPE_REQUIREMENT} does not contain {model.file_name}"
    return verify_model_checksum(content, model.sha256, error_message, MEDIAPIPE_DOWNLOAD_HINT)
