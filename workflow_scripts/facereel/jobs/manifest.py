"""The job manifest: everything that a job needs, so that a cluster job never plans again."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import msgspec

import facereel.jobs.process  # noqa: F401 (tunes the collector before a job's other imports)
from facereel.cache.build_records import BuildRecord, read_json_sidecar
from facereel.errors import InputError
from facereel.hashing import hash_json
from facereel.storage.atomic import write_json, write_text
from facereel.storage.cache_files import get_lineage_path
from facereel.storage.digests import DigestCache, compute_stat_signature, hash_file

MANIFEST_SUFFIX = ".job.json"
# Laid out as a stage of a source, so that the purge and `facereel clean` find its files.
TARGET_MANIFEST_DIRECTORY = "cache/.targets/manifests"


class JobSpec(Protocol):
    """A dataclass of one job's arguments. See `storage.key_fields` for how they are hashed."""

    def run(self, manifest: JobManifest) -> None:
        """Write the outputs that `manifest` names."""


@dataclass(kw_only=True, repr=False)
class JobManifest:
    """A rule's only parameter. Snakemake neither compares nor stores a parameter of this type, so
    subject names and paths stay out of its records and reports."""

    spec: Any
    """A `JobSpec`, or its JSON form if the manifest was read from a file."""
    key: str = ""
    """The hash of the code, data and inputs that the outputs depend on."""
    input_paths: list[Path] = field(default_factory=list)
    refreshed_paths: list[Path] = field(default_factory=list)
    output_paths: list[Path] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    """The settings of the job's stage and of all its ancestors."""
    lineage: list[tuple[str, ...]] = field(default_factory=list)
    """The `LineageEntry` of each source shard from which the job's inputs derive."""
    build_record: BuildRecord | None = None
    """Only for a target, whose path does not contain its key."""
    stat_signatures: dict[str, str] = field(default_factory=dict)
    """Of each code or data file in the key, by path. The job fails if one has changed."""
    checksums: list[str] = field(default_factory=list)
    """Of those files, sorted by path. Only for a cluster job, whose node may see other inodes."""
    method_names: set[str] = field(default_factory=set)
    """The requested methods that need the job, for messages."""
    resources: dict[str, int] = field(default_factory=dict)
    """What the job's component requests from the scheduler, in place of the rule's defaults."""
    conda_environment: str = ""

    def __repr__(self) -> str:
        return "manifest"

    @property
    def output_path(self) -> Path:
        return self.output_paths[0]

    def decode_spec[Spec](self, spec_type: type[Spec]) -> Spec:
        """Return the spec as `spec_type`. It passes through JSON in a local job too."""
        return _decode(json.loads(json.dumps(_encode(self.spec))), spec_type)

    def write_lineage(self) -> None:
        """Write the sidecar by which a cached file is purged when its source data is removed."""
        if self.lineage and self.build_record is None:
            write_json(get_lineage_path(self.output_path), self.lineage)


def _encode(value: object) -> Any:
    """Dictionaries are sorted, so a result cannot depend on an order that the key ignores."""
    return msgspec.to_builtins(value, enc_hook=Path.as_posix, str_keys=True, order="deterministic")


def _decode[Value](value: Any, value_type: type[Value]) -> Value:
    return msgspec.convert(value, value_type, dec_hook=lambda _, text: Path(text))


def get_manifest_path(results_directory: Path, output_path: Path) -> Path:
    """Return where the manifest of the job whose first output is `output_path` is stored."""
    if output_path.is_relative_to(results_directory / "cache"):
        return get_lineage_path(output_path).with_suffix(MANIFEST_SUFFIX)
    path_hash = hash_json(output_path.relative_to(results_directory).as_posix())
    directory = results_directory / TARGET_MANIFEST_DIRECTORY / path_hash
    return directory / f"1of1.{path_hash}{MANIFEST_SUFFIX}"


def write_manifest(path: Path, manifest: JobManifest, digest_cache: DigestCache) -> None:
    """Write `manifest` to `path` for a cluster job. `digest_cache` provides its checksums."""
    # The manifest names subjects, so it must be purged with them even if its job never starts.
    if manifest.lineage:
        write_json(get_lineage_path(path), manifest.lineage)
    checksums = digest_cache.hash_files(sorted(manifest.stat_signatures))
    # ASCII escapes also hold file names that are not valid UTF-8.
    write_text(path, json.dumps(_encode(replace(manifest, checksums=checksums))))


def read_manifest(path: Path) -> JobManifest:
    """Read the manifest at `path`, with this node's stat signature of each unchanged file."""
    try:
        manifest = _decode(read_json_sidecar(path), JobManifest)
    except msgspec.ValidationError:
        raise InputError(
            f"The job manifest {path} is missing or corrupt. Run the same command again."
        ) from None
    for name, checksum in zip(sorted(manifest.stat_signatures), manifest.checksums, strict=True):
        signature = compute_stat_signature([name]).digest
        if signature != manifest.stat_signatures[name] and hash_file(name) == checksum:
            manifest.stat_signatures[name] = signature
    return manifest
