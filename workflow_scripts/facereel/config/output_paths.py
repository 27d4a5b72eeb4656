"""Every path that a run may write, and the check that no configured input is among them."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from facereel.cache.build_records import BUILD_RECORD_DIRECTORY
from facereel.config.schema import Config, DatasetConfig
from facereel.errors import InputError
from facereel.protocols.rep_ytf import PROTOCOL_NAMES_BY_GROUP as REP_YTF_PROTOCOLS

BUILT_IN_PROTOCOLS = ("folds", "S2", "S3", "S4")
# What follows a dataset or protocol name in the file name of a table or figure.
REPORT_SUFFIX_PATTERN = (
    r"_((verification|identification)(_by_\w+)?|(identification_)?comparison|folds)"
    r"\.(csv|md|tex|html)|_(roc|roc_log|det|cmc|open_set)\.(pdf|png)"
)
DATASET_FILE_PATTERN = r"(videos|stills|tracks|probe_tracks)\.csv|detection\.png"
FACE_FIGURE_PATTERN = r"(contact_sheet|signatures|partitions|pairs|matches)\.png"
EXPORT_DIRECTORIES = ("scores", "all_pairs", "calibration", "predictions", "bob")
# File names on macOS are case-insensitive by default.
NAME_FLAGS = re.IGNORECASE if sys.platform == "darwin" else re.NOFLAG


def _join_alternatives(names: Iterable[str]) -> str:
    return f"({'|'.join(map(re.escape, names))})"


def _fold_case(path: str | Path) -> str:
    return os.fspath(path).casefold() if NAME_FLAGS else os.fspath(path)


class OutputPaths:
    """The outputs of all rules for one config. A test checks the patterns against the rules."""

    def __init__(self, config: Config, results_directory: Path) -> None:
        self._config = config
        self._results_directory = results_directory

    @cached_property
    def _managed_directories(self) -> tuple[str, ...]:
        """Resolved directories, ending in a slash, in which any file may be replaced or deleted."""
        names = ["cache", "logs", BUILD_RECORD_DIRECTORY]
        names += [f"{dataset}/crops" for dataset in self._config.datasets]
        directories = [Path(".snakemake"), *(self._results_directory / name for name in names)]
        return tuple(f"{_fold_case(directory.resolve())}/" for directory in directories)

    @cached_property
    def _file_patterns(self) -> dict[str, list[str]]:
        """For each resolved output directory, regular expressions of the file names in it."""
        patterns: dict[str, list[str]] = {}
        for name, dataset in self._config.datasets.items():
            for directory, pattern in self._iter_dataset_patterns(name, dataset):
                patterns.setdefault(_fold_case(directory.resolve()), []).append(pattern)
        return patterns

    def _iter_dataset_patterns(
        self, name: str, dataset: DatasetConfig
    ) -> Iterator[tuple[Path, str]]:
        dataset_directory = self._results_directory / name
        imported_names = [key for protocol in dataset.protocols.values() for key in protocol.scores]
        method = _join_alternatives([*self._config.methods, *dataset.scores, *imported_names])
        protocols = [*BUILT_IN_PROTOCOLS, *dataset.protocols]
        if getattr(dataset, "rep_ytf", None):
            protocols += [protocol for group in REP_YTF_PROTOCOLS.values() for protocol in group]
        # Protocols between two conditions, such as SD-HD, are named from the data, in upper case.
        protocols += [path.name for path in dataset_directory.glob("*-*/") if path.name.isupper()]

        yield self._results_directory, f"{re.escape(name)}({REPORT_SUFFIX_PATTERN})"
        yield dataset_directory, DATASET_FILE_PATTERN
        protocol_pattern = rf"({_join_alternatives(protocols)}|[^\Wa-z]+-[^\Wa-z]+)"
        yield dataset_directory, f"{protocol_pattern}({REPORT_SUFFIX_PATTERN})"
        yield dataset_directory / "contact_sheets", r"\w+\.pdf"
        yield dataset_directory / "faces", FACE_FIGURE_PATTERN
        yield dataset_directory / "matches", rf"{method}\.(csv|html)"
        yield dataset_directory / "paper", r"[ab]_\w+\.(csv|md|tex|html|pdf|png)"
        sweep_pattern = _join_alternatives(self._config.sweeps)
        yield dataset_directory / "sweeps", rf"{sweep_pattern}\.(csv|md|tex|pdf|png)"
        protocol_directories = [dataset_directory / protocol for protocol in protocols]
        for directory in (dataset_directory, *protocol_directories):
            yield directory, r"provenance\.html"
            yield from ((directory / kind, rf"{method}\.(csv|json)") for kind in EXPORT_DIRECTORIES)
            for model_directory in (directory / "models", *directory.glob("models/*/")):
                yield model_directory, rf"{method}\.h5"

    def is_output(self, resolved_path: str | Path) -> bool:
        """Return whether a run may replace or delete the file or directory at `resolved_path`."""
        path = _fold_case(resolved_path)
        if f"{path}/".startswith(self._managed_directories):
            return True
        directory, _, name = path.rpartition("/")
        patterns = self._file_patterns.get(directory, ())
        return any(re.fullmatch(pattern, name, NAME_FLAGS) for pattern in patterns)

    def _contains_outputs(self, resolved_path: Path) -> bool:
        prefix = f"{_fold_case(resolved_path).rstrip('/')}/"
        directories = (*self._managed_directories, *self._file_patterns)
        return any(f"{directory}/".startswith(prefix) for directory in directories)

    def check_input(self, key: str, path: Path) -> None:
        """Raise if `path`, the value of config key `key`, is an output or contains outputs."""
        self.check_listed_files(key, [str(path)])
        if self._contains_outputs(resolved_path := path.resolve()):
            raise InputError(
                f"Config key {key} is {resolved_path}, and outputs would be written inside it. "
                f"Move the data out of {self._results_directory}, or run from a directory outside "
                "it, or name one with --directory."
            )

    def check_listed_files(self, key: str, paths: Iterable[str]) -> None:
        """Raise if any of the `paths` that config key `key` lists is an output, or links to one."""
        resolved_parents: dict[str, str] = {}
        # A dataset may list 100,000 paths, which pathlib would take seconds to resolve.
        for path in paths:
            parent, name = os.path.split(path)
            if parent not in resolved_parents:
                resolved_parents[parent] = os.path.realpath(parent)
            resolved_path = os.path.normpath(f"{resolved_parents[parent]}/{name}")
            is_link = os.path.islink(path)  # noqa: PTH114
            links_to_output = is_link and self.is_output(os.path.realpath(path))
            if links_to_output or self.is_output(resolved_path):
                raise InputError(
                    f"Config key {key} uses {path} as an input, but that path is an output, which "
                    f"a run may overwrite or delete. Copy it out of {self._results_directory}, "
                    "and use the copy."
                )
