"""The precomputed descriptors that YouTube Faces distributes in descriptors_DB."""

from pathlib import Path
from typing import Literal

import numpy as np

from facereel.datasets.mat_files import read_mat_file
from facereel.datasets.model import Video
from facereel.errors import InputError
from facereel.features.pattern_grid import add_augmentation_axis

DESCRIPTOR_LENGTHS = {"LBP": 1770, "CSLBP": 480, "FPLBP": 560}
_ERROR_HINT = (
    "Unpack YouTube Faces' descriptors_DB beside its image directory, "
    "or use a method that extracts features from the images, such as mbgs_lbp."
)


def source_file(video: Video, *, aligned: bool) -> Path:
    """Return the descriptor file of `video`, or of its `aligned` images. It may not exist.

    The video's path is <root>/<image directory>/<subject>/<number>.
    """
    frame_directory = Path(video.path)
    subject_directory = frame_directory.parent
    file_name = f"{'aligned_' if aligned else ''}video_{frame_directory.name}.mat"
    return subject_directory.parent.parent / "descriptors_DB" / subject_directory.name / file_name


def read(path: Path, *, descriptor: Literal["LBP", "CSLBP", "FPLBP"]) -> np.ndarray:
    """Return `descriptor` from the file at `path`, float32 of shape (frame_count, dimension).

    Each cell's histogram is already L2-normalised.
    """
    name = f"VID_DESCS_{descriptor}"
    length = DESCRIPTOR_LENGTHS[descriptor]
    columns = read_mat_file(path, _ERROR_HINT, [name]).get(name)
    if columns is None:
        raise InputError(f"{path} has no variable {name}. {_ERROR_HINT}")
    if columns.dtype.kind not in "fiu" or columns.shape[:-1] != (length,) or columns.size == 0:
        raise InputError(
            f"{name} in {path} is {columns.dtype} {columns.shape}, "
            f"not {length} numbers for each of one or more frames. {_ERROR_HINT}"
        )
    if not (np.isfinite(columns) & (columns >= 0)).all():
        raise InputError(f"{name} in {path} holds NaN, infinite or negative values. {_ERROR_HINT}")
    return np.ascontiguousarray(columns.T, dtype=np.float32)


def expand(rows: np.ndarray, augmented: bool, *, square_root: bool) -> np.ndarray:
    """Return `rows`, or their roots if `square_root` is set. There are no augmentations."""
    return add_augmentation_axis(rows, square_root)
