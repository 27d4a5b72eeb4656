"""Read the MATLAB files that are distributed with YouTube Faces and its benchmarks."""

import zlib
from pathlib import Path
from typing import Any

from facereel.errors import InputError


def read_mat_file(path: Path, hint: str, variable_names: list[str] | None = None) -> dict[str, Any]:
    """Return the variables of the file at `path`: those in `variable_names`, or all.

    `hint` ends the error message if the file is missing or unreadable.
    """
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    if not path.is_file():
        raise InputError(f"{path} does not exist. {hint}")
    read_errors = (
        MatReadError,
        OSError,
        ValueError,
        TypeError,
        IndexError,
        NotImplementedError,
        zlib.error,
    )
    try:
        return dict(loadmat(str(path), variable_names=variable_names))
    except read_errors as error:
        raise InputError(f"Cannot read {path} as a MATLAB file ({error}). {hint}") from None
