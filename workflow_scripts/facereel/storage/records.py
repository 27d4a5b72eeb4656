"""HDF5 files of records. A record is a set of named arrays, usually those of one video."""

import io
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from facereel.errors import InputError
from facereel.storage.cache_files import build_corruption_error, write_cache_entry
from facereel.storage.open_files import ReopenableFile, raise_if_system_error

RECORD_FORMAT_VERSION = 3
# From this version on, HDF5 checksums all of a file's metadata.
HDF5_LIBVER = ("v110", "v110")
# Arrays up to this size are stored in their checksummed header, which is several times as fast.
MAX_COMPACT_BYTES = 60_000
HDF5_CHUNK_BYTES = 2**18
# h5py reports a failed checksum as any of these, depending on the operation.
HDF5_CORRUPTION_ERRORS = (OSError, RuntimeError, KeyError, ValueError, TypeError)

Arrays = Mapping[str, np.ndarray]
# A file, and the path of a group or dataset in it.
Hdf5Location = tuple[ReopenableFile, bytes]


class DeferredErrorFile(io.FileIO):
    """A file that defers a write error until it is closed. HDF5 would ignore it, or crash."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        remaining = memoryview(data)
        try:
            while remaining and not self.error:
                remaining = remaining[super().write(remaining) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)

    def __exit__(self, *exception_info: Any) -> None:
        self.close()
        if self.error:
            raise self.error


def write_records(
    path: str | Path, provenance: Mapping[str, Any], records: Iterable[tuple[str, Arrays]]
) -> None:
    """Stream `records`, pairs of an id and arrays, to the cached file `path` with its `provenance`.

    Each is an HDF5 group named by its percent-encoded id. A long record may be given in chunks with
    the same id, whose arrays are concatenated along the first axis.
    """
    with (
        write_cache_entry(path, provenance) as temporary_path,
        DeferredErrorFile(temporary_path) as stream,
        h5py.File(stream, "w", libver=HDF5_LIBVER) as file,
    ):
        file.attrs["format_version"] = RECORD_FORMAT_VERSION
        for record_id, arrays in records:
            group_name = quote(record_id, safe="").encode()
            open_group = h5py.h5g.open if file.id.links.exists(group_name) else _create_group
            group = open_group(file.id, group_name)
            for name, values in arrays.items():
                _append_array(group, name, np.asarray(values))
            if stream.error:
                break


def _create_property_list(property_class: Any) -> Any:
    """Timestamps are disabled, so that equal arrays give byte-identical files."""
    properties = h5py.h5p.create(property_class)
    properties.set_obj_track_times(False)
    return properties


_GROUP_PROPERTIES = _create_property_list(h5py.h5p.GROUP_CREATE)
_COMPACT_PROPERTIES = _create_property_list(h5py.h5p.DATASET_CREATE)
_COMPACT_PROPERTIES.set_layout(h5py.h5d.COMPACT)
_create_group = partial(h5py.h5g.create, gcpl=_GROUP_PROPERTIES)
_get_hdf5_type = cache(partial(h5py.h5t.py_create, logical=True))


def encode_text_array(array: np.ndarray) -> np.ndarray:
    """Return `array` in its stored form: strings become UTF-8 bytes, and numbers are unchanged."""
    is_text = array.dtype.kind == "U"
    return np.asarray(np.strings.encode(array, "utf-8", "surrogateescape")) if is_text else array


def decode_text_array(array: np.ndarray) -> np.ndarray:
    """Return the stored `array` with any UTF-8 bytes decoded to strings."""
    is_text = array.dtype.kind == "S"
    return np.asarray(np.strings.decode(array, "utf-8", "surrogateescape")) if is_text else array


def _append_array(group: h5py.h5g.GroupID, name: str, array: np.ndarray) -> None:
    array = encode_text_array(array)
    if group.links.exists(name.encode()):
        dataset = h5py.Group(group)[name]
        if dataset.chunks:
            dataset.resize(len(dataset) + len(array), axis=0)
            dataset[len(dataset) - len(array) :] = array
            return
        array = np.concatenate([dataset[()], array])
        group.unlink(name.encode())
    if array.nbytes > MAX_COMPACT_BYTES and array.ndim:
        h5py.Group(group).create_dataset(name, data=array, **_build_chunk_options(array))
        return
    hdf5_type = _get_hdf5_type(array.dtype)
    dataspace = h5py.h5s.create_simple(array.shape)
    dataset_id = h5py.h5d.create(group, name.encode(), hdf5_type, dataspace, _COMPACT_PROPERTIES)
    dataset_id.write(h5py.h5s.ALL, h5py.h5s.ALL, np.require(array, requirements="C"), hdf5_type)


def _build_chunk_options(array: np.ndarray) -> dict[str, Any]:
    """Return the options of a resizable dataset with equal, checksummed chunks of whole rows."""
    rows_per_chunk = math.ceil(len(array) / math.ceil(array.nbytes / HDF5_CHUNK_BYTES))
    options: dict[str, Any] = {
        "chunks": (rows_per_chunk, *array.shape[1:]),
        "maxshape": (None, *array.shape[1:]),
        "fletcher32": True,
    }
    # The high bytes of counts and landmarks are mostly zero. Other arrays compress too little.
    if array.dtype.kind in "iu" and array.itemsize > 1:
        options |= {"shuffle": True, "compression": "gzip", "compression_opts": 1}
    return options


def concatenate_record_chunks(chunks: Iterable[Arrays]) -> Arrays:
    """Return the record that `write_records` would store for `chunks`, in memory."""
    arrays_by_name: dict[str, list[np.ndarray]] = {}
    for chunk in chunks:
        for name, array in chunk.items():
            arrays_by_name.setdefault(name, []).append(array)
    return {
        name: np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        for name, arrays in arrays_by_name.items()
    }


def read_array_rows(record: Arrays, array_name: str, row_slice: slice) -> np.ndarray:
    """Return `record[array_name][row_slice]`, without reading the other rows from disk."""
    if isinstance(record, Record):
        return record.read_rows(array_name, row_slice)
    return record[array_name][row_slice]


def _convert_read_error(file: ReopenableFile, error: Exception) -> InputError:
    raise_if_system_error(file.path, error)
    return build_corruption_error(file.path, error)


class RecordStore:
    """A read-only view of several files. Records with the same id in different files are merged."""

    def __init__(
        self, paths: Iterable[str | Path], format_version: int = RECORD_FORMAT_VERSION
    ) -> None:
        """Index the files at `paths`. Any that is not of `format_version` is reported corrupt."""
        self._group_locations: dict[str, list[Hdf5Location]] = {}
        for file in map(ReopenableFile, paths):
            try:
                if h5py.File(file.get_id()).attrs.get("format_version") != format_version:
                    raise OSError(f"its format version is not {format_version}")
                group_names: list[bytes] = []
                file.get_id().links.iterate(group_names.append)
                for name in group_names:
                    # `unquote` is slow if there is any escape, and most ids have only this one.
                    record_id = unquote(name.decode().replace("%2F", "/"))
                    self._group_locations.setdefault(record_id, []).append((file, name))
            except HDF5_CORRUPTION_ERRORS as error:
                raise _convert_read_error(file, error) from error
        self.ids = sorted(self._group_locations)

    def __contains__(self, record_id: str) -> bool:
        return record_id in self._group_locations

    def get_record(self, *record_ids: str) -> Record:
        """Return the merged arrays of `record_ids`. If two have the same name, the later wins."""
        locations = [
            location
            for record_id in record_ids
            for location in self._group_locations.get(record_id, ())
        ]
        if not locations:
            raise KeyError(record_ids[0])
        return Record(locations)


class Record(Arrays):
    """The arrays of one record, which are read from disk on every access.

    It uses h5py's low-level API, which is several times as fast for small arrays.
    """

    def __init__(self, group_locations: list[Hdf5Location]) -> None:
        self._group_locations = group_locations

    def _locate_array(self, name: object) -> Hdf5Location | None:
        for file, group_path in reversed(self._group_locations):
            array_path = group_path + f"/{name}".encode()
            try:
                if file.get_id().links.exists(array_path):
                    return file, array_path
            except HDF5_CORRUPTION_ERRORS as error:
                raise _convert_read_error(file, error) from error
        return None

    def __contains__(self, name: object) -> bool:
        return self._locate_array(name) is not None

    def __getitem__(self, name: str) -> np.ndarray:
        return self.read_rows(name, None)

    def read_rows(self, array_name: str, row_slice: slice | None) -> np.ndarray:
        """Return the rows `row_slice` of the array `array_name`, or all of it for None."""
        if (location := self._locate_array(array_name)) is None:
            raise KeyError(array_name)
        file, array_path = location
        try:
            dataset_id = h5py.h5d.open(file.get_id(), array_path)
            if row_slice:
                array = h5py.Dataset(dataset_id)[row_slice]
            else:
                hdf5_type = dataset_id.get_type()
                array = np.empty(dataset_id.shape, hdf5_type.dtype)
                dataset_id.read(h5py.h5s.ALL, h5py.h5s.ALL, array, hdf5_type)
        except HDF5_CORRUPTION_ERRORS as error:
            raise _convert_read_error(file, error) from error
        return decode_text_array(array)

    def __iter__(self) -> Iterator[str]:
        array_names: dict[str, None] = {}
        for file, group_path in self._group_locations:
            try:
                array_names |= dict.fromkeys(h5py.Group(h5py.h5g.open(file.get_id(), group_path)))
            except HDF5_CORRUPTION_ERRORS as error:
                raise _convert_read_error(file, error) from error
        return iter(array_names)

    def __len__(self) -> int:
        return len([*iter(self)])
