import errno
import json
import os
import resource
from contextlib import ExitStack, suppress
from unittest.mock import Mock

import h5py
import numpy as np
import pytest

from facereel.errors import InputError
from facereel.method.model_files import read_model_file
from facereel.pretrained.face_networks import verify_face_networks
from facereel.storage.records import RecordStore, write_records

NAMES = ["007", "NA", "=1+1", "-x", "@a", "'quoted", "José, Jr/1", "王/视频 2", 'a"b']


def test_records_round_trip_and_are_plain_hdf5(tmp_path):
    arrays = {"rows": np.eye(2), "empty": np.empty((0, 4)), "text": np.array(NAMES), "scalar": "é"}
    write_records(tmp_path / "1of1.a.h5", {"q": 1}, [(name, arrays) for name in NAMES])
    store = RecordStore([tmp_path / "1of1.a.h5"])
    assert store.ids == sorted(NAMES)
    for name, array in store.get_record("José, Jr/1").items():
        np.testing.assert_array_equal(array, arrays[name])
    with h5py.File(tmp_path / "1of1.a.h5", locking=False) as file:
        assert file.attrs["format_version"] == 3 and file["007/rows"].shape == (2, 2)
    assert json.loads((tmp_path / "settings.json").read_text()) == {"q": 1}


def test_failed_write_leaves_only_the_previous_file(tmp_path):
    def iter_failing_records():
        yield "a", {"x": 2}
        raise RuntimeError

    write_records(tmp_path / "1of1.a.h5", {}, [("a", {"x": 1})])
    with pytest.raises(RuntimeError):
        write_records(tmp_path / "1of1.b.h5", {}, iter_failing_records())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1of1.a.h5", "settings.json"]


def test_new_key_supersedes_only_the_same_shard(tmp_path):
    old_key, new_key = "a" * 12, "b" * 12
    (tmp_path / "1of2.notes.h5").touch()
    for name in (f"1of2.{old_key}.h5", f"2of2.{old_key}.h5", f"1of2.{new_key}.h5"):
        write_records(tmp_path / name, {}, [])
    expected = {f"1of2.{new_key}.h5", f"2of2.{old_key}.h5", "1of2.notes.h5"}
    assert {path.name for path in tmp_path.glob("*.h5")} == expected


@pytest.mark.parametrize(
    "corrupt",
    [lambda content: content[:-99], lambda content: content[:-99] + b"\xaa" + content[-98:]],
    ids=["truncated", "overwritten"],
)
def test_corrupt_file_is_named(tmp_path, corrupt):
    path = tmp_path / "1of1.a.h5"
    write_records(path, {}, [("a", {"x": np.arange(1000)})])
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(InputError, match=r"1of1\.a\.h5 is corrupt"):
        RecordStore([path]).get_record("a")["x"]


def dump_records(path):
    store = RecordStore([path])
    return repr({record_id: dict(store.get_record(record_id)) for record_id in store.ids})


def test_bit_flip_is_never_misread(tmp_path):
    path = tmp_path / "1of1.a.h5"
    arrays = {"rows": np.eye(3), "count": 7, "failure": "no face", "none": np.empty((0, 4))}
    write_records(path, {}, [(f"Ada/{index}", arrays) for index in range(10)])
    content = path.read_bytes()
    expected = dump_records(path)
    nonzero_offsets = np.flatnonzero(np.frombuffer(content, np.uint8))
    rng = np.random.default_rng(0)
    offsets = [*rng.choice(nonzero_offsets, 400), *rng.choice(len(content), 100)]
    rejection_count = 0
    for index, offset in enumerate(offsets):
        flipped = bytearray(content)
        flipped[offset] ^= 1 << rng.integers(8)
        corrupt_path = tmp_path / f"{index}.h5"
        corrupt_path.write_bytes(flipped)
        try:
            assert dump_records(corrupt_path) == expected, offset
        except InputError as error:
            assert f"{corrupt_path} is corrupt" in str(error)
            rejection_count += 1
    assert rejection_count > 300


def test_integer_arrays_are_compressed_and_appendable(tmp_path):
    counts = np.random.default_rng(0).poisson(17, (500, 2478)).astype(np.uint16)
    chunks = [("a", {"counts": chunk}) for chunk in np.split(counts, [3, 100])]
    write_records(path := tmp_path / "1of1.a.h5", {}, chunks)
    np.testing.assert_array_equal(RecordStore([path]).get_record("a")["counts"], counts)
    assert path.stat().st_size < 0.45 * counts.nbytes


@pytest.fixture
def limit_descriptors():
    original_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    yield lambda limit: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, original_limits[1]))
    resource.setrlimit(resource.RLIMIT_NOFILE, original_limits)


def test_stores_with_more_shards_than_descriptors_are_read(tmp_path, limit_descriptors):
    paths = [tmp_path / f"{index}/1of1.a.h5" for index in range(512)]
    for index, path in enumerate(paths):
        write_records(path, {}, [(str(index), {"x": np.array([index])})])
    limit_descriptors(256)
    stores = [RecordStore(paths[:256]), RecordStore(paths[256:])]
    records = [stores[index // 256].get_record(str(index)) for index in range(512)]
    for _ in range(2):
        assert [dict(record)["x"].item() for record in records] == list(range(512))


def test_exhausted_descriptors_are_not_reported_as_corruption(tmp_path, limit_descriptors):
    write_records(path := tmp_path / "1of1.a.h5", {}, [])
    limit_descriptors(256)
    with ExitStack() as stack, pytest.raises(InputError, match="Too many open files") as error:
        with suppress(OSError):
            while True:
                stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        RecordStore([path])
    assert "is corrupt" not in str(error.value)


@pytest.mark.parametrize(
    ("error", "error_number"),
    [
        (OSError(errno.EACCES, "Permission denied"), errno.EACCES),
        (KeyError("Unable to open object (file read failed: errno = 5, error message"), errno.EIO),
        (RuntimeError("Link iteration failed (memory allocation failed)"), errno.ENOMEM),
    ],
)
def test_system_errors_are_not_reported_as_corruption(tmp_path, monkeypatch, error, error_number):
    write_records(path := tmp_path / "1of1.a.h5", {}, [("a", {"x": 1})])
    record = RecordStore([path]).get_record("a")
    for target in ("h5py.File", "h5py.h5d.open", "h5py.h5g.open", "zipfile.ZipFile"):
        monkeypatch.setattr(target, Mock(side_effect=error))
    readers = [
        lambda: RecordStore([path]),
        lambda: record["x"],
        lambda: list(record),
        lambda: read_model_file(path),
        lambda: verify_face_networks(tmp_path / "networks.zip"),
    ]
    for read in readers:
        with pytest.raises(InputError, match=f"^Cannot read .*{os.strerror(error_number)}"):
            read()
