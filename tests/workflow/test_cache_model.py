"""After any sequence of edits, an incremental run gives the table of a run with an empty cache.

FACEREEL_TEST_EDITS=FIRST_SEED,SEQUENCE_COUNT,STEP_COUNT selects other or longer sequences.
"""

import os
import random
import shutil
from itertools import count, islice
from pathlib import Path

import pytest

from facereel.config.defaults import merge_config
from tiny_project import (
    SCORES,
    TABLE,
    create_tiny_project,
    write_faceless_video,
    write_stills,
    write_synthetic_video,
)
from workspace import run_python

FIRST_SEED, SEQUENCE_COUNT, STEP_COUNT = map(
    int, os.environ.get("FACEREEL_TEST_EDITS", "0,3,5").split(",")
)
MAX_EDITS_PER_STEP = 3
REFERENCE_SCRIPT = Path(__file__).with_name("build_uncached_table.py")
VALUES_BY_CONFIG_KEY = {
    "datasets.mine.folds": [2, 3, None],
    "datasets.mine.shards": [None, 2],
    "methods.fused.fuse.custom": [1, 3],
    "methods.learned.training": ["other_folds", "next_fold", "stills"],
    "methods.custom.features.size": [6, 8],
    "methods.custom.matcher.order": [1, 2],
    "methods.custom.max_frames": [1, None],
    "methods.ranked.matcher.q": [3, 5],
    "projections.whitening.shrinkage": [0.1, 2],
    "seed": [0, 1],
    "statistics.draws": [20, 21],
    "stills.leave_out": [[], ["other_1"]],
    "stills.limit": [12, None],
    "trackers.haar.max_crop": [16, 224],
    "verification_methods": [["custom"], ["learned"], ["ranked"], ["ranked", "custom"], ["fused"]],
}
DELETABLE_GLOBS = (
    "results/cache/*/*/*/*",
    "results/cache/*/*",
    "results/mine/*/*",
    "results/.*",
    ".snakemake",
)
# The empty name stands for the dataset's root, which may move.
RESTORABLE_DIRECTORIES = (
    "results",
    "results/mine",
    "results/cache",
    ".snakemake",
    "lab",
    "photos",
    "",
)
# The bytes of a BMP frame that hold some rows of the face.
FACE_BYTE_OFFSET, FACE_BYTE_COUNT = 30_000, 4000


def write_preserving_mtime(path, content):
    status = path.stat()
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def read_table_formats(results_directory):
    return [
        (results_directory / TABLE).with_suffix(suffix).read_text() for suffix in (".csv", ".md")
    ]


class Project:
    """The tiny project, and the edits that a user or their tools might make between two runs."""

    def __init__(self, directory, seed):
        self.rng = random.Random(seed)
        self.directory = directory
        self.dataset_root = directory / "videos"
        self.workspace = create_tiny_project(directory, subject_count=12)
        write_stills(directory / "photos")
        self.set_config_value("stills.root", "photos")
        self.unused_ids = count(100)
        self.backup_paths = {}

    def iter_edits(self):
        """Yield edits in random permutations, so that even a short sequence has many kinds."""
        edits = [
            self.change_plugin_code,
            self.delete_result,
            self.overwrite_frame,
            self.put_input_inside_results,
            self.swap_videos,
            self.change_methods,
            self.rename_subject,
            self.interrupt_sync,
            self.replace_subject,
            self.move_dataset,
            self.restore_backup,
            self.restore_backup,
            self.change_setting,
            self.change_setting,
            self.change_setting,
            self.swap_stills,
            self.replace_third_video,
        ]
        while True:
            yield from self.rng.sample(edits, len(edits))

    def build_table(self, **overrides):
        """Run the workflow, and confirm a large removal if it asks for that."""
        result = self.workspace.try_workflow(**overrides)
        if result.exit_code != 0 and "facereel clean" in result.text:
            result = self.workspace.run_cli("clean", "--yes", "--configfile", "overlay.yaml")
            assert result.exit_code == 0, result.text
            result = self.workspace.try_workflow(**overrides)
        assert result.exit_code == 0, result.text
        return read_table_formats(self.directory / "results")

    def build_reference_table(self):
        results_directory = self.directory.parent / f"reference_{next(self.unused_ids)}"
        result = run_python([REFERENCE_SCRIPT, results_directory], self.directory)
        assert result.exit_code == 0, result.text
        return read_table_formats(results_directory)

    def read_cache(self):
        return {path: path.read_bytes() for path in self.directory.glob("results/cache/**/*.h5")}

    def set_config_value(self, dotted_key, value):
        for key in reversed(dotted_key.split(".")):
            value = {key: value}
        self.workspace.config = merge_config(self.workspace.config, value)

    def choose_path(self, pattern, root=None):
        """Return a random match of `pattern` under `root` or the dataset's root, or None."""
        paths = sorted((root or self.dataset_root).glob(pattern))
        return self.rng.choice(paths) if paths else None

    def change_setting(self):
        key = self.rng.choice(list(VALUES_BY_CONFIG_KEY))
        self.set_config_value(key, self.rng.choice(VALUES_BY_CONFIG_KEY[key]))

    def change_methods(self):
        key = "verification_methods"
        self.set_config_value(key, self.rng.choice(VALUES_BY_CONFIG_KEY[key]))

    def change_plugin_code(self):
        path = self.directory / "lab/consts.py"
        other_sources = sorted({f"POWER = {power}\n" for power in (1, 2, 3)} - {path.read_text()})
        write_preserving_mtime(path, self.rng.choice(other_sources).encode())

    def overwrite_frame(self):
        path = self.choose_path("*/*/*.bmp")
        content = bytearray(path.read_bytes())
        patch = bytes(self.rng.randrange(FACE_BYTE_COUNT)).ljust(FACE_BYTE_COUNT, b"\xc0")
        content[FACE_BYTE_OFFSET : FACE_BYTE_OFFSET + FACE_BYTE_COUNT] = patch
        write_preserving_mtime(path, content)

    def swap_stills(self):
        first = self.choose_path("*/*.png", self.directory / "photos")
        second = self.choose_path("*/*.png", self.directory / "photos")
        first_content = first.read_bytes()
        write_preserving_mtime(first, second.read_bytes())
        write_preserving_mtime(second, first_content)

    def swap_videos(self):
        first, second = self.choose_path("*/0"), self.choose_path("*/1")
        temporary_path = first.rename(self.directory / "swapped_video")
        second.rename(first)
        temporary_path.rename(second)

    def rename_subject(self):
        self.choose_path("*").rename(self.dataset_root / f"person_{next(self.unused_ids)}")

    def replace_subject(self):
        shutil.rmtree(self.choose_path("*"))
        identity = next(self.unused_ids)
        for video_index in range(2):
            write_synthetic_video(self.dataset_root, identity, video_index)

    def replace_third_video(self):
        subject_directory = self.choose_path("*")
        video_directory = subject_directory / "2"
        shutil.rmtree(video_directory, ignore_errors=True)
        match self.rng.choice(["new", "duplicate", "faceless"]):
            case "new":
                write_synthetic_video(
                    self.dataset_root, next(self.unused_ids), 2, subject=subject_directory.name
                )
            case "duplicate":
                shutil.copytree(subject_directory / "0", video_directory)
            case "faceless":
                write_faceless_video(video_directory)

    def move_dataset(self):
        new_root = self.directory / f"videos_{next(self.unused_ids)}"
        shutil.copytree(self.dataset_root, new_root, copy_function=shutil.copy)
        shutil.rmtree(self.dataset_root)
        self.dataset_root = new_root
        self.set_config_value("datasets.mine.root", new_root.name)

    def delete_result(self):
        path = self.choose_path(self.rng.choice(DELETABLE_GLOBS), self.directory)
        if path and path.is_dir():
            shutil.rmtree(path)
        elif path:
            path.unlink()

    def restore_backup(self):
        """Back up a directory, then replace it with its previous backup if it has one."""
        name = self.rng.choice(RESTORABLE_DIRECTORIES)
        path = self.directory / name if name else self.dataset_root
        if not path.exists():
            return
        copy_function = self.rng.choice([shutil.copy, shutil.copy2])
        backup_path = self.directory.parent / f"backup_{next(self.unused_ids)}"
        shutil.copytree(path, backup_path, copy_function=copy_function)
        if name in self.backup_paths:
            shutil.rmtree(path)
            shutil.copytree(self.backup_paths[name], path, copy_function=copy_function)
        self.backup_paths[name] = backup_path

    def interrupt_sync(self):
        """Run while half of the subjects are missing, then complete the copy."""
        self.build_table()
        expected_cache = self.read_cache()
        pending_directory = self.directory.parent / f"pending_{next(self.unused_ids)}"
        pending_directory.mkdir()
        subjects = sorted(self.dataset_root.iterdir())
        for subject in self.rng.sample(subjects, len(subjects) // 2):
            subject.rename(pending_directory / subject.name)
        assert "facereel clean" in self.workspace.get_rejection_message()
        assert self.read_cache() == expected_cache
        for subject in pending_directory.iterdir():
            subject.rename(self.dataset_root / subject.name)

    def put_input_inside_results(self):
        """Configure a user's file at an output path, then at a path that no rule writes."""
        video_id = self.choose_path("*/0").relative_to(self.dataset_root)
        content = f"video,frame,x,y,width,height\n{video_id},,40,25,80,80\n"
        output_path = self.directory / "results" / SCORES
        output_path.parent.mkdir(parents=True, exist_ok=True)
        output_path.write_text(content)
        datasets = {"mine": {"boxes": f"results/{SCORES}"}}
        assert "datasets.mine.boxes" in self.workspace.get_rejection_message(datasets=datasets)
        assert output_path.read_text() == content

        safe_path = self.directory / f"results/mine/boxes_{next(self.unused_ids)}.csv"
        output_path.rename(safe_path)
        self.build_table(datasets={"mine": {"boxes": str(safe_path)}})
        self.build_table()
        assert safe_path.read_text() == content


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEQUENCE_COUNT))
def test_incremental_table_equals_uncached_table(tmp_path, seed):
    project = Project(tmp_path / "project", seed)
    edits = project.iter_edits()
    history = []
    project.workspace.run_workflow()
    for _ in range(STEP_COUNT):
        step_edits = list(islice(edits, project.rng.randint(1, MAX_EDITS_PER_STEP)))
        history.append([edit.__name__ for edit in step_edits])
        for edit in step_edits:
            edit()
        assert project.build_table() == project.build_reference_table(), history
