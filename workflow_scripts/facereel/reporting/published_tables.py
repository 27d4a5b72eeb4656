"""Reads the results that are quoted from papers in published.yaml."""

from importlib.resources import files
from typing import Any

import yaml


def read_published_table(table_name: str) -> dict[str, Any]:
    """Return the entry `table_name` of published.yaml. Its rates are in percent."""
    text = files("facereel.reporting").joinpath("published.yaml").read_text(encoding="utf-8")
    return dict(yaml.safe_load(text)[table_name])
