"""Every path that a config names as an input."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facereel.config.schema import ComponentConfig, Config

DATASET_PATH_KEYS = ("root", "probes", "pairs", "manifest", "boxes", "rep_ytf", "scores")
PROTOCOL_PATH_KEYS = ("file", "trials", "scores")
COMPONENT_SECTIONS = ("trackers", "features", "projections", "matchers")


def iter_strings(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield each non-empty string nested in `value`, with its dotted config key."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from iter_strings(f"{key}.{name}", item)
    elif isinstance(value, list):
        for item in value:
            yield from iter_strings(key, item)
    elif isinstance(value, str) and value:
        yield key, value


def _iter_data_paths(config: Config) -> Iterator[tuple[str, str]]:
    yield from iter_strings("stills.root", config.stills.root)
    yield from iter_strings("models", config.models.model_dump())
    for name, dataset in config.datasets.items():
        yield from iter_strings(
            f"datasets.{name}", dataset.model_dump(include={*DATASET_PATH_KEYS})
        )
        for protocol_name, protocol in dataset.protocols.items():
            paths = protocol.model_dump(include={*PROTOCOL_PATH_KEYS})
            yield from iter_strings(f"datasets.{name}.protocols.{protocol_name}", paths)


def _iter_component_settings(config: Config) -> Iterator[tuple[str, str]]:
    for section in COMPONENT_SECTIONS:
        yield from iter_strings(section, getattr(config, section))
    components = {"people.detector": config.people.detector}
    for name, method in config.methods.items():
        components |= {f"methods.{name}.{key}": value for key, value in method}
    for key, component in components.items():
        if isinstance(component, ComponentConfig):
            yield from iter_strings(key, component.model_dump())


def iter_input_paths(config: Config, results_directory: Path) -> Iterator[tuple[str, Path]]:
    """Yield the key and path of each dataset file, plug-in and setting in `config` that names one.

    A setting is a path only if it exists and does not contain `results_directory` or the working
    directory, since strings such as "." and "/" are more often separators.
    """
    for key, value in _iter_data_paths(config):
        yield key, Path(value).expanduser()
    run_directories = results_directory.resolve(), Path.cwd()
    for key, value in _iter_component_settings(config):
        # Unlike pathlib, os.path does not raise for a string that cannot be a path.
        if os.path.exists(expanded_value := os.path.expanduser(value)):  # noqa: PTH110, PTH111
            path = Path(expanded_value)
            if not any(directory.is_relative_to(path.resolve()) for directory in run_directories):
                yield key, path
