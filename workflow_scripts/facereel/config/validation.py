"""Validate config values with pydantic, and convert its errors to messages that name the key."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from facereel.errors import InputError


def format_suggestion(name: str, valid_names: list[str]) -> str:
    """Return a sentence that gives the closest match to `name`, or else all `valid_names`."""
    if close_matches := difflib.get_close_matches(name, valid_names, n=1):
        return f"Did you mean {close_matches[0]}?"
    return f"Choose from: {', '.join(valid_names) or 'none'}."


def validate_section[Model: BaseModel](
    model: type[Model], values: Mapping[str, Any], config_key: str = ""
) -> Model:
    """Return `values`, the section at `config_key`, as `model`.

    Raise InputError with one line for each invalid key.
    """
    try:
        return model.model_validate(values)
    except ValidationError as error:
        messages = [_format_error(details, model, config_key) for details in error.errors()]
        raise InputError("\n".join(dict.fromkeys(messages))) from None


def _format_error(details: Mapping[str, Any], model: type[BaseModel], config_key: str) -> str:
    key_path = list(map(str, details["loc"]))
    # Pydantic inserts a dataset's layout after its name, and marks an invalid name with "[key]".
    if key_path[0] == "datasets" and len(key_path) > 2 and key_path[2] != "[key]":
        del key_path[2]
    key = ".".join([config_key, *key_path] if config_key else key_path).removesuffix(".[key]")
    if details["type"] == "extra_forbidden":
        valid_keys = list(_find_section_model(model, details["loc"][:-1]).model_fields)
        return f"Config key {key} is unknown. {format_suggestion(key_path[-1], valid_keys)}"
    if details["type"] in ("missing", "union_tag_not_found"):
        missing_key = key if details["type"] == "missing" else f"{key}.layout"
        return f"Config key {missing_key} is missing. Add it; config.yaml has examples."
    if key_path[-1] == "[key]":
        return f"Config key {key} is not a valid name. Use letters, digits, _ and -, in quotes."
    return f"Config key {key} is {details['input']!r}. {details['msg']}."


def _find_section_model(model: type[BaseModel], location: Sequence[str]) -> type[BaseModel]:
    """In pydantic's `location`, a mapping's key is followed by an entry's name and any layout."""
    keys = iter(location)
    for key in keys:
        annotation = model.model_fields[key].annotation
        if get_origin(annotation) is dict:
            next(keys)
        candidates = _list_models(annotation)
        if len(candidates) == 1:
            model = candidates[0]
        else:
            model_by_layout = {_get_layout(candidate): candidate for candidate in candidates}
            model = model_by_layout[next(keys)]
    return model


def _get_layout(dataset_model: type[BaseModel]) -> str:
    return get_args(dataset_model.model_fields["layout"].annotation)[0]


def _list_models(annotation: Any) -> list[type[BaseModel]]:
    if hasattr(annotation, "model_fields") and not get_args(annotation):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _list_models(argument)]
