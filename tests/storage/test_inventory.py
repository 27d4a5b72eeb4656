import h5py
import numpy as np

from facereel.cache.inventory import hash_names, read_inventory


def test_inventory_is_reconstructed_from_a_version_2_cache(tmp_path):
    path = tmp_path / f"survey/{'a' * 12}/1of1.{'b' * 12}.h5"
    path.parent.mkdir(parents=True)
    with h5py.File(path, "w") as file:
        file.attrs["format_version"] = 2
        file["survey/videos"] = np.array([b"Ada/0", b"Ada/1", b"Bo/0"])
    inventory = read_inventory(tmp_path)
    assert inventory.videos == hash_names(["Ada/0", "Ada/1", "Bo/0"])
    assert inventory.subjects == hash_names(["Ada", "Bo"])


def test_empty_cache_has_no_inventory(tmp_path):
    assert read_inventory(tmp_path) is None
