"""A plug-in's source files, by module names that are the same on every machine."""

import importlib.util
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facereel.cache.import_resolution import find_module_files, resolve_plugin_import
from facereel.cache.libraries import hash_library_build
from facereel.cache.source_parser import parse_source
from facereel.hashing import compute_file_sha256
from facereel.method.components import load_module


class PluginSources(NamedTuple):
    modules: dict[str, Path]
    """By module name. The name of a plug-in that is configured by path is that path."""
    libraries: dict[str, str]
    """The build digest of each imported, installed package, except facereel's numerical ones."""


def find_plugin_sources(
    plugin_name: str, source_packages: Collection[str] = (), library_packages: Collection[str] = ()
) -> PluginSources:
    """Find the plug-in `plugin_name` and its transitive imports, without running them.

    Installed packages are libraries, whose sources are not followed. `source_packages` and
    `library_packages` override that, since a package may be installed on one machine and cloned on
    another.
    """
    importlib.invalidate_caches()
    sources = PluginSources({}, {})
    if plugin_name.endswith(".py"):
        plugin_path = Path(plugin_name).expanduser()
        if not plugin_path.is_file():
            return sources
        sources.modules[plugin_name] = plugin_path
        pending_imports = list(parse_source(plugin_path).imports)
        directories = [str(plugin_path.resolve().parent)]
    else:
        source_packages = {*source_packages, plugin_name.partition(".")[0]}
        pending_imports = [plugin_name]
        directories = []
    while pending_imports:
        import_name = pending_imports.pop()
        if (plugin_import := resolve_plugin_import(import_name, directories)) is None:
            continue
        package = plugin_import.package
        if plugin_import.is_library and package not in source_packages:
            sources.libraries[package] = hash_library_build(package)
        elif package not in library_packages:
            # An earlier plug-in may have imported a module of this name from another directory.
            spec = plugin_import.local_spec or plugin_import.global_spec
            for module_name, path in find_module_files(import_name, spec).items():
                if module_name not in sources.modules:
                    sources.modules[module_name] = path
                    pending_imports += _iter_absolute_imports(module_name, path)
    return sources


def _iter_absolute_imports(module_name: str, path: Path) -> Iterator[str]:
    package = module_name if path.stem == "__init__" else module_name.rpartition(".")[0]
    for import_name in parse_source(path).imports:
        # An invalid relative import may be in a branch that never runs.
        with suppress(ImportError):
            yield importlib.util.resolve_name(import_name, package)


def hash_source(path: Path) -> list[str]:
    """Return the digests of the bytes and of the syntax of `path`. A match of either is enough.

    The second ignores comments, but may differ between versions of Python.
    """
    return [compute_file_sha256(path), parse_source(path).digest]


def hash_running_source(module_name: str, path: Path) -> list[str]:
    """As `hash_source`, for the code that this process runs as `module_name`, found at `path`.

    Python does not import a module again when its file changes. So the first call's result is
    stored on the module's spec, which a reload replaces.
    """
    module = (
        load_module(module_name) if module_name.endswith(".py") else sys.modules.get(module_name)
    )
    if module is None or module.__spec__ is None or module.__file__ is None:
        return hash_source(path)
    spec_attributes = vars(module.__spec__)
    if "facereel_digests" not in spec_attributes:
        spec_attributes["facereel_digests"] = hash_source(Path(module.__file__))
    return spec_attributes["facereel_digests"]
