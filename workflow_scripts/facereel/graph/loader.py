"""A stage graph outside Snakemake, from the config files that a run would be given."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from facereel.config.defaults import (
    PROJECT_CONFIG_PATH,
    load_default_config,
    merge_config,
)
from facereel.errors import InputError
from facereel.graph.stage_graph import StageGraph

ConfigPaths = str | Path | Sequence[str | Path]


def load_stage_graph(config_paths: ConfigPaths, **overrides: Any) -> StageGraph:
    """Return the graph of the files `config_paths`, or of facereel.yaml, with `overrides`."""
    if isinstance(config_paths, str | Path):
        config_paths = [config_paths]
    config = load_default_config()
    for path in config_paths or filter(Path.exists, [PROJECT_CONFIG_PATH]):
        try:
            config = merge_config(config, dict(yaml.safe_load(Path(path).read_bytes())))
        except (OSError, TypeError, ValueError, yaml.YAMLError) as error:
            raise InputError(
                f"Cannot read {path} ({error}). Correct it, or --configfile."
            ) from None
    config = merge_config(config, overrides)
    return StageGraph(config, Path(config.get("pathvars", {}).get("results", "results")))
