"""The bundled workflow and its default config, for use outside Snakemake."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

PROJECT_CONFIG_PATH = Path("facereel.yaml")


def get_workflow_directory() -> Path:
    """Return the Snakefile's directory: inside the package in a wheel, or the root of a clone."""
    package_directory = Path(__file__).resolve().parents[1]
    bundled_directory = package_directory / "bundled"
    return bundled_directory if bundled_directory.is_dir() else package_directory.parents[1]


def merge_config(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with `overrides`. As with --configfile, only mappings are merged."""
    # Snakemake's `update_config` does this too, but notebooks would pay for importing Snakemake.
    merged = dict(base)
    for key, value in overrides.items():
        are_mappings = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge_config(base[key], value) if are_mappings else value
    return merged


def load_default_config(**overrides: Any) -> dict[str, Any]:
    """Return the bundled config.yaml merged with `overrides`, without validating it."""
    text = (get_workflow_directory() / "config.yaml").read_text(encoding="utf-8")
    return merge_config(yaml.safe_load(text), overrides)
