"""Sort the fields of a job spec by how they enter its cache key; see `storage.key_fields`."""

from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, get_origin

from facereel.storage.key_fields import DataFiles, RefreshedTargets, Setting, Unhashed


@dataclass
class SpecFields:
    """Values by dotted field name, such as `method.features`."""

    settings: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, list[Path]] = field(default_factory=dict)
    data_files: list[str] = field(default_factory=list)
    refreshed_paths: list[Path] = field(default_factory=list)

    @classmethod
    def from_spec(cls, spec: Any) -> SpecFields:
        """Collect the fields of the dataclass `spec`, and of those nested in it."""
        spec_fields = cls()
        spec_fields._add_dataclass("", spec)
        return spec_fields

    @property
    def input_paths(self) -> list[Path]:
        return list(dict.fromkeys(path for paths in self.inputs.values() for path in paths))

    def _add_dataclass(self, prefix: str, spec: Any) -> None:
        for spec_field in fields(spec):
            name, value = prefix + spec_field.name, getattr(spec, spec_field.name)
            annotation = get_origin(spec_field.type) or spec_field.type
            if annotation is Setting:
                self.settings[name] = value
            elif annotation is DataFiles:
                self.data[name] = sorted(value)
                self.data_files += [value[key] for key in sorted(value)]
            elif annotation is RefreshedTargets:
                self.refreshed_paths += value
            elif annotation is not Unhashed:
                self._add_value(name, value)

    def _add_value(self, name: str, value: Any) -> None:
        first_item = value[0] if isinstance(value, list) and value else None
        if isinstance(value, Path):
            self.inputs[name] = [value]
        elif isinstance(first_item, Path):
            self.inputs[name] = value
        elif is_dataclass(value):
            self._add_dataclass(f"{name}.", value)
        elif is_dataclass(first_item):
            for index, item in enumerate(value):
                self._add_dataclass(f"{name}.{index}.", item)
        else:
            self.data[name] = value
