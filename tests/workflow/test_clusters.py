"""The cluster profiles, the local resource limits, and the workflow as a Snakemake module."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from doc_examples import read_code_blocks
from facereel.config.defaults import merge_config
from tiny_project import TABLE, write_synthetic_video
from workspace import ROOT, Workspace

# A method that is fitted on each fold, so its jobs need the protocol and one another's outputs.
LEARNED_SCORES = "mine/scores/learned.csv"
FAST_POLLING = {"seconds-between-status-checks": 1}
# The test's Slurm has no accounting database, and no other users who need a polling limit.
SLURM_OVERRIDES = FAST_POLLING | {
    "slurm-status-command": "squeue",
    "slurm-init-seconds-before-status-checks": 1,
    "slurm-no-account": True,
    "retries": 0,
}
UNSHARE_COMMAND = "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"


def read_profile(name):
    return yaml.safe_load((ROOT / "profiles" / name / "profile.yaml").read_text())


def write_profile(name, directory, overrides):
    """Write the profile `name` with `overrides` under `directory`; return the option for it."""
    (directory / name).mkdir()
    (directory / name / "profile.yaml").write_text(yaml.safe_dump(read_profile(name) | overrides))
    return "--profile", str(directory / name)


@pytest.fixture
def mock_commands(tmp_path, monkeypatch):
    """A function that puts Bash scripts first on the PATH, named by their keywords."""

    def write_scripts(**scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return write_scripts


@pytest.mark.skipif(
    not os.environ.get("FACEREEL_TEST_SLURM"), reason="needs root and Slurm; see .ci/run"
)
def test_slurm_scores_equal_local_scores(tiny, tmp_path):
    """The tracks are already cached, since each Slurm job starts Snakemake twice."""
    cluster = tiny.copy(tmp_path / "cluster")
    for stage_name in ("faces", "features"):
        shutil.rmtree(cluster.directory / "results/cache/mine" / stage_name)
    target = f"results/{LEARNED_SCORES}"
    job_counts = cluster.count_pending_jobs(target)
    assert {"detect_faces", "extract_features", "fit_model", "export_scores"} <= set(job_counts)

    slurm_script = Path(__file__).with_name("with_slurm.sh")
    command = cluster.build_command(target, *write_profile("slurm", tmp_path, SLURM_OVERRIDES))
    process = subprocess.run(
        [*UNSHARE_COMMAND, "bash", slurm_script, *command],
        cwd=cluster.directory,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert process.returncode == 0, process.stderr
    assert process.stderr.count("has been submitted with SLURM jobid") == sum(job_counts.values())
    tiny.run_workflow(target)
    assert cluster.read_text(LEARNED_SCORES) == tiny.read_text(LEARNED_SCORES)


def test_face_networks_are_fetched_on_the_submit_host(tmp_path, mock_commands):
    mock_commands(qsub="exit 1")
    options = write_profile("cluster", tmp_path, FAST_POLLING)
    workspace = Workspace(tmp_path / "project")
    result = workspace.run_workflow("results/cache/face_networks.zip", *options)
    assert "localrule fetch_face_networks" in result.text


def test_killed_job_is_retried_with_twice_the_memory(tiny, tmp_path, mock_commands):
    """The first job never starts. As in PBS, `qstat` reports a finished job only with -x.

    The second runs while the config's plug-in is missing, so it would fail if it planned again.
    """
    plugin_path = tiny.directory / "custom.py"
    mock_commands(
        qsub=f"""
            cd "{tmp_path}"
            echo "$*" >> submitted
            if [ -e 1 ]; then
                mv "{plugin_path}" hidden.py
                bash "${{@: -1}}" > /dev/null 2>&1; echo $? > 2; echo 2
                mv hidden.py "{plugin_path}"
            else echo 271 > 1; echo 1; fi""",
        qstat=f"""
            [[ $1 = *x* ]] || exit 35
            printf 'job_state = F\\nExit_status = %s\\n' $(< "{tmp_path}/$2")""",
    )
    expected_table = tiny.read_text(TABLE)
    (tiny.directory / "results" / TABLE).unlink()
    tiny.launcher = "timeout", "--kill-after", "5", "90"
    tiny.run_workflow(*write_profile("cluster", tmp_path, FAST_POLLING))

    submissions = (tmp_path / "submitted").read_text()
    assert re.findall(r"-N (\w+)", submissions) == ["tabulate_verification"] * 2
    first_megabytes, second_megabytes = map(int, re.findall(r"mem=(\d+)mb", submissions))
    assert second_megabytes == 2 * first_megabytes
    assert tiny.read_text(TABLE) == expected_table


def test_manifest_of_a_target_is_purged_with_a_subject_that_it_names(tiny, tmp_path, mock_commands):
    def find_manifests_naming(subject):
        paths = tiny.directory.glob("results/**/*.job.json")
        return [path for path in paths if subject in path.read_text()]

    mock_commands(qsub="exit 1")
    for video_index in (0, 1):
        write_synthetic_video(tiny.directory / "videos", 9, video_index, subject="Withdrawn")
    tiny.run_workflow()
    options = write_profile("cluster", tmp_path, FAST_POLLING | {"retries": 0})
    tiny.try_workflow("results/mine/crops", *options)
    assert any("crops" in path.read_text() for path in find_manifests_naming("Withdrawn"))

    shutil.rmtree(tiny.directory / "videos/Withdrawn")
    tiny.run_workflow()
    assert find_manifests_naming("Withdrawn") == []


@pytest.mark.parametrize(("gpu_count", "gpu_request"), [(0, ""), (2, ":ngpus=2")])
def test_generic_profile_requests_gpus_only_if_a_job_does(mock_commands, gpu_count, gpu_request):
    mock_commands(qsub='echo "$5"')
    resources = SimpleNamespace(gpu=gpu_count, mem_mb=5, runtime=1)
    template = read_profile("cluster")["cluster-generic-submit-cmd"]
    command = template.format(rule="a", threads=1, resources=resources)
    assert subprocess.getoutput(command) == f"select=1:ncpus=1:mem=5mb{gpu_request}"


@pytest.mark.parametrize(
    ("qstat_output", "expected_status"),
    [
        ("job_state = Q", "running"),
        ("job_state = R; Exit_status = -3", "running"),
        ("job_state = F; Exit_status = 0", "success"),
        ("job_state = C; exit_status = 0", "success"),
        ("job_state = F; Exit_status = 271", "failed"),
        ("job_state = F", "failed"),
        ("qstat: cannot connect to server", "running"),
        ("qstat: Unknown Job Id 7", "success"),
        ("qstat: command not found", ""),
    ],
)
def test_generic_profile_parses_the_job_status(mock_commands, qstat_output, expected_status):
    mock_commands(qstat=f"echo '{qstat_output}'")
    command = f"{read_profile('cluster')['cluster-generic-status-cmd']} '7'"
    process = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert process.stdout.strip() == expected_status
    assert (process.returncode == 0) == bool(expected_status)


@pytest.mark.parametrize(
    ("options", "expected_cores"),
    [(["-j16"], 16), (["--cores", "3", "-j16"], 3), (["--profile", "one_core"], 1), ([], None)],
)
def test_cores_follow_the_options_and_memory_is_always_limited(tiny, options, expected_cores):
    (tiny.directory / "one_core").mkdir()
    (tiny.directory / "one_core/profile.yaml").write_text("cores: 1\n")
    (tiny.directory / "results/mine/videos.csv").unlink()
    tiny.cores = options
    output = tiny.run_workflow("results/mine/videos.csv").text
    assert f"Provided cores: {expected_cores or len(os.sched_getaffinity(0))}" in output
    limit_megabytes = int(re.search(r"Provided resources: mem_mb=\D*(\d+)", output)[1])
    total_megabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e6
    assert 500 < limit_megabytes < total_megabytes


@pytest.mark.parametrize(
    ("options", "expected_limits"), [([], []), (["--max-jobs-per-timespan=7/1s"], ["7"])]
)
def test_local_job_rate_is_unlimited_by_default(tiny, options, expected_limits):
    output = tiny.run_workflow("results/mine/videos.csv", "--verbose", *options).text
    assert re.findall(r"Submitting maximum (\d+)", output) == expected_limits


def test_workflow_runs_as_a_snakemake_module(tiny):
    (example,) = (block for block in read_code_blocks("clusters.md") if block.startswith("module "))
    assert "/path/to/facereel" in example
    (tiny.directory / "Snakefile").write_text(example.replace("/path/to/facereel", str(ROOT)))
    tiny.workflow = tiny.directory
    tiny.config = {"facereel": merge_config(tiny.base_config, tiny.config)}
    target = f"faces/{TABLE}"
    tiny.run_workflow(target)
    assert (tiny.directory / target).read_text() == tiny.read_text(TABLE)
    assert tiny.count_pending_jobs(target) == {}
    assert "facereel_tabulate_verification" in tiny.count_pending_jobs(target, facereel={"seed": 1})
