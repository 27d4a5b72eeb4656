"""The cache depends on a dataset's content, and never on the state of the machine."""

import os
import shutil

import pytest

from tiny_project import SCORES, TABLE, write_synthetic_video
from workspace import UNPRIVILEGED

CONTACT_SHEET = "results/mine/contact_sheets/haar.pdf"
# If the file `modify` exists, this runs one statement before its first video and one after it.
MODIFYING_CROPPER = """
from pathlib import Path

from facereel.faces.croppers import haar

ROOT = Path("videos")


def find_faces(footage):
    should_modify = Path("modify").exists() and footage.video.id == "person_0/0"
    if should_modify:
        {before}
    try:
        yield from haar.find_faces(
            footage, cascade="frontalface_alt2", scale_step=1.1, min_neighbours=3, min_face=24,
            max_crop=224,
        )
    finally:
        if should_modify:
            {after}
"""
MODIFYING_CONFIG = {"methods": {"custom": {"faces": {"use": "modifying_cropper.py"}}}}
FRAME_EXPRESSION = '(ROOT / "person_0/0/0.bmp")'


def write_modifying_cropper(workspace, before, after):
    source = MODIFYING_CROPPER.format(before=before, after=after)
    (workspace.directory / "modifying_cropper.py").write_text(source)
    (workspace.directory / "modify").touch()


def find_files_containing(workspace, text):
    directories = "results/cache", "results/logs", ".snakemake"
    paths = (path for name in directories for path in (workspace.directory / name).rglob("*"))
    return [path for path in paths if path.is_file() and text.encode() in path.read_bytes()]


def test_permission_error_fails_the_run_and_is_not_cached(tiny):
    expected_table = tiny.read_text(TABLE)
    shutil.rmtree(tiny.directory / "results")
    unreadable_paths = list(tiny.directory.glob("videos/person_[01]/0/*"))
    for path in unreadable_paths:
        path.chmod(0)
    tiny.launcher = UNPRIVILEGED
    result = tiny.try_workflow()
    for path in unreadable_paths:
        path.chmod(0o644)
    assert result.exit_code != 0 and "person_0/0/0.bmp: Permission denied" in result.text

    tiny.launcher = None
    tiny.run_workflow()
    assert tiny.read_text(TABLE) == expected_table


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('ROOT.rename("moved")', 'Path("moved").rename(ROOT)'),
        (
            f'content = {FRAME_EXPRESSION}.read_bytes(); {FRAME_EXPRESSION}.write_bytes(b"")',
            f"{FRAME_EXPRESSION}.write_bytes(content)",
        ),
    ],
    ids=["moved and restored", "truncated and restored"],
)
def test_data_change_during_a_job_fails_it(tiny, before, after):
    expected_scores = tiny.read_text(SCORES)
    write_modifying_cropper(tiny, before, after)
    result = tiny.try_workflow(f"results/{SCORES}", "--jobs", "1", **MODIFYING_CONFIG)
    assert result.exit_code != 0 and "person_0/0" in result.text
    assert "Traceback" not in result.text

    (tiny.directory / "modify").unlink()
    tiny.run_workflow(f"results/{SCORES}", **MODIFYING_CONFIG)
    assert tiny.read_text(SCORES) == expected_scores


def test_code_change_during_a_run_fails_it(tiny):
    write_modifying_cropper(tiny, 'Path("lab/consts.py").write_text("POWER = 3.0")', "pass")
    result = tiny.try_workflow(**MODIFYING_CONFIG)
    assert result.exit_code != 0 and "consts.py changed" in result.text


def test_swap_of_videos_with_equal_size_and_mtime_is_detected(tiny):
    for path in tiny.directory.glob("videos/*/*/*"):
        os.utime(path, (1e9, 1e9))
    tiny.run_workflow()
    original_scores = tiny.read_text(SCORES)
    first, second = (tiny.directory / f"videos/person_{index}/0" for index in (0, 1))
    temporary_path = first.rename(tiny.directory / "swapped_video")
    second.rename(first)
    temporary_path.rename(second)
    tiny.run_workflow()
    incremental_scores = tiny.read_text(SCORES)

    shutil.rmtree(tiny.directory / "results")
    tiny.run_workflow(f"results/{SCORES}")
    assert tiny.read_text(SCORES) == incremental_scores != original_scores


def test_moved_dataset_and_touched_cache_rebuild_nothing(tiny):
    shutil.copytree(tiny.directory / "videos", tiny.directory / "copied", copy_function=shutil.copy)
    shutil.rmtree(tiny.directory / "videos")
    datasets = {"mine": {"root": str(tiny.directory / "copied")}}
    assert tiny.run_workflow(datasets=datasets).job_counts == {}
    cached_paths = list(tiny.directory.glob("results/cache/mine/faces/*/*"))
    assert cached_paths
    for path in cached_paths:
        path.touch()
    assert tiny.count_pending_jobs("--rerun-triggers", "mtime", "params", datasets=datasets) == {}


def test_removed_subject_is_purged_from_the_cache_of_all_settings(tiny):
    for video_index in (0, 1):
        write_synthetic_video(tiny.directory / "videos", 9, video_index, subject="Withdrawn")
    tiny.run_workflow(
        CONTACT_SHEET, datasets={"mine": {"shards": 2}}, trackers={"haar": {"min_face": 30}}
    )
    tiny.run_workflow(methods={"custom": {"features": {"size": 6}}})
    assert find_files_containing(tiny, "Withdrawn")

    shutil.rmtree(tiny.directory / "videos/Withdrawn")
    tiny.count_pending_jobs()
    assert find_files_containing(tiny, "Withdrawn"), "a dry run deletes nothing"
    tiny.run_workflow()
    assert find_files_containing(tiny, "Withdrawn") == []
    assert not (tiny.directory / CONTACT_SHEET).exists()


def test_cached_file_with_a_corrupt_lineage_sidecar_is_rebuilt(tiny):
    (sidecar,) = tiny.directory.glob("results/cache/mine/faces/*/1of1.*.json")
    lineage = sidecar.read_text()
    assert "1of1" in lineage
    sidecar.write_text(lineage.replace("1of1", "1of0"))
    assert tiny.run_workflow(CONTACT_SHEET).job_counts["detect_faces"] == 1
