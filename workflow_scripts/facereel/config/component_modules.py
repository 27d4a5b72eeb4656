"""Find and import the module of a component, and list the hooks that it defines."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

from facereel.config.validation import format_suggestion
from facereel.errors import InputError
from facereel.method.components import load_module
from facereel.method.plugin_errors import describe_exception

PACKAGE_BY_KIND = {
    "trackers": "facereel.faces.croppers",
    "features": "facereel.features",
    "projections": "facereel.features.projections",
    "matchers": "facereel.matchers",
}
# A module is a component of a kind if it has one of these functions.
ENTRY_POINTS_BY_KIND = {
    "detectors": ("detect",),
    "trackers": ("find_faces",),
    "features": ("extract", "extract_batch", "read"),
    "projections": ("project",),
    "matchers": ("score", "vectors"),
}
# By kind, since one file may be both a feature extractor and a matcher.
OPTIONAL_HOOKS_BY_KIND = {
    "detectors": ("job_resources", "load_network"),
    "trackers": (),
    "features": (
        *("check_files", "expand", "face_size", "fetch", "job_resources", "load_network"),
        *("remark", "source_file", "value_regions", "why_unavailable"),
    ),
    "projections": ("fit",),
    "matchers": ("fit", "rank"),
}


@cache
def _list_package_modules(kind: str) -> dict[str, str]:
    """Return the dotted name of each module in the package of `kind`, including helper modules."""
    if kind not in PACKAGE_BY_KIND:
        return {}
    package = importlib.import_module(PACKAGE_BY_KIND[kind])
    module_names = {}
    for module in pkgutil.iter_modules(package.__path__):
        # A matcher with several modules is a package, whose `matcher` module exports its hooks.
        suffix = ".matcher" if module.ispkg else ""
        module_names[module.name] = f"{package.__name__}.{module.name}{suffix}"
    return module_names


def _has_entry_point(kind: str, module: ModuleType) -> bool:
    return any(
        inspect.isfunction(getattr(module, name, None)) for name in ENTRY_POINTS_BY_KIND[kind]
    )


def is_built_in_component(kind: str, name: str) -> bool:
    """Return whether `name` is a built-in component of `kind`. Only its own module is imported."""
    if (module_name := _list_package_modules(kind).get(name)) is None:
        return False
    try:
        return _has_entry_point(kind, load_module(module_name))
    except ModuleNotFoundError as error:
        # A missing dependency is reported when the component is used.
        return error.name != module_name


def list_built_in_components(kind: str) -> list[str]:
    """Return the names of the built-in components of `kind`. This imports all of them."""
    return [name for name in _list_package_modules(kind) if is_built_in_component(kind, name)]


def resolve_module_name(kind: str, use: str, config_key: str) -> str:
    """Import the component `use` of `kind`, set at `config_key`, and return its module's name."""
    module_name = _list_package_modules(kind)[use] if is_built_in_component(kind, use) else use
    try:
        module = load_module(module_name)
    except ModuleNotFoundError as error:
        if error.name is None or not module_name.startswith(error.name):
            raise InputError(f"{use} ({config_key}) needs {error.name}. Install it.") from error
        raise InputError(
            f"Config key {config_key} names {use}, which is not built in, a module or a .py file. "
            + format_suggestion(use, list_built_in_components(kind))
        ) from error
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Importing {use} ({config_key}) raised {describe_exception(error)}"
        ) from error
    if not _has_entry_point(kind, module):
        entry_point = ENTRY_POINTS_BY_KIND[kind][0]
        raise InputError(f"Config key {config_key} names {use}, which must define {entry_point}.")
    return module_name


def get_step_names(module: ModuleType) -> list[str]:
    """Return the names of the functions in the `STEPS` of the matcher `module`, in order."""
    return [step.__name__ for step in getattr(module, "STEPS", ())]


def get_hooks(kind: str, module_name: str) -> dict[str, Callable[..., Any]]:
    """Return the steps, entry points and optional hooks of `kind` in `module_name`, by name."""
    module = load_module(module_name)
    names = [*get_step_names(module), *ENTRY_POINTS_BY_KIND[kind], *OPTIONAL_HOOKS_BY_KIND[kind]]
    attributes = {name: getattr(module, name, None) for name in names}
    return {name: value for name, value in attributes.items() if inspect.isfunction(value)}
