"""The file format of a saved model: a JSON description, and named groups of arrays.

Unlike a cached file, it must load in later releases and may be untrusted. So it has its own format
version, holds only numbers and text, and is fully validated before use.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from facereel.errors import InputError, build_read_error
from facereel.storage.atomic import write_atomically
from facereel.storage.open_files import raise_if_system_error
from facereel.storage.records import (
    HDF5_CORRUPTION_ERRORS,
    HDF5_LIBVER,
    Arrays,
    DeferredErrorFile,
    decode_text_array,
    encode_text_array,
)

MODEL_FORMAT_NAME = "facereel model"
MODEL_FORMAT_VERSION = 1
INVALID_MODEL_HINT = (
    "Copy it again from its source, or build the target results/{dataset}/models/{method}.h5."
)

ArrayGroups = Mapping[str, Arrays]


def _compute_checksum(description_json: str, groups: ArrayGroups) -> str:
    digest = hashlib.sha256(description_json.encode())
    for group_name, arrays in sorted(groups.items()):
        for name, array in sorted(arrays.items()):
            digest.update(repr((group_name, name, array.dtype.str, array.shape)).encode())
            digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _map_arrays(groups: ArrayGroups, transform: Callable[[Any], np.ndarray]) -> ArrayGroups:
    return {
        group_name: {name: transform(array) for name, array in arrays.items()}
        for group_name, arrays in groups.items()
    }


def write_model_file(path: str | Path, description: Mapping[str, Any], groups: ArrayGroups) -> None:
    """Write `description`, which must have the key `face_data`, and `groups` to `path`."""
    description_json = json.dumps(description, sort_keys=True)
    encoded_groups = _map_arrays(groups, lambda array: encode_text_array(np.asarray(array)))
    attributes = {
        "format": MODEL_FORMAT_NAME,
        "description": description_json,
        "sha256": _compute_checksum(description_json, encoded_groups),
        "face_data": description["face_data"],
    }
    with (
        write_atomically(path) as temporary_path,
        DeferredErrorFile(temporary_path) as stream,
        h5py.File(stream, "w", libver=HDF5_LIBVER) as file,
    ):
        # Fixed-length strings are stored in the headers, which have checksums.
        file.attrs.update(
            {name: np.bytes_(value.encode()) for name, value in attributes.items() if value}
        )
        file.attrs["format_version"] = MODEL_FORMAT_VERSION
        for group_name, arrays in encoded_groups.items():
            group = file.create_group(group_name)
            for name, array in arrays.items():
                group.create_dataset(name, data=array)


def read_model_file(path: str | Path) -> tuple[dict[str, Any], ArrayGroups]:
    """Return the description and the arrays at `path`. Raise InputError for an invalid file."""
    try:
        stream = Path(path).open("rb")  # noqa: SIM115 (an error on opening has another message)
    except OSError as error:
        raise build_read_error(path, error) from None
    try:
        with stream, h5py.File(stream, "r") as file:
            if not np.array_equal(file.attrs.get("format", b""), MODEL_FORMAT_NAME.encode()):
                raise InputError(f"{path} is not a facereel model. {INVALID_MODEL_HINT}")
            if (version := int(file.attrs["format_version"])) != MODEL_FORMAT_VERSION:
                raise InputError(
                    f"{path} is a model of format version {version}, and this facereel reads "
                    f"version {MODEL_FORMAT_VERSION}. Upgrade facereel."
                )
            description_json = file.attrs["description"].decode()
            groups = _read_groups(file, Path(path).stat().st_size)
            if _compute_checksum(description_json, groups).encode() != file.attrs["sha256"]:
                raise ValueError("checksum mismatch")
            return json.loads(description_json), _map_arrays(groups, decode_text_array)
    except (*HDF5_CORRUPTION_ERRORS, AttributeError, OverflowError) as error:
        raise_if_system_error(path, error)
        raise InputError(
            f"{path} is corrupt, or is not a facereel model ({error}). {INVALID_MODEL_HINT}"
        ) from None


def _get_members(group: h5py.Group) -> dict[str, Any]:
    if not all(isinstance(group.get(name, getlink=True), h5py.HardLink) for name in group):
        raise ValueError("it contains soft or external links")
    return dict(group)


def _read_groups(file: h5py.File, file_size: int) -> ArrayGroups:
    """An HDF5 file can refer to other files, and declare arrays that it does not contain."""
    groups = {name: _get_members(group) for name, group in _get_members(file).items()}
    datasets = [dataset for members in groups.values() for dataset in members.values()]
    for dataset in datasets:
        is_contiguous = not (dataset.external or dataset.is_virtual or dataset.chunks)
        if not is_contiguous or dataset.dtype.kind not in "biufS":
            raise ValueError("it contains data other than contiguous arrays of numbers or text")
    if sum(dataset.nbytes for dataset in datasets) > file_size:
        raise ValueError("its declared arrays are larger than the file")
    return _map_arrays(groups, lambda dataset: np.asarray(dataset[()], dataset.dtype))
