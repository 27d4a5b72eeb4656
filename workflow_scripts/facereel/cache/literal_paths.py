"""Data files that a plug-in's source names in string literals, such as `np.load("mean.npy")`."""

import ast
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from facereel.cache.plugin_sources import find_plugin_sources

DATA_SUFFIXES = (
    *(".npy", ".npz", ".mat", ".h5", ".hdf5", ".csv", ".tsv", ".txt", ".json", ".yaml", ".yml"),
    *(".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".tflite", ".pb", ".keras", ".dat", ".bin"),
    *(".pkl", ".joblib", ".xml", ".caffemodel", ".prototxt", ".toml", ".png", ".jpg"),
)
WRITER_NAME_PREFIXES = ("save", "dump", "write", "imwrite", "to_", "tofile", "touch", "FileHandler")


def _is_write_call(call: ast.Call) -> bool:
    function_name = ast.unparse(call.func).rpartition(".")[2]
    modes = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    return function_name.startswith(WRITER_NAME_PREFIXES) or any(
        isinstance(mode, ast.Constant) and str(mode.value).strip("bt+") in ("w", "a", "x")
        for mode in modes
    )


def _collect_literals(node: ast.AST, variables: dict[str, set[str]]) -> set[str]:
    """Return the file names in `node`, including those of the `variables` that it uses."""
    literals: set[str] = set()
    for child in ast.walk(node):
        match child:
            case ast.Constant(str(text)) if text.lower().endswith(DATA_SUFFIXES):
                literals.add(text)
            case ast.Name(name):
                literals |= variables.get(name, set())
    return literals


@cache
def _parse_input_literals(source: bytes) -> list[str]:
    """Return the file names in `source`, except its outputs, which a job itself changes."""
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:  # such as a compiled extension
        return []
    variables: dict[str, set[str]] = {}
    outputs: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if (
                value and not _is_read_call(value)
            ):
                variables[name] = _collect_literals(value, variables)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _is_write_call(node):
            outputs |= _collect_literals(node, variables)
    return sorted(_collect_literals(tree, {}) - outputs)


def _is_read_call(value: ast.expr) -> bool:
    """Return whether `value` is a call that returns a file's content, and so is not a path."""
    return isinstance(value, ast.Call) and any(
        verb in ast.unparse(value.func).lower() for verb in ("load", "read")
    )


def make_relative_path(path: Path) -> Path:
    """Return `path` relative to the working directory, if inside it, so a project can be moved."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def iter_literal_paths(plugin_name: str) -> Iterator[str]:
    """Yield the existing files that the plug-in `plugin_name` and its imported modules name.

    A file name may be relative to the working directory or to its module.
    """
    for module_path in find_plugin_sources(plugin_name).modules.values():
        directory = make_relative_path(module_path.resolve().parent)
        for literal in _parse_input_literals(module_path.read_bytes()):
            # Unlike Path's, these calls do not raise for a string that is not a valid path.
            candidates = os.path.expanduser(literal), str(directory / literal)  # noqa: PTH111
            yield from filter(os.path.isfile, candidates)
