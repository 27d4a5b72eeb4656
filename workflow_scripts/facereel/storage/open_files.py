"""HDF5 files that are open for reading, within the process's limit of file descriptors."""

import errno
import os
import re
import resource
from pathlib import Path
from weakref import WeakKeyDictionary

import h5py

from facereel.errors import InputError

# Corrupt content causes these too, through an invalid offset.
CONTENT_ERRNOS = (errno.EINVAL, errno.EOVERFLOW, errno.EFBIG, errno.EISDIR)
HEADER_CACHE_BYTES = 2**19

# In the order in which they were opened.
_open_files: WeakKeyDictionary[ReopenableFile, None] = WeakKeyDictionary()


class ReopenableFile:
    """An HDF5 file that is closed near the descriptor limit, and reopened by the next read."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        self._absolute_path = Path(path).absolute()
        self._id: h5py.h5f.FileID | None = None

    def get_id(self) -> h5py.h5f.FileID:
        """Return the low-level handle. Keeping a reference to it keeps the file open."""
        if self._id is None:
            limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
            # Half of the descriptors are left for libraries and plug-ins.
            while 0 < limit <= 2 * len(_open_files):
                oldest_file = next(iter(_open_files))
                del _open_files[oldest_file]
                oldest_file._id = None
            self._id = h5py.File(self._absolute_path, "r", locking=False, rdcc_nbytes=0).id
            _open_files[self] = None
            # The metadata cache would grow to 80 MB per file, though each header is read once.
            cache_config = self._id.get_mdc_config()
            cache_config.set_initial_size = True
            cache_config.initial_size = HEADER_CACHE_BYTES
            cache_config.min_size = cache_config.max_size = HEADER_CACHE_BYTES
            self._id.set_mdc_config(cache_config)
        return self._id


def raise_if_system_error(path: str | Path, error: BaseException) -> None:
    """Raise InputError if the system, and not the content of `path`, caused `error`."""
    # Libraries such as zipfile raise their own exception while they handle the system's.
    if error.__context__:
        raise_if_system_error(path, error.__context__)
    error_number = getattr(error, "errno", None)
    # Unless h5py raises OSError, only HDF5's message holds the cause.
    if match := re.search(r"errno = (\d+)", str(error)):
        error_number = int(match[1])
    elif re.search("memory allocation failed|(unable to|can't) allocate", str(error)):
        error_number = errno.ENOMEM
    if error_number and error_number not in CONTENT_ERRNOS:
        raise InputError(
            f"Cannot read {path}: {os.strerror(error_number)}. This is a system error, not a "
            "corrupt file. Resolve it, and run the same command again."
        ) from error
