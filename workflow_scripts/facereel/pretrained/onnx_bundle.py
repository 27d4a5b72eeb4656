"""Bundle an ONNX model and its external data in one file, for the cache and for saved models."""

import mmap
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from facereel.errors import InputError, build_read_error

ZIP_SIGNATURE = b"PK\x03\x04"
# A serialised entry of TensorProto.external_data (field 13) whose key is "location", up to the
# length of its value. Every plan needs these names, and parsing the model would copy all weights.
LOCATION_ENTRY_PATTERN = re.compile(
    rb"\n\x08location\x12(?:(?<=\x6a.{12})|(?<=\x6a[\x80-\xff].{12}))([\x80-\xff]?[\0-\x7f])", re.S
)


def list_external_data(model_path: Path) -> list[str]:
    """Return the paths of the external data files of `model_path`, relative to its directory."""
    names = set()
    try:
        if not model_path.stat().st_size:
            return []
        with (
            model_path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data,
        ):
            for entry in LOCATION_ENTRY_PATTERN.finditer(data):
                # The length is a protobuf varint.
                length = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(entry[1]))
                names.add(PurePosixPath(os.fsdecode(data[entry.end() : entry.end() + length])))
    except OSError as error:
        raise build_read_error(model_path, error) from None
    for name in names:
        if name.is_absolute() or ".." in name.parts:
            raise InputError(
                f"{model_path} refers to the external data {name}, which ONNX does not allow "
                "outside the model's directory. Export the model again."
            )
    return sorted(map(str, names))


def write_bundle(model_path: Path, destination: Path) -> None:
    """Copy `model_path` to `destination`: as it is, or as a zip archive with its external data."""
    if not (names := list_external_data(model_path)):
        shutil.copyfile(model_path, destination)
        return
    with zipfile.ZipFile(destination, "w") as archive:
        for name in (model_path.name, *names):
            if not (path := model_path.parent / name).is_file():
                raise InputError(
                    f"{model_path} stores its weights in {path}, which does not exist. Copy that "
                    "file from where the model was exported."
                )
            # ZipInfo has a fixed date, so that equal models give equal bytes.
            member = archive.open(zipfile.ZipInfo(name), "w", force_zip64=True)
            with member, path.open("rb") as source:
                shutil.copyfileobj(source, member)


@contextmanager
def open_bundle(path: Path) -> Iterator[bytes | Path]:
    """Yield what ONNX Runtime loads, for a `path` that `write_bundle` wrote."""
    with path.open("rb") as file:
        is_archive = file.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE
    if not is_archive:
        # As bytes, since the runtime would infer a format from the file's suffix.
        yield path.read_bytes()
        return
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as directory:
        model_path, *_ = [archive.extract(name, directory) for name in archive.namelist()]
        yield Path(model_path)
