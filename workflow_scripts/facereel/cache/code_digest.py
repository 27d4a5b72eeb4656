"""A digest of all the code that a job runs. Snakemake itself tracks only the job's script."""

from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

import facereel
from facereel.cache.import_resolution import (
    find_module_files,
    list_sibling_modules,
    resolve_plugin_import,
)
from facereel.cache.libraries import (
    DISTRIBUTION_BY_PACKAGE,
    describe_numerical_library,
    get_distribution_version,
    hash_library_build,
)
from facereel.cache.source_parser import ParsedSource, parse_source, parse_source_with_cache
from facereel.config.defaults import get_workflow_directory
from facereel.hashing import hash_json
from facereel.storage.digests import compute_stat_signature

PACKAGE_DIRECTORY = Path(facereel.__file__).resolve().parent
SCRIPTS_DIRECTORY = get_workflow_directory() / "workflow_scripts"
# These can make a job fail, but cannot change its output.
UNHASHED_MODULES = {
    f"facereel.{name}"
    for name in (
        "datasets.content_hashing",
        "errors",
        "jobs.manifest",
        "jobs.runner",
        "method.plugin_errors",
        "progress",
        "storage.atomic",
        "storage.cache_files",
        "storage.open_files",
    )
}


class FileSetDigest(NamedTuple):
    digest: str
    stat_signatures: dict[str, str]
    """Of each hashed file, by path, so that a job can detect a change since planning."""

    def merge_with(self, other: FileSetDigest) -> FileSetDigest:
        """Return a digest that covers these files and those of `other`."""
        return FileSetDigest(
            self.digest + other.digest, self.stat_signatures | other.stat_signatures
        )


class _Dependencies(NamedTuple):
    source_paths: list[Path]
    library: str = ""
    """The version or build digest of an installed library."""


def _is_facereel_file(path: Path) -> bool:
    return path.is_relative_to(PACKAGE_DIRECTORY) or path.parent == SCRIPTS_DIRECTORY


@cache
def _read_source(path: Path) -> tuple[str, ParsedSource]:
    """The stat signature is taken first, so a job detects an edit that races with the read."""
    stat_signature = compute_stat_signature([str(path)]).digest
    # facereel's files take a second to parse. Plug-ins would add entries that nothing evicts.
    parse = parse_source_with_cache if _is_facereel_file(path) else parse_source
    return stat_signature, parse(path)


def _list_source_paths(import_name: str, spec: ModuleSpec | None) -> list[Path]:
    return [path.resolve() for path in find_module_files(import_name, spec).values()]


@cache
def _find_in_directory(import_name: str, directory: Path) -> list[Path]:
    spec = PathFinder.find_spec(import_name.partition(".")[0], [str(directory)])
    return _list_source_paths(import_name, spec)


@cache
def _resolve_import(
    import_name: str, importer_path: Path, plugin_directories: tuple[str, ...]
) -> _Dependencies:
    if import_name.startswith("."):
        relative_name = import_name.lstrip(".")
        directory = importer_path.parents[len(import_name) - len(relative_name) - 1]
        init_paths = filter(Path.is_file, [directory / "__init__.py"])
        return _Dependencies([*init_paths, *_find_in_directory(relative_name, directory)])
    package = import_name.partition(".")[0]
    if package == "facereel":
        if UNHASHED_MODULES & {import_name, import_name.rpartition(".")[0]}:
            return _Dependencies([])
        return _Dependencies(_find_in_directory(import_name, PACKAGE_DIRECTORY.parent))
    if package in DISTRIBUTION_BY_PACKAGE:
        return _Dependencies([], describe_numerical_library(package))
    if _is_facereel_file(importer_path):
        return _Dependencies([])
    if (plugin_import := resolve_plugin_import(import_name, plugin_directories)) is None:
        return _Dependencies([])
    # Which of the two a job imports depends on its `sys.path`, so the key covers both.
    local_paths = _list_source_paths(import_name, plugin_import.local_spec)
    if plugin_import.is_library:
        return _Dependencies(local_paths, hash_library_build(package))
    return _Dependencies(local_paths + _list_source_paths(import_name, plugin_import.global_spec))


@cache
def compute_code_digest(*files: Path) -> FileSetDigest:
    """Return a digest of `files`, their transitive imports, and their libraries' versions."""
    pending_paths = [file.resolve() for file in files]
    plugin_directories = tuple(
        str(path.parent) for path in pending_paths if not _is_facereel_file(path)
    )
    stat_signatures: dict[str, str] = {}
    # In traversal order, so the digest changes if two files swap their content.
    source_digests = []
    libraries = set()
    while pending_paths:
        path = pending_paths.pop()
        if str(path) in stat_signatures:
            continue
        stat_signatures[str(path)], source = _read_source(path)
        source_digests.append(source.digest)
        if source.has_computed_imports and not _is_facereel_file(path):
            pending_paths += list_sibling_modules(path)
        for import_name in source.imports:
            dependencies = _resolve_import(import_name, path, plugin_directories)
            pending_paths += dependencies.source_paths
            libraries.add(dependencies.library)
    return FileSetDigest(hash_json(source_digests, sorted(libraries - {""})), stat_signatures)


def get_library_versions() -> dict[str, str]:
    """Return the versions of facereel and of its main installed libraries, by distribution."""
    names = sorted(["facereel", "h5py", "snakemake", *DISTRIBUTION_BY_PACKAGE.values()])
    return {name: version for name in names if (version := get_distribution_version(name))}
