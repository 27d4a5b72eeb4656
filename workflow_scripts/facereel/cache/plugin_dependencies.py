"""The plug-in dependencies that a saved model records, and their verification when it is loaded."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NoReturn, TypedDict

from facereel.cache.import_resolution import list_sibling_modules
from facereel.cache.literal_paths import make_relative_path
from facereel.cache.plugin_sources import find_plugin_sources, hash_running_source, hash_source
from facereel.cache.referenced_files import ReferencedFileHasher
from facereel.cache.source_parser import parse_source
from facereel.config.component_functions import ComponentFunction
from facereel.errors import InputError
from facereel.storage.digests import hash_file

# A saved model contains the output of `fetch` and is passed its inputs, so it never calls these.
HOOKS_UNUSED_AFTER_SAVING = ("check_files", "fetch", "remark", "source_file", "why_unavailable")


class PluginDependencies(TypedDict):
    """These keys are stored in model files."""

    modules: dict[str, list[str]]
    """By module name, the result of `hash_source`."""
    libraries: dict[str, str]
    """By package name, the digest of the installed build."""
    files: dict[str, dict[str, str]]
    """For each string in a setting, the digests of the files that it refers to."""
    literal_files: dict[str, str]
    """By path, the digests of the data files that string literals in the source refer to."""
    neighbour_modules: dict[str, list[str]]
    """By path, the digests of the modules that a computed import may load."""


def hash_running_modules(plugin_name: str) -> dict[str, list[str]]:
    """Return the digests of `plugin_name` and of its imports, as this process runs them."""
    modules = find_plugin_sources(plugin_name).modules
    return {name: hash_running_source(name, path) for name, path in modules.items()}


def record_dependencies(
    plugin_name: str, functions: Collection[ComponentFunction], file_hasher: ReferencedFileHasher
) -> PluginDependencies:
    """Return the dependencies of the `functions` of `plugin_name`, hashed with `file_hasher`."""
    setting_values = {
        setting_value
        for function in functions
        if function.name not in HOOKS_UNUSED_AFTER_SAVING
        for setting_value in function.candidate_paths
    }
    literal_paths = sorted({path for function in functions for path in function.literal_paths})
    modules, libraries = find_plugin_sources(plugin_name)
    sibling_paths = [
        sibling_path
        for path in modules.values()
        if parse_source(path).has_computed_imports
        for sibling_path in list_sibling_modules(path)
    ]

    def hash_files(path_by_name: dict[str, Path]) -> dict[str, str]:
        digests = file_hasher.digest_cache.hash_files(path_by_name.values())
        return dict(zip(path_by_name, digests, strict=True))

    return PluginDependencies(
        modules=hash_running_modules(plugin_name),
        libraries=libraries,
        files={
            value: hash_files(file_hasher.list_files(value)) for value in sorted(setting_values)
        },
        literal_files=hash_files({path: Path(path) for path in literal_paths}),
        neighbour_modules={
            str(make_relative_path(path)): hash_source(path) for path in sibling_paths
        },
    )


def check_dependencies(
    plugin_name: str, expected: PluginDependencies, model_path: str | Path
) -> None:
    """Raise InputError unless `plugin_name` has the `expected` dependencies of `model_path`.

    A library with another build only causes a warning.
    """
    packages = {name.partition(".")[0] for name in expected["modules"] if not name.endswith(".py")}
    modules, libraries = find_plugin_sources(plugin_name, packages, expected["libraries"])
    for module_name, path in modules.items():
        if set(hash_source(path)).isdisjoint(expected["modules"].get(module_name, ())):
            _raise_mismatch(path, model_path, "its code differs")
    # After the changed files, since a change to an import makes other modules disappear.
    if missing_modules := expected["modules"].keys() - modules.keys():
        is_plugin_missing = plugin_name in missing_modules
        name = plugin_name if is_plugin_missing else f"The module {min(missing_modules)}"
        _raise_mismatch(name, model_path, "it is missing")
    _check_referenced_files(expected["files"], model_path)
    _check_optional_files(expected, model_path)
    for module_name, path in modules.items():
        running_digests = hash_running_source(module_name, path)
        if set(running_digests).isdisjoint(expected["modules"][module_name]):
            raise InputError(
                f"This process has already imported another version of {path} than {model_path} "
                "needs. Restart Python, and load the model again."
            )
    changed_libraries = [
        name for name, build in expected["libraries"].items() if libraries.get(name) != build
    ]
    if changed_libraries:
        warnings.warn(
            f"{plugin_name} imports {', '.join(changed_libraries)}, whose installed build differs "
            f"from the one that {model_path} was saved with. Scores may differ.",
            stacklevel=4,
        )


def _check_referenced_files(expected: dict[str, dict[str, str]], model_path: str | Path) -> None:
    file_hasher = ReferencedFileHasher(Path("results"))
    for setting_value, expected_digests in expected.items():
        path_by_name = file_hasher.list_files(setting_value)
        # A value that referred to no file may be a word that matches a directory here by chance.
        if not expected_digests and "." not in path_by_name:
            continue
        for name in sorted({*expected_digests, *path_by_name}):
            if name not in path_by_name:
                cause = "it is missing" if name == "." else f"{name} is missing"
                _raise_mismatch(setting_value, model_path, cause)
            path = path_by_name[name]
            if expected_digests.get(name) != (hash_file(path) if path.is_file() else ""):
                _raise_mismatch(path, model_path, "it is new, or its content differs")


def _check_optional_files(expected: PluginDependencies, model_path: str | Path) -> None:
    """These may be absent: one may be read only by `fetch`, or never be imported.

    If one is required, the plug-in raises an error itself.
    """
    for path, expected_digest in expected["literal_files"].items():
        if Path(path).is_file() and hash_file(Path(path)) != expected_digest:
            _raise_mismatch(path, model_path, "its content differs")
    for path, expected_digests in expected["neighbour_modules"].items():
        if Path(path).is_file() and set(hash_source(Path(path))).isdisjoint(expected_digests):
            _raise_mismatch(path, model_path, "its code differs")


def _raise_mismatch(name: str | Path, model_path: str | Path, cause: str) -> NoReturn:
    raise InputError(
        f"{name} has changed since {model_path} was saved: {cause}. Restore it, or save the "
        "model again. Relative paths start at the working directory."
    )
