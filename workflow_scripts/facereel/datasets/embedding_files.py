"""Read a .npy or .npz file of embeddings. Nothing is unpickled."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np

from facereel.datasets.limits import MAX_NPZ_BYTES, check_frame_count
from facereel.errors import InputError, build_read_error

EMBEDDING_SUFFIXES = (".npy", ".npz")
# In a .npz file of several arrays, the one with any of these names holds the embeddings.
EMBEDDING_ARRAY_NAMES = {
    "embeddings",
    "embedding",
    "emb",
    "features",
    "feature",
    "feats",
    "feat",
    "vectors",
}
EMBEDDING_SHAPE_HINT = "Save it with numpy.save, as numbers of shape (frames, values)."


def is_embedding(name: str) -> bool:
    """Return whether the file `name` has the extension of embeddings."""
    return name.lower().endswith(EMBEDDING_SUFFIXES)


@lru_cache(maxsize=1)
def _read_npz(path: Path, _version: tuple[int, int]) -> np.ndarray:
    """Cached by the file's `_version`, since one matrix is read for each of its videos."""
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
            raise InputError(
                f"{path} unpacks to more than the limit of {MAX_NPZ_BYTES // 2**30} GB. Save it as "
                "a .npy file, which is memory-mapped."
            )
    with np.load(path, allow_pickle=False) as arrays:
        names = list(arrays)
        candidates = names
        if len(names) != 1:
            candidates = [name for name in names if name.lower() in EMBEDDING_ARRAY_NAMES]
        if len(candidates) != 1:
            raise InputError(
                f"{path} holds the arrays {names}. Name one of them, and only one, `embeddings`."
            )
        for name in names:
            if any(word in name.lower() for word in ("mask", "valid", "label", "length")):
                raise InputError(
                    f"{path} has an array `{name}`, which would be ignored. Apply it to the "
                    "embeddings before you save them, or list their rows in a manifest."
                )
        return np.asarray(arrays[candidates[0]])


def open_embeddings(path: Path) -> np.ndarray:
    """Return the array (rows, values) of the file at `path`. A .npy file is memory-mapped."""
    try:
        if path.suffix.lower() == ".npz":
            stat = path.stat()
            stored_array = _read_npz(path, (stat.st_ino, stat.st_ctime_ns))
        else:
            # Mapping checks the header against the file's size before anything is allocated.
            stored_array = np.lib.format.open_memmap(str(path), "r")
    except OSError as error:
        raise build_read_error(path, error) from None
    except (ValueError, EOFError, SyntaxError, TokenError, BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not a plain NumPy array ({error}). {EMBEDDING_SHAPE_HINT}"
        ) from None
    # Networks leave axes of length 1, as in (frames, 1, values) and (frames, values, 1, 1).
    array = np.atleast_2d(stored_array.squeeze() if stored_array.ndim > 2 else stored_array)
    is_column = array.shape[1] == 1 and len(array) > 1
    is_numeric = stored_array.dtype.kind in "fiu"
    if not is_numeric or not stored_array.ndim or array.ndim != 2 or is_column:
        raise InputError(
            f"{path} holds {stored_array.dtype} of shape {stored_array.shape}. "
            f"{EMBEDDING_SHAPE_HINT}"
        )
    return array


def read_embedding_rows(path: Path, row_indices: Sequence[int] | None = None) -> np.ndarray:
    """Return the rows `row_indices` of `path`, or all rows, as floats (frames, values)."""
    array = open_embeddings(path)
    check_frame_count(path, len(array if row_indices is None else row_indices))
    dtype = np.float64 if array.dtype.itemsize > 4 else np.float32
    rows = array if row_indices is None else array[list(row_indices)]
    return check_finite(path, np.array(rows, dtype, order="C"))


def check_finite(path: Path, vectors: np.ndarray) -> np.ndarray:
    """Return `vectors`, which were read from `path`, unless they hold NaN or infinity."""
    if not np.isfinite(vectors).all():
        raise InputError(
            f"{path} holds NaN or infinity. Mark a frame with no face by a row of zeros, or "
            "omit it."
        )
    return vectors
