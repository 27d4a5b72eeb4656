"""Load components and bind their functions. A component is a module, such as a matcher."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypedDict

from facereel.errors import InputError
from facereel.hashing import hash_json
from facereel.method.plugin_errors import guard_function

# Imported by name, so that a job's code digest covers it only if its matcher takes `stills`.
STILL_DICTIONARY_MODULE = "facereel.matchers.rank_aggregation.dictionary"


class FunctionSpec(TypedDict):
    """A component's function and its settings, in a JSON form that can be passed to a job."""

    module: str
    function: str
    settings: dict[str, Any]


def is_built_in(module_name: str) -> bool:
    """Return whether `module_name` is one of facereel's modules, and not a plug-in."""
    return module_name.startswith("facereel.") and not module_name.endswith(".py")


def load_module(name: str) -> ModuleType:
    """Import `name`, a dotted module name or a path that ends in `.py`."""
    # A notebook may change its working directory, so a relative path is cached with that.
    return _load_module_once(name, Path.cwd() if name.endswith(".py") else None)


@cache
def _load_module_once(name: str, _directory: Path | None) -> ModuleType:
    if is_built_in(name):
        return importlib.import_module(name)
    # Bytecode is validated by size and mtime in seconds, so it could differ from the hashed source.
    previous_flag = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        return _import_file(name) if name.endswith(".py") else importlib.import_module(name)
    finally:
        sys.dont_write_bytecode = previous_flag


def _import_file(name: str) -> ModuleType:
    name = str(Path(name).expanduser())
    if not Path(name).is_file():
        raise InputError(f"{name} does not exist. Paths start at the working directory.")
    spec = importlib.util.spec_from_file_location(f"facereel_plugin_{hash_json(name)}", name)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # As for a script, the modules in its directory can be imported.
    sys.path.append(str(Path(name).resolve().parent))
    spec.loader.exec_module(module)
    return module


def get_setting_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Return the settings of `function`, which are its keyword-only parameters."""
    parameters = inspect.signature(function, eval_str=True).parameters
    return {
        name: parameter
        for name, parameter in parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }


@cache
def has_parameter(function: Callable[..., Any], parameter_name: str) -> bool:
    """Return whether `function` has a positional-or-keyword parameter named `parameter_name`."""
    parameter = inspect.signature(function).parameters.get(parameter_name)
    return parameter is not None and parameter.kind is parameter.POSITIONAL_OR_KEYWORD


def load_function(spec: FunctionSpec) -> Callable[..., Any]:
    """Return the function that `spec` names. A plug-in's raises PluginError for any exception."""
    function = getattr(load_module(spec["module"]), spec["function"])
    return function if is_built_in(spec["module"]) else guard_function(function)


def bind_function(
    spec: FunctionSpec, injected_arguments: Mapping[str, object] | None = None
) -> partial[Any]:
    """Return the function `spec`, bound to its settings and any `injected_arguments` it takes."""
    function = load_function(spec)
    accepted_arguments = {
        name: value
        for name, value in (injected_arguments or {}).items()
        if has_parameter(function, name)
    }
    return partial(function, **accepted_arguments, **spec["settings"])


def bind_with_network(
    spec: FunctionSpec,
    setup_specs: Mapping[str, FunctionSpec],
    injected_arguments: Mapping[str, object],
) -> partial[Any]:
    """As `bind_function`, but also inject `network`, if `setup_specs` has `load_network`."""
    if "load_network" in setup_specs:
        load_network = bind_function(setup_specs["load_network"], injected_arguments)
        injected_arguments = {**injected_arguments, "network": load_network()}
    return bind_function(spec, injected_arguments)
