"""Find an ONNX model by its path or its Hugging Face id."""

import re
from pathlib import Path, PurePosixPath

from facereel.errors import InputError
from facereel.pretrained.onnx_bundle import list_external_data

ONNX_MODEL_CONFIG_KEY = "features.onnx_embedding.model"
ONNX_REVISION_CONFIG_KEY = "features.onnx_embedding.revision"
ONNX_MODEL_FORMATS = "an .onnx file, or a Hugging Face id: owner/repo or owner/repo/file.onnx"
# The repository name must not end in .onnx, so that a mistyped directory/file.onnx is no id.
HUB_ID_PATTERN = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.onnx)(/.+\.onnx)?")


def is_hub_id(model: str) -> bool:
    """Return whether `model` is a Hugging Face id. An existing path takes precedence."""
    return bool(HUB_ID_PATTERN.fullmatch(model)) and not Path(model).expanduser().exists()


def locate_onnx_model(model: str, revision: str | None) -> Path:
    """Return the file of `model`, with its external data beside it.

    A Hugging Face model is downloaded at `revision`, or else at the head of its main branch.
    """
    if is_hub_id(model):
        return _download_model(model, revision)
    if not (path := Path(model).expanduser()).is_file():
        raise InputError(
            f"{model} is not a file. Set `{ONNX_MODEL_CONFIG_KEY}` to {ONNX_MODEL_FORMATS}."
        )
    if revision:
        raise InputError(
            f"{model} is a local file, which has no revision {revision}. Set "
            f"`{ONNX_REVISION_CONFIG_KEY}` to null for this method."
        )
    return path


def _download_model(model: str, revision: str | None) -> Path:
    try:
        from httpx2 import HTTPError
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise InputError(f"{model} needs {error.name}. Install facereel's `onnx` extra.") from error

    owner, repository_name, *path_segments = model.split("/")
    repository_id = f"{owner}/{repository_name}"
    try:
        file_name = "/".join(path_segments) or _find_single_model_file(repository_id, revision)
        path = Path(hf_hub_download(repository_id, file_name, revision=revision))
        for data_name in list_external_data(path):
            data_path = PurePosixPath(file_name).parent / data_name
            hf_hub_download(repository_id, str(data_path), revision=revision)
    except (OSError, ValueError, HTTPError) as error:
        config_keys = f"`{ONNX_MODEL_CONFIG_KEY}`"
        if revision:
            config_keys += f" and `{ONNX_REVISION_CONFIG_KEY}`"
        raise InputError(
            f"{model} is not a file, and Hugging Face did not give it ({error}). "
            f"Check {config_keys}, or download the model and give its path."
        ) from error
    return path


def _find_single_model_file(repository_id: str, revision: str | None) -> str:
    from huggingface_hub import list_repo_files

    all_names = list_repo_files(repository_id, revision=revision)
    model_names = sorted(name for name in all_names if name.endswith(".onnx"))
    if not model_names:
        raise InputError(
            f"{repository_id} holds no .onnx file. Set `{ONNX_MODEL_CONFIG_KEY}` to "
            f"{ONNX_MODEL_FORMATS}."
        )
    if len(model_names) > 1:
        choices = ", ".join(f"{repository_id}/{name}" for name in model_names)
        raise InputError(
            f"{repository_id} holds several models. Set `{ONNX_MODEL_CONFIG_KEY}` to one of: "
            f"{choices}."
        )
    return model_names[0]
