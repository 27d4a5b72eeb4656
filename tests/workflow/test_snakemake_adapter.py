"""The assumptions of rules/snakemake_adapter.smk that no test of a behaviour covers by itself.

test_clusters.py covers the default cores, the local resource limits, the job rate and the results
directory of a module. test_stale_targets.py covers forced rebuilds and `ancient` inputs, and
test_console_output.py the replaced log handler and the list of pending jobs.
"""

import re

import pytest

from workspace import ROOT, Workspace

DOCUMENTED_ATTRIBUTES = {"snakefile", "source_path", "basedir", "current_basedir"}
SNAKEFILE = f"""
include: "{ROOT}/rules/snakemake_adapter.smk"

def print_state(wildcards):
    names = ["is_main_process", "is_real_run", "uses_conda", "may_rebuild_existing_files"]
    state = [name for name in names if globals()[name]()]
    if is_real_run() and runs_jobs_locally():
        state.append("runs_jobs_locally")
    print("state:", *state, get_results_directory())
    return []

rule example:
    input: print_state
    output: "out"
    shell: "touch out"
"""


def test_only_the_adapter_uses_undocumented_attributes():
    for path in [ROOT / "Snakefile", *(ROOT / "rules").glob("*.smk")]:
        attributes = set(re.findall(r"(?<![\w/.])workflow\.(\w+)", path.read_text()))
        assert (attributes <= DOCUMENTED_ATTRIBUTES) == (path.name != "snakemake_adapter.smk"), path


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "is_main_process is_real_run runs_jobs_locally results"),
        (["--dry-run"], "is_main_process results"),
        (["--touch"], "is_main_process results"),
        (["--summary"], "is_main_process results"),
        (["--dry-run", "--use-conda"], "is_main_process uses_conda results"),
        (
            ["--dry-run", "--forcerun", "example"],
            "is_main_process may_rebuild_existing_files results",
        ),
        (
            ["--dry-run", "--rerun-triggers", "code"],
            "is_main_process may_rebuild_existing_files results",
        ),
        (["--dry-run", "--rerun-incomplete"], "is_main_process may_rebuild_existing_files results"),
        (["--mode", "subprocess"], "results"),
        (
            [
                "--executor",
                "cluster-generic",
                "--cluster-generic-submit-cmd",
                "false",
                "--jobs",
                "1",
            ],
            "is_main_process is_real_run results",
        ),
    ],
)
def test_run_state_follows_the_command_line(tmp_path, options, expected):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    result = Workspace(tmp_path, workflow=tmp_path).try_workflow(
        "--rerun-triggers", "mtime", *options
    )
    assert f"state: {expected}\n" in result.text
