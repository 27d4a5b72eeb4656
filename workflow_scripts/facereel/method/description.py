"""Convert a method's settings to and from the self-contained description in a model file."""

import inspect
import warnings
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from facereel.cache.plugin_dependencies import check_dependencies, record_dependencies
from facereel.cache.referenced_files import ReferencedFileHasher
from facereel.config.component_functions import ComponentFunction, resolve_component_functions
from facereel.config.component_modules import is_built_in_component
from facereel.config.methods import resolve_method
from facereel.config.schema import ComponentConfig, Config
from facereel.errors import InputError
from facereel.hashing import compute_file_sha256
from facereel.method.components import load_module

COMPONENT_KIND_BY_KEY = {
    "faces": "trackers",
    "features": "features",
    "projection": "projections",
    "matcher": "matchers",
}
LOADED_METHOD_NAME = "loaded"


def describe_method(
    config: Config, method_name: str, file_hasher: ReferencedFileHasher
) -> dict[str, Any]:
    """Return the description of `method_name` in `config`. `file_hasher` hashes plug-ins' files.

    Every setting is explicit, so that a later release's defaults have no effect.
    """
    # Raises for an unknown method, or one without a matcher.
    resolve_method(config, method_name)
    entry = config.methods[method_name]
    functions_by_plugin: dict[str, list[ComponentFunction]] = {}

    def describe_component(kind: str, component: ComponentConfig) -> dict[str, Any]:
        functions = resolve_component_functions(config, kind, component, method_name)
        settings: dict[str, Any] = {}
        for function in functions.values():
            settings |= function.spec["settings"]
        if not is_built_in_component(kind, component.use):
            functions_by_plugin.setdefault(component.use, []).extend(functions.values())
        elif "fetch" in functions:
            # The model file contains the network, and must not disclose a local directory.
            settings["model"] = settings["model"] and PurePath(settings["model"]).name
        return {"use": component.use, **settings}

    method = {
        key: describe_component(kind, component)
        for key, kind in COMPONENT_KIND_BY_KEY.items()
        if (component := getattr(entry, key))
    }
    detector = config.people.detector and describe_component("detectors", config.people.detector)
    return {
        "name": method_name,
        "method": method | entry.model_dump(include={"max_frames", "max_stills", "merge_stills"}),
        "people": {"min_face": config.people.min_face, "detector": detector},
        "seed": config.seed,
        # Earlier readers of format version 1 ignore `dependencies`, and check this.
        "own_code": {name: _hash_plugin_file(name) for name in functions_by_plugin},
        "dependencies": {
            name: record_dependencies(name, functions, file_hasher)
            for name, functions in functions_by_plugin.items()
        },
    }


def list_plugins(config: Config, method_name: str) -> list[str]:
    """Return the name of each plug-in that the method `method_name` of `config` runs."""
    return _list_plugin_names(config.methods[method_name].model_dump(), config.people.model_dump())


def _list_plugin_names(method: Mapping[str, Any], tracking: Mapping[str, Any]) -> list[str]:
    component_by_kind = {kind: method.get(key) for key, kind in COMPONENT_KIND_BY_KEY.items()}
    component_by_kind["detectors"] = tracking["detector"]
    plugin_names = (
        component["use"]
        for kind, component in component_by_kind.items()
        if component and not is_built_in_component(kind, component["use"])
    )
    return list(dict.fromkeys(plugin_names))


def build_config_overlay(
    description: Mapping[str, Any], model_path: str | Path, allow_plugins: bool
) -> dict[str, Any]:
    """Return config overrides that define the method in `description` as LOADED_METHOD_NAME.

    Raise InputError if it has plug-ins, unless `allow_plugins` is set and they are unchanged since
    `model_path` was saved.
    """
    method = description["method"]
    tracking = description["people"]
    plugin_names = _list_plugin_names(method, tracking)
    if plugin_names and not allow_plugins:
        raise InputError(
            f"{model_path} needs code that is not part of facereel: {', '.join(plugin_names)}. "
            "If you have that code and trust the model, load it with `own_code=True`."
        )
    for name in plugin_names:
        if "dependencies" in description:
            check_dependencies(name, description["dependencies"][name], model_path)
        elif _hash_plugin_file(name) == description["own_code"][name]:
            warnings.warn(
                f"{model_path} does not record what {name} imports or reads, so changes to those "
                "files are not detected. Save the model again to record them.",
                stacklevel=3,
            )
        else:
            raise InputError(
                f"{name} has changed since {model_path} was saved. Restore it, or save the model "
                "again."
            )
    return {
        "methods": {LOADED_METHOD_NAME: method},
        "people": tracking,
        "seed": description["seed"],
    }


def _hash_plugin_file(plugin_name: str) -> str:
    return compute_file_sha256(Path(inspect.getfile(load_module(plugin_name))))
