"""After a crash, a full disk or a corrupt file, the same command gives the original scores."""

import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time
from base64 import urlsafe_b64encode
from contextlib import suppress

import psutil
import pytest

from facereel.config.defaults import merge_config
from tiny_project import SCORES, TABLE, write_stills

# In the order in which they run.
KILLED_RULES = (
    "find_people",
    "detect_faces",
    "extract_features",
    "build_dictionary",
    "rank_stills",
    "aggregate_ranks",
    "cut_signatures",
    "score_pairs",
    "plot_curves",
)
STAGES_FROM_FACES = "faces", "detection_stats", "features", "templates", "scores"
# Smaller than a shard of the faces of `ytf`, and larger than any log.
MAX_FILE_BYTES = 100_000
HANGING_MATCHER = """
import os, signal, subprocess, time
from pathlib import Path

def score(probe, gallery):
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "60"])
    Path("pids.tmp").write_text(f"{os.getpid()} {child.pid}")
    Path("pids.tmp").rename("pids")
    time.sleep(60)
"""


def list_mtimes(directory):
    return {path: path.stat().st_mtime_ns for path in [directory, *directory.rglob("*")]}


def delete_stages(workspace, source_name, stage_names):
    for stage_name in stage_names:
        shutil.rmtree(workspace.directory / "results/cache" / source_name / stage_name)


def truncate_files(directory, pattern):
    """Truncate each match of `pattern` at the end of a line, so that a CSV file still parses."""
    paths = list(directory.glob(pattern))
    assert paths
    for path in paths:
        path.write_bytes(path.read_bytes()[:-60].rpartition(b"\n")[0] + b"\n")


def kill_during_rule(workspace, rule):
    """Start a run, and SIGKILL it and its jobs once a job of `rule` has opened its log."""
    shutil.rmtree(workspace.directory / "results/logs")
    with subprocess.Popen(
        workspace.build_command(),
        cwd=workspace.directory,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        output = ""
        while not (match := re.search(rf"rule {rule}:\n.*?log: (\S+)\n", output, re.S)):
            line = process.stderr.readline()
            assert line, f"{rule} never started:\n{output}"
            output += line
        log_path = workspace.directory / match[1]
        while not log_path.exists():
            assert process.poll() is None
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


def test_run_resumes_after_sigkill_in_each_stage_without_touching_the_dataset(tiny):
    write_stills(tiny.directory / "photos")
    overrides = {"stills": {"root": "photos"}, "verification_methods": ["ranked"]}
    tiny.config = merge_config(tiny.config, overrides)
    tiny.targets = ("results/mine_roc.pdf",)
    dataset_mtimes = list_mtimes(tiny.directory / "videos")
    # The stages that are not killed stay cached, since a real process is slow to start.
    tiny.run_workflow("results/mine/scores/ranked.csv", "results/mine/stills.csv")
    expected_scores = tiny.read_text("mine/scores/ranked.csv")
    (tiny.directory / "results/mine/scores/ranked.csv").unlink()
    delete_stages(tiny, "mine", ["tracks", *STAGES_FROM_FACES])

    for rule in KILLED_RULES:
        if rule == "build_dictionary":
            # It reads only the stills, so an earlier run would already have rebuilt it.
            delete_stages(tiny, "mine", ["dictionary"])
        kill_during_rule(tiny, rule)
        if rule == KILLED_RULES[-1]:
            tiny.run_workflow("--unlock")
        else:
            # This is what --unlock does, without Snakemake's start-up time.
            shutil.rmtree(tiny.directory / ".snakemake/locks")

    result = tiny.run_workflow(*tiny.targets, "results/mine/scores/ranked.csv")
    assert "detect_faces" not in result.job_counts
    assert tiny.read_text("mine/scores/ranked.csv") == expected_scores
    assert list_mtimes(tiny.directory / "videos") == dataset_mtimes


@pytest.mark.parametrize(
    "options", [[], ["--rerun-incomplete"], ["--rerun-incomplete", "--workflow-profile", "none"]]
)
def test_incomplete_marker_on_a_finished_file_does_not_block_a_target(tiny, options):
    """Snakemake leaves that marker if it is killed just after a job has written its output."""
    (features_path,) = tiny.directory.glob("results/cache/mine/features/*/*.h5")
    marker_name = urlsafe_b64encode(bytes(features_path.relative_to(tiny.directory))).decode()
    (tiny.directory / ".snakemake/incomplete" / marker_name).write_text('{"external_jobid": null}')
    tiny.run_workflow(*options, statistics={"draws": 21})
    assert "21 bootstrap resamples" in tiny.read_text("mine_verification.md")


def test_full_disk_is_reported_and_the_next_run_finishes(ytf):
    def limit_file_size():
        # Past this size, a write fails just as it does on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))

    score_file = "ytf/scores/rank_aggregation.csv"
    ytf.targets = (f"results/{score_file}",)
    ytf.run_workflow()
    expected_scores = ytf.read_text(score_file)
    (ytf.directory / "results" / score_file).unlink()
    delete_stages(ytf, "ytf", STAGES_FROM_FACES)

    process = subprocess.run(
        ytf.build_command(progress=True),
        cwd=ytf.directory,
        preexec_fn=limit_file_size,
        capture_output=True,
        text=True,
    )
    assert process.returncode != 0 and "The disk is full" in process.stderr
    assert not list(ytf.directory.glob("results/cache/ytf/faces/*/*.h5"))
    ytf.run_workflow()
    assert ytf.read_text(score_file) == expected_scores


def test_truncated_targets_are_rebuilt(tiny):
    expected_texts = {name: tiny.read_text(name) for name in (TABLE, SCORES)}
    for name in expected_texts:
        truncate_files(tiny.directory, f"results/{name}")
    assert tiny.run_workflow().job_counts["export_scores"] == 1
    assert {name: tiny.read_text(name) for name in expected_texts} == expected_texts


def test_corrupt_cached_file_is_reported_with_a_command_that_fixes_it(tiny):
    expected_scores = tiny.read_text(SCORES)
    truncate_files(tiny.directory, "results/cache/mine/scores/*/*.h5")
    (tiny.directory / "results" / SCORES).unlink()
    result = tiny.try_workflow(f"results/{SCORES}")
    assert result.exit_code != 0

    suggested_command = shlex.split(re.search(r"Run `(.*?)`", result.text)[1])
    subprocess.run(suggested_command, cwd=tiny.directory, check=True)
    tiny.run_workflow(f"results/{SCORES}")
    assert tiny.read_text(SCORES) == expected_scores


def test_results_directory_inside_a_dataset_is_rejected(finished_ytf):
    message = finished_ytf.get_rejection_message(datasets={"ytf": {"root": "."}})
    assert "datasets.ytf.root" in message


@pytest.mark.parametrize("progress", [False, True])
def test_sigterm_stops_a_hanging_job_and_releases_the_lock(tiny, progress):
    (tiny.directory / "hang.py").write_text(HANGING_MATCHER)
    pid_path = tiny.directory / "pids"
    with subprocess.Popen(
        tiny.build_command(progress=progress, methods={"custom": {"matcher": {"use": "hang.py"}}}),
        cwd=tiny.directory,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            while not pid_path.exists():
                assert process.poll() is None
                time.sleep(0.05)
            job_processes = [psutil.Process(int(pid)) for pid in pid_path.read_text().split()]
            process.terminate()
            _, output = process.communicate(timeout=15)
            for job in job_processes:
                assert not job.is_running() or job.status() == psutil.STATUS_ZOMBIE
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode != 0 and "Stopped by SIGTERM" in output
    assert not list(tiny.directory.glob(".snakemake/locks/*"))
