"""Detect columns that a reader ignores, although they could change a table's meaning."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from facereel.datasets.model import Note
from facereel.errors import InputError

LABEL_SYNONYMS = "label|target|match|matched|genuine|mated|truth|gt|ground_truth|y|y_true|class"
SPLIT_SYNONYMS = "fold|round|repeat|partition"
# A column name with optional affixes, as in is_same or frame_id. `{}` takes the name.
_AFFIXED_NAME_PATTERN = (
    r"(is_?)?({})s?(_?(id|name|number|num|no|nr|idx|index|person|subject|label|file|path))?"
)


def reject_misnamed_columns(
    path: Path, column_names: Collection[str], synonyms: Mapping[str, str]
) -> None:
    """Raise if the `column_names` of `path` lack an optional column but have a similar name.

    `synonyms` maps each optional column to a regular expression of its other names.
    """
    for expected_name, synonym_pattern in synonyms.items():
        if expected_name in column_names:
            continue
        pattern = _AFFIXED_NAME_PATTERN.format(f"{expected_name}|{synonym_pattern}")
        for name in column_names:
            if re.fullmatch(pattern, re.sub(r"[\W_]+", "_", name).strip("_")):
                raise InputError(
                    f"{path} has a column {name}, but none named {expected_name}. "
                    "Rename or delete it."
                )


def describe_unused_columns(
    table_description: str, column_names: Collection[str], known_columns: Collection[str]
) -> list[Note]:
    """Return a note on any `column_names` that are not among `known_columns`.

    `table_description` names the file in the note, such as "pairs file".
    """
    unused_names = ", ".join(name for name in column_names if name not in known_columns)
    if not unused_names:
        return []
    return [Note(f"Columns of the {table_description} that are not used: {unused_names}")]
