"""A component's config entry, resolved to its functions and their validated settings."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, get_args, get_origin

from pydantic import create_model

from facereel.cache.literal_paths import iter_literal_paths
from facereel.config.component_modules import (
    ENTRY_POINTS_BY_KIND,
    PACKAGE_BY_KIND,
    get_hooks,
    get_step_names,
    resolve_module_name,
)
from facereel.config.input_paths import iter_strings
from facereel.config.schema import ComponentConfig, Config, ConfigSection, Settings
from facereel.config.validation import validate_section
from facereel.errors import InputError
from facereel.method.components import (
    STILL_DICTIONARY_MODULE,
    FunctionSpec,
    get_setting_parameters,
    has_parameter,
    is_built_in,
    load_module,
)
from facereel.method.plugin_errors import describe_exception

Function = Callable[..., Any]

# The workflow passes each of these to a function that has a parameter of that name.
INJECTED_PARAMETERS = (
    "fetched",
    "model",
    "network",
    "networks",
    "people",
    "regions",
    "rng",
    "stills",
)


@dataclass(frozen=True, eq=False)
class ComponentFunction:
    """One function of a component, with only the settings that it takes."""

    spec: FunctionSpec
    source_files: tuple[Path, ...]
    injected_parameters: frozenset[str] = frozenset()
    candidate_paths: tuple[str, ...] = ()
    """The strings in its settings that are not `Literal` options, and so may be paths."""
    literal_paths: tuple[str, ...] = ()
    """The data files that a plug-in's source names."""

    @property
    def name(self) -> str:
        return self.spec["function"]

    @property
    def is_built_in(self) -> bool:
        return is_built_in(self.spec["module"])

    @property
    def module(self) -> ModuleType:
        return load_module(self.spec["module"])


def check_component_defaults(config: Config) -> None:
    """Raise for an unknown key or an invalid value in the component sections of `config`."""
    for kind in PACKAGE_BY_KIND:
        for use, defaults in getattr(config, kind).items():
            config_key = f"{kind}.{use}"
            hooks = get_hooks(kind, resolve_module_name(kind, use, config_key))
            _validate_settings(hooks, defaults, config_key, allow_missing=True)


def resolve_component_functions(
    config: Config, kind: str, component_config: ComponentConfig, config_key: str
) -> dict[str, ComponentFunction]:
    """Return the functions of `component_config`, the entry at `config_key`, by name.

    Its settings override the defaults in the section `kind` of `config`.
    """
    module_name = resolve_module_name(kind, component_config.use, f"{config_key}.use")
    hooks = get_hooks(kind, module_name)
    is_plugin = not is_built_in(module_name)

    values = getattr(config, kind, {}).get(component_config.use, {})
    is_built_in_cropper = kind == "trackers" and not is_plugin
    if is_built_in_cropper and "min_face" in get_setting_parameters(hooks["find_faces"]):
        values = {"min_face": config.people.min_face} | values
    settings = _validate_settings(hooks, values | (component_config.model_extra or {}), config_key)
    _run_check_settings(module_name, settings, config_key)
    entry_points = [hook for hook in hooks.values() if hook.__name__ in ENTRY_POINTS_BY_KIND[kind]]
    if "load_network" not in hooks and any(has_parameter(hook, "network") for hook in entry_points):
        raise InputError(
            f"{component_config.use} ({config_key}) has a `network` parameter. "
            "Define `load_network` in the same module."
        )

    module = load_module(module_name)
    # A built-in matcher only lists its steps, so a step's job need not import the other steps.
    # A plug-in may also wrap or configure them.
    standalone_steps = [] if is_plugin else get_step_names(module)
    plugin_files = _list_module_and_parent_files(module) if is_plugin else []
    literal_paths = tuple(dict.fromkeys(iter_literal_paths(module_name))) if is_plugin else ()
    functions = {}
    for name, hook in hooks.items():
        spec = FunctionSpec(
            module=hook.__module__ if name in standalone_steps else module_name,
            function=name,
            settings={key: settings[key] for key in get_setting_parameters(hook)},
        )
        source_files = [inspect.getfile(hook), *plugin_files, *_list_injected_code_files(hook)]
        functions[name] = ComponentFunction(
            spec,
            source_files=tuple(Path(file).resolve() for file in source_files),
            injected_parameters=frozenset(
                parameter for parameter in INJECTED_PARAMETERS if has_parameter(hook, parameter)
            ),
            candidate_paths=_list_candidate_paths(hook, settings),
            literal_paths=literal_paths,
        )
    return functions


def _validate_settings(
    hooks: dict[str, Function], values: Settings, config_key: str, *, allow_missing: bool = False
) -> Settings:
    """Validate `values` against the annotations of the `hooks`' keyword-only parameters."""
    fields: dict[str, Any] = {}
    for hook in hooks.values():
        for name, parameter in get_setting_parameters(hook).items():
            annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
            is_required = parameter.default is parameter.empty and not allow_missing
            fields[name] = annotation, ... if is_required else parameter.default
    model = create_model("Settings", __base__=ConfigSection, **fields)
    section = validate_section(model, values, config_key)
    return section.model_dump(mode="json", exclude_unset=allow_missing)


def _run_check_settings(module_name: str, settings: Settings, config_key: str) -> None:
    """A module may define `check_settings`, to reject an invalid combination of values."""
    check_settings = getattr(load_module(module_name), "check_settings", None)
    if not check_settings:
        return
    parameters = get_setting_parameters(check_settings)
    if not parameters.keys() <= settings.keys():
        return
    try:
        check_settings(**{name: settings[name] for name in parameters})
    except ValueError as error:
        raise InputError(f"Config key {config_key} has conflicting settings: {error}.") from None
    except Exception as error:
        raise InputError(
            f"`check_settings` ({config_key}) raised {describe_exception(error)}"
        ) from error


def _collect_literal_values(annotation: Any) -> set[Any]:
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return set().union(*map(_collect_literal_values, get_args(annotation)))


def _list_candidate_paths(function: Function, settings: Settings) -> tuple[str, ...]:
    return tuple(
        value
        for name, parameter in get_setting_parameters(function).items()
        for _, value in iter_strings(name, settings[name])
        if value not in _collect_literal_values(parameter.annotation)
    )


def _list_module_and_parent_files(module: ModuleType) -> list[str]:
    """Importing a module also runs the `__init__.py` of each package that contains it."""
    names = accumulate(module.__name__.split("."), "{}.{}".format)
    return [file for name in names if (file := getattr(sys.modules[name], "__file__", None))]


def _list_injected_code_files(function: Function) -> list[str]:
    """The injected `stills` has methods, so a function runs its code without importing it."""
    if not has_parameter(function, "stills"):
        return []
    return [inspect.getfile(load_module(STILL_DICTIONARY_MODULE))]
