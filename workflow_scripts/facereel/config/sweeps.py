"""A sweep expands into ordinary methods, named `<sweep>.1`, `<sweep>.2` and so on."""

import json
from itertools import product
from typing import Any, NamedTuple

from facereel.config.schema import Config, MethodConfig, Settings, check_method_keys
from facereel.config.validation import format_suggestion, validate_section
from facereel.errors import InputError


class SweepVariant(NamedTuple):
    overrides: Settings
    labels: dict[str, str]
    """The values that distinguish it from the other variants, by column name."""


def _format_label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def build_sweep_variants(config: Config, sweep_name: str) -> dict[str, SweepVariant]:
    """Return the product of the `cases` and `vary` of `sweep_name` in `config`, by method name."""
    if sweep_name not in config.sweeps:
        raise InputError(
            f"There is no sweep {sweep_name}. {format_suggestion(sweep_name, list(config.sweeps))}"
        )
    sweep = config.sweeps[sweep_name]
    if not sweep.vary and not sweep.cases:
        raise InputError(
            f"Config key sweeps.{sweep_name} changes nothing. Give it `vary` or `cases`."
        )
    varying_keys = [key for key, values in sweep.vary.items() if len(values) > 1]
    variants = []
    for case_name, case_overrides in (sweep.cases or {"": {}}).items():
        # A key with one value is a label only if there would be no other.
        label_keys = varying_keys if varying_keys or case_name else list(sweep.vary)
        case_label = {"case": case_name} if case_name else {}
        for values in product(*sweep.vary.values()):
            overrides = dict(zip(sweep.vary, values, strict=True))
            labels = {key: _format_label(overrides[key]) for key in label_keys}
            variants.append(SweepVariant(case_overrides | overrides, case_label | labels))
    return {f"{sweep_name}.{number}": variant for number, variant in enumerate(variants, 1)}


def _apply_overrides(method: MethodConfig, overrides: Settings, config_key: str) -> MethodConfig:
    entry = method.model_dump()
    for key, value in overrides.items():
        section, _, setting = key.partition(".")
        if not setting:
            entry[section] = value
        elif isinstance(settings := entry.get(section) or {}, dict):
            entry[section] = settings | {setting: value}
        else:
            raise InputError(
                f"Config key {config_key} varies {key}, but {section} has no settings."
            )
    variant = validate_section(MethodConfig, entry, config_key)
    check_method_keys(variant, config_key)
    return variant


def expand_sweeps(config: Config) -> Config:
    """Return a copy of `config` that has a method for each variant of each sweep."""
    methods = dict(config.methods)
    for sweep_name, sweep in config.sweeps.items():
        config_key = f"sweeps.{sweep_name}"
        if sweep.method not in config.methods:
            raise InputError(
                f"Config key {config_key}.method names the unknown method {sweep.method}. "
                + format_suggestion(sweep.method, list(config.methods))
            )
        base_method = config.methods[sweep.method]
        for method_name, variant in build_sweep_variants(config, sweep_name).items():
            if method_name in methods:
                raise InputError(
                    f"Config key {config_key} needs the name {method_name}. Rename that method."
                )
            methods[method_name] = _apply_overrides(base_method, variant.overrides, config_key)
    return config.model_copy(update={"methods": methods})
