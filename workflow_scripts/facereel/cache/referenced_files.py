"""Digests of input files other than datasets and code, such as those that settings refer to."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from facereel.cache.build_records import read_json_sidecar
from facereel.cache.code_digest import FileSetDigest
from facereel.config.component_functions import ComponentFunction
from facereel.errors import InputError
from facereel.hashing import hash_json
from facereel.pretrained.onnx_bundle import list_external_data
from facereel.storage.atomic import write_json
from facereel.storage.digests import DigestCache, compute_stat_signature


class ReferencedFileHasher:
    def __init__(self, results_directory: Path) -> None:
        """Digests are cached under `results_directory`, which a directory walk never enters."""
        self._results_directory = results_directory.resolve()
        self._download_digests: dict[str, str] = {}
        self.digest_cache = DigestCache(results_directory / "cache/digests")
        self._hash_setting_values_once = cache(self._hash_setting_values)

    def hash_paths(self, paths: Iterable[str | Path]) -> FileSetDigest:
        """Return a digest of the content of the files `paths`, but not of their names."""
        signatures = {path: compute_stat_signature([path]).digest for path in map(str, paths)}
        return FileSetDigest(hash_json(self.digest_cache.hash_files(signatures)), signatures)

    def list_files(self, setting_value: str) -> dict[str, Path]:
        """Return the files that `setting_value` refers to, by their paths relative to it."""
        # Unlike pathlib, os.path does not raise for a string that is not a valid path.
        expanded_value = os.path.expanduser(setting_value)  # noqa: PTH111
        if not os.path.exists(expanded_value):  # noqa: PTH110
            return {}
        path = Path(expanded_value)
        files = {str(file.relative_to(path)): file for file in self._iter_files(path)}
        if path.suffix.lower() == ".onnx" and path.is_file():
            data_files = {name: path.parent / name for name in list_external_data(path)}
            files |= {name: file for name, file in data_files.items() if file.exists()}
        return files

    def hash_referenced_files(self, functions: Sequence[ComponentFunction]) -> FileSetDigest:
        """Return a digest of the files that the settings and sources of `functions` refer to.

        Any string in a setting may be a file, a directory, or a model on a hub.
        """
        candidate_paths = [
            path
            for function in functions
            for path in (*function.candidate_paths, *function.literal_paths)
        ]
        file_set = self._hash_setting_values_once(*candidate_paths)
        for function in functions:
            is_built_in_fetch = function.name == "fetch" and function.is_built_in
            if is_built_in_fetch and hasattr(function.module, "get_downloader"):
                file_set = file_set.merge_with(FileSetDigest(self._hash_hub_model(function), {}))
        return file_set

    def _hash_setting_values(self, *setting_values: str) -> FileSetDigest:
        files = [item for value in setting_values for item in self.list_files(value).items()]
        file_set = self.hash_paths(path for _, path in files)
        return file_set._replace(digest=hash_json(file_set.digest, [name for name, _ in files]))

    def _hash_hub_model(self, fetch: ComponentFunction) -> str:
        """Return an empty string if the settings of `fetch` need no download."""
        key = hash_json(fetch.spec)
        if key not in self._download_digests:
            download = fetch.module.get_downloader(**fetch.spec["settings"])
            self._download_digests[key] = self._hash_download(key, download) if download else ""
        return self._download_digests[key]

    def _hash_download(self, key: str, download: Callable[[], Path]) -> str:
        """The digest is stored, for runs that cannot reach the hub."""
        sidecar_path = self._results_directory / f"cache/downloads/{key}.json"
        previous_digest = read_json_sidecar(sidecar_path)
        try:
            digest = self._hash_setting_values(str(download())).digest
        except InputError as error:
            if not previous_digest:
                raise
            warnings.warn(f"Using the weights of the last run. {error}", stacklevel=1)
            return str(previous_digest)
        if digest != previous_digest:
            # Planning must also work on a read-only results directory.
            with suppress(OSError):
                write_json(sidecar_path, digest)
        return digest

    def _iter_files(self, path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
        """Symlinks are followed, except to the resolved `ancestors`, which would be a cycle."""
        if not path.is_dir():
            yield path
            return
        resolved_path = path.resolve()
        if resolved_path in (*ancestors, self._results_directory):
            return
        # A setting of "." or "/" is more likely a separator, and would include the run's outputs.
        if Path.cwd().is_relative_to(resolved_path):
            return
        for child in sorted(path.iterdir()):
            if not child.name.startswith((".", "__pycache__")):
                yield from self._iter_files(child, (*ancestors, resolved_path))
