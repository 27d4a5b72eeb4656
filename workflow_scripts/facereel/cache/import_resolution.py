"""Resolve an import to source files or an installed library, without running it.

Both the cache key (`code_digest`) and a saved model's dependencies (`plugin_sources`) use this.
"""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from facereel.cache.libraries import DISTRIBUTION_BY_PACKAGE, is_installed_library

# These are the environment that a plug-in runs in, and not dependencies that it adds.
ENVIRONMENT_PACKAGES = {"facereel", "__main__", *sys.stdlib_module_names, *DISTRIBUTION_BY_PACKAGE}


class PluginImport(NamedTuple):
    """Where the top-level package of a plug-in's import is found."""

    package: str
    local_spec: ModuleSpec | None
    """In the plug-in's directory."""
    global_spec: ModuleSpec | None
    """Among the imported modules, or on `sys.path`."""

    @property
    def is_library(self) -> bool:
        """Whether it is identified by its installed build, and not by its source files."""
        return self.global_spec is not None and is_installed_library(self.global_spec)


def resolve_plugin_import(import_name: str, directories: Sequence[str]) -> PluginImport | None:
    """Locate the dotted `import_name` of a plug-in whose files are in `directories`.

    Return None for a relative import, or one of the ENVIRONMENT_PACKAGES.
    """
    package = import_name.partition(".")[0]
    if not package or package in ENVIRONMENT_PACKAGES:
        return None
    local_spec = PathFinder.find_spec(package, directories)
    return PluginImport(package, local_spec, importlib.util.find_spec(package))


def find_module_files(import_name: str, spec: ModuleSpec | None) -> dict[str, Path]:
    """Return the files that importing `import_name` runs, by module name, outermost first.

    `spec` is that of its top-level package. The name may end in an attribute, such as a function.
    """
    module_name, *submodule_names = import_name.split(".")
    path_by_module = {}
    while spec is not None:
        if spec.has_location and spec.origin and Path(spec.origin).is_file():
            path_by_module[module_name] = Path(spec.origin)
        if not submodule_names or spec.submodule_search_locations is None:
            break
        submodule_name = submodule_names.pop(0)
        module_name += f".{submodule_name}"
        spec = PathFinder.find_spec(submodule_name, list(spec.submodule_search_locations))
    return path_by_module


def list_sibling_modules(path: Path) -> list[Path]:
    """Return the modules that a computed import in `path` may load."""
    return sorted(
        file.resolve() for pattern in ("*.py", "[!.]*/*.py") for file in path.parent.glob(pattern)
    )
