import h5py
import numpy as np
import pytest

from facereel.errors import InputError
from facereel.method.model_files import read_model_file, write_model_file
from facereel.notebook import Recogniser
from facereel.storage.records import write_records

GROUPS = {
    "model": {
        "matrix": np.arange(12.0).reshape(3, 4).T,
        "names": np.array(["Zoë", ""]),
        "scalar": np.array(True),
    }
}
DESCRIPTION = {"face_data": "", "name": "王"}


@pytest.fixture
def model_path(tmp_path):
    write_model_file(tmp_path / "model.h5", DESCRIPTION, GROUPS)
    return tmp_path / "model.h5"


def test_model_file_round_trip(model_path):
    np.testing.assert_equal(read_model_file(model_path), (DESCRIPTION, GROUPS))


def test_bit_flip_or_truncation_is_never_misread(model_path):
    content = model_path.read_bytes()
    rejection_count = 0
    for offset in range(0, len(content), 7):
        flipped = content[:offset] + bytes([content[offset] ^ 4]) + content[offset + 1 :]
        for corrupt_content in (flipped, content[:offset]):
            model_path.write_bytes(corrupt_content)
            try:
                np.testing.assert_equal(read_model_file(model_path), (DESCRIPTION, GROUPS))
            except InputError as error:
                rejection_count += str(model_path) in str(error)
    assert rejection_count > len(content) / 7


@pytest.mark.parametrize(
    ("defect", "expected"),
    [
        ("absent", "No such file"),
        ("text file", "not a facereel model"),
        ("cached file", "not a facereel model"),
        ("newer version", "Upgrade"),
        ("external link", "links"),
        ("unallocated array", "larger"),
        ("no method", "incomplete"),
    ],
)
def test_invalid_model_file_is_rejected_by_name(model_path, defect, expected):
    match defect:
        case "absent":
            model_path.unlink()
        case "text file":
            model_path.write_text("weights")
        case "cached file":
            write_records(model_path, {}, [("a", {"b": np.ones(2)})])
        case "newer version":
            with h5py.File(model_path, "a") as file:
                file.attrs["format_version"] = 2
        case "external link":
            write_model_file(model_path.with_name("other.h5"), DESCRIPTION, GROUPS)
            with h5py.File(model_path, "a") as file:
                file["linked"] = h5py.ExternalLink("other.h5", "/")
        case "unallocated array":
            with h5py.File(model_path, "a") as file:
                file.create_dataset("model/huge", (10**12,), "f8")
    with pytest.raises(InputError, match=rf"model\.h5.*{expected}"):
        Recogniser.load(model_path)
