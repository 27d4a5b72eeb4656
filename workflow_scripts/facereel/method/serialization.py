"""Save a fitted method with everything that it needs on another machine."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from facereel.method.fitted import FittedMethod
from facereel.method.model_files import write_model_file
from facereel.storage.records import Arrays

FITTED_ARRAY_GROUPS = "projection", "model", "dictionary"
NETWORK_FILES_GROUP = "files"


def describe_face_data(arrays_by_group: Mapping[str, object]) -> str:
    """Return a notice of the face data in `arrays_by_group`, or an empty string if it has none."""
    content_by_group = {
        "dictionary": "the features of each still, with its person's name",
        "model": "what its matcher learned from the training faces, which may be their features",
        "projection": "a projection that was learned from the training faces",
    }
    contents = [content for name, content in content_by_group.items() if arrays_by_group.get(name)]
    if not contents:
        return ""
    return (
        f"This model holds face data: {'; '.join(contents)}. "
        "Share it only if you may share that data."
    )


def get_fitted_arrays(fitted_method: FittedMethod) -> dict[str, Arrays]:
    """Return the non-empty FITTED_ARRAY_GROUPS of `fitted_method`, by name."""
    groups = {name: getattr(fitted_method, name) for name in FITTED_ARRAY_GROUPS}
    return {name: arrays for name, arrays in groups.items() if arrays}


def save_model(
    path: str | Path,
    description: Mapping[str, Any],
    fitted_method: FittedMethod,
    network_paths: Mapping[str, Path],
) -> None:
    """Write `description` and the arrays of `fitted_method` to the model file `path`.

    The files `network_paths` are embedded, each under the name of its injected parameter.
    """
    groups = get_fitted_arrays(fitted_method)
    metadata = {"facereel": version("facereel"), "face_data": describe_face_data(groups)}
    groups[NETWORK_FILES_GROUP] = {
        name: np.fromfile(network_path, np.uint8) for name, network_path in network_paths.items()
    }
    write_model_file(path, {**description, **metadata}, groups)
