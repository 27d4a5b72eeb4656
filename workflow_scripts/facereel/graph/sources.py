"""The videos, stills and probes that a config names."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from facereel.config.dataset_readers import annotate_dataset, list_dataset, list_probes
from facereel.config.output_paths import OutputPaths
from facereel.config.schema import (
    Config,
    DemoConfig,
    EmbeddingsConfig,
    LfwConfig,
    StoredDatasetConfig,
    format_suggestion,
)
from facereel.datasets.model import Dataset, Note
from facereel.datasets.source import DataSource, Role
from facereel.datasets.stills import limit_stills, list_unpaired_videos, read_stills
from facereel.datasets.ytf import read_aligned_images
from facereel.demo.dataset import list_demo_stills, list_demo_videos
from facereel.errors import InputError
from facereel.protocols.rep_ytf import read_rep_ytf_lists

DEFAULT_STILLS_ROOT = "data/multipie"
FALLBACK_DICTIONARY_NOTE = Note(
    "Fallback dictionary: the stills are frames of this dataset's subjects who are in no pair"
)


def is_dataset_present(config: Config, name: str) -> bool:
    """Return whether the root directory of the dataset `name` of `config` exists."""
    entry = config.datasets[name]
    return not isinstance(entry, DemoConfig) and Path(entry.root).expanduser().is_dir()


class SourceRegistry:
    def __init__(self, config: Config, results_directory: Path, output_paths: OutputPaths) -> None:
        """Register the sources of `config`, without reading any.

        Their digests are cached under `results_directory`. No file that they list may be among
        the `output_paths`.
        """
        self._config, self._output_paths = config, output_paths
        self._results_directory = results_directory
        self.by_name: dict[str, DataSource] = {}
        self._add_shared_stills()
        for name, entry in config.datasets.items():
            if isinstance(entry, DemoConfig):
                self._add_demo(name, entry)
            else:
                self._add_stored(name, entry)

    def get_videos(self, dataset: str) -> DataSource:
        """Return the videos of `dataset`."""
        if dataset not in self._config.datasets:
            suggestion = format_suggestion(dataset, list(self._config.datasets))
            raise InputError(
                f"There is no dataset {dataset}. {suggestion} "
                "Add your own under `datasets` in a file that you pass with --configfile."
            )
        return self.by_name[dataset]

    def get_external_source(self, dataset: str, name: str) -> DataSource:
        """Return the source `name`, `stills` or a dataset, as external data for `dataset`.

        If that is absent or is `dataset` itself, return the dataset's unpaired videos, which may
        be none. A synthetic dataset has stills of its own.
        """
        fallback, entry = self.by_name[f"{dataset}+stills"], self._config.datasets[dataset]
        if name == "stills":
            stills = self.by_name.get("stills")
            is_same_lfw = (
                isinstance(entry, LfwConfig) and stills and stills.shares_root(fallback.parent)
            )
            if fallback.render_settings or is_same_lfw:
                return fallback
            name = self._config.stills.dataset or name
        return fallback if name == dataset else self.by_name.get(name, fallback)

    def get_probes(self, dataset: str) -> DataSource:
        """Return the unlabelled videos that are to be matched with `dataset`."""
        if f"{dataset}+probes" not in self.by_name:
            raise InputError(
                f"Set datasets.{dataset}.probes to the directory of the videos to be matched."
            )
        return self.by_name[f"{dataset}+probes"]

    def _add_source(
        self,
        owner: str,
        role: Role,
        settings: Mapping[str, Any],
        read_listing: Callable[[], Dataset],
        shard_count: int | None,
        **options: Any,
    ) -> DataSource:
        source = DataSource(
            owner, role, settings, read_listing, shard_count, self._results_directory, **options
        )
        return self.by_name.setdefault(source.name, source)

    def _add_demo(self, name: str, entry: DemoConfig) -> None:
        seed = self._config.seed
        self._add_source(
            name,
            "videos",
            {},
            partial(list_demo_videos, entry.people, entry.takes, entry.folds, seed),
            entry.shards,
            render_settings={
                "seed": seed,
                "subject_count": entry.people,
                "samples_per_subject": entry.takes,
                "frame_count": entry.frames,
            },
        )
        self._add_source(
            name,
            "stills",
            {},
            partial(list_demo_stills, entry.still_people, entry.stills_each),
            None,
            render_settings={
                "seed": seed,
                "subject_count": entry.still_people,
                "samples_per_subject": entry.stills_each,
            },
        )

    def _check_listed_paths(self, config_key: str, dataset: Dataset) -> Dataset:
        """A manifest or a symbolic link can lead outside the root that the config names."""
        self._output_paths.check_listed_files(config_key, (video.path for video in dataset.videos))
        return dataset

    def _add_stored(self, name: str, entry: StoredDatasetConfig) -> None:
        root, manifest = Path(entry.root).expanduser(), getattr(entry, "manifest", None)

        def list_videos() -> Dataset:
            return self._check_listed_paths(f"datasets.{name}", list_dataset(name, entry))

        def list_unpaired() -> Dataset:
            return Dataset(list_unpaired_videos(videos.dataset), notes=(FALLBACK_DICTIONARY_NOTE,))

        def list_rep_ytf_images() -> Dataset:
            lists = read_rep_ytf_lists(Path(str(entry.rep_ytf)).expanduser())
            return read_aligned_images(root, lists.image_by_video, videos.dataset)

        add = partial(self._add_source, name, has_images=not isinstance(entry, EmbeddingsConfig))
        settings = entry.model_dump(include={"images"}) | {"boxes": bool(entry.boxes)}
        videos = add(
            "videos",
            settings,
            list_videos,
            entry.shards,
            annotate=partial(annotate_dataset, entry=entry, seed=self._config.seed),
            root=root,
            manifest=Path(manifest).expanduser() if manifest else None,
            filters=entry.model_dump(include={"layout", "where", "images", "photographs"}),
        )
        add("stills", settings, list_unpaired, self._config.stills.shards, parent=videos)
        if entry.rep_ytf is not None:
            add("images", {}, list_rep_ytf_images, None, parent=videos)
        if entry.probes is not None:
            probe_root = Path(entry.probes).expanduser()

            def list_probe_videos() -> Dataset:
                probes = list_probes(probe_root, entry)
                return self._check_listed_paths(f"datasets.{name}.probes", probes)

            add("probes", {}, list_probe_videos, None, root=probe_root)

    def _add_shared_stills(self) -> None:
        """There are none if the config names a dataset instead, or the default root is absent."""
        entry, seed = self._config.stills, self._config.seed
        is_default_absent = entry.root == DEFAULT_STILLS_ROOT and not Path(entry.root).exists()
        if entry.dataset or entry.root is None or is_default_absent:
            return
        root = Path(entry.root).expanduser()
        filters = entry.model_dump(include={"cameras", "lights", "recordings", "sessions"})
        self._add_source(
            "stills",
            "stills",
            filters | {"limit": entry.limit, "seed": seed if entry.limit else None},
            lambda: self._check_listed_paths("stills.root", read_stills(root, **filters)),
            entry.shards,
            apply_limit=partial(limit_stills, limit=entry.limit, seed=seed),
            root=root,
            filters=filters,
        )
