"""A working directory in which tests call Snakemake as a user would."""

import atexit
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import yaml

import fork_server
from facereel.config.defaults import merge_config
from facereel.datasets.limits import MAX_IMAGE_PIXELS

ROOT = Path(__file__).resolve().parents[1]
WORKFLOW_FILES = ("Snakefile", "config.yaml", "rules", "envs", "profiles", "workflow_scripts")
# In a namespace of its own, root is bound by permissions like anyone else.
UNPRIVILEGED = ("unshare", "--user") if os.geteuid() == 0 else ()


@cache
def start_fork_server():
    """Return the socket of this process's fork server, which stops when this process does."""
    directory = tempfile.TemporaryDirectory()
    socket_path = f"{directory.name}/socket"
    # OpenCV reads these at import, and a job would have them by then.
    variables = {"OPENCV_FOR_THREADS_NUM": "1", "OPENCV_IO_MAX_IMAGE_PIXELS": str(MAX_IMAGE_PIXELS)}
    server = subprocess.Popen(
        [sys.executable, "-P", fork_server.__file__, "serve", socket_path],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
    )
    atexit.register(directory.cleanup)
    atexit.register(server.kill)
    assert server.stdout.readline(), "The fork server failed to start."
    return socket_path


@dataclass
class CommandResult:
    exit_code: int
    text: str
    """Its stdout and stderr."""

    @property
    def job_counts(self):
        """The number of planned jobs of each rule."""
        if "Nothing to be done" in self.text:
            return {}
        table = self.text.split("Job stats:")[1].split("\ntotal")[0]
        return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.M)}


def run_python(arguments, directory):
    """Run `python ARGUMENTS`, a script or `-m` and a module, in `directory` on the fork server."""
    with open(os.devnull) as stdin, tempfile.TemporaryFile("w+") as output:  # noqa: PTH123
        streams = stdin.fileno(), output.fileno(), output.fileno()
        exit_code = fork_server.run_in_fork(start_fork_server(), arguments, directory, streams)
        output.seek(0)
        return CommandResult(exit_code, output.read())


@dataclass
class Workspace:
    """conftest.py sets `base_config`, so that nothing is downloaded."""

    directory: Path
    targets: tuple = ()
    config: dict | None = None
    workflow: Path = ROOT
    cores: tuple = ("--cores", "2")
    launcher: tuple | None = None
    """If set, even empty, a real process is started with this prefix, and not a fork."""

    def build_command(self, *arguments, **overrides):
        """Write the config with `overrides`. Targets among `arguments` replace the default ones."""
        self.directory.mkdir(parents=True, exist_ok=True)
        config = merge_config(merge_config(self.base_config, self.config or {}), overrides)
        overlay = self.directory / "overlay.yaml"
        overlay.write_text(yaml.safe_dump(config))
        targets = () if arguments and not arguments[0].startswith("-") else self.targets
        snakemake = [sys.executable, "-m", "snakemake", "--snakefile", self.workflow / "Snakefile"]
        return [*snakemake, *targets, *arguments, *self.cores, "--configfile", overlay]

    def try_workflow(self, *arguments, **overrides):
        command = self.build_command(*arguments, **overrides)
        if self.launcher is None:
            return run_python(command[1:], self.directory)
        process = subprocess.run(
            [*self.launcher, *command], cwd=self.directory, capture_output=True, text=True
        )
        return CommandResult(process.returncode, process.stdout + process.stderr)

    def run_workflow(self, *arguments, **overrides):
        result = self.try_workflow(*arguments, **overrides)
        assert result.exit_code == 0, result.text
        return result

    def count_pending_jobs(self, *arguments, **overrides):
        return self.run_workflow(*arguments, "--dry-run", **overrides).job_counts

    def get_rejection_message(self, *arguments, **overrides):
        """Return the one message with which a run fails before any job."""
        result = self.try_workflow(*arguments, **overrides)
        assert result.exit_code != 0
        assert "Traceback" not in result.text and "Job stats" not in result.text, result.text
        # Removed data is deleted, and that is reported, even if the run then fails.
        text = re.sub(r"facereel: Deleted .*\n", "", result.text)
        assert text.count("facereel: ") == 1, result.text
        return text.split("facereel: ")[1]

    def run_cli(self, *arguments):
        """Run the `facereel` command with `arguments`."""
        return run_python([ROOT / "tests/run_cli.py", *arguments], self.directory)

    def read_table(self, name):
        return pd.read_csv(self.directory / "results" / name, keep_default_na=False)

    def read_text(self, name):
        return (self.directory / "results" / name).read_text()

    def copy(self, directory):
        shutil.copytree(self.directory, directory, symlinks=True)
        return Workspace(directory, self.targets, self.config, self.workflow)

    def use_workflow_copy(self):
        """Switch to a copy of the workflow, with new modification times, that a test may edit."""
        self.workflow = self.directory / "clone"
        self.workflow.mkdir()
        for name in WORKFLOW_FILES:
            if (ROOT / name).is_dir():
                shutil.copytree(
                    ROOT / name,
                    self.workflow / name,
                    copy_function=shutil.copy,
                    ignore=shutil.ignore_patterns("__pycache__"),
                )
            else:
                shutil.copy(ROOT / name, self.workflow)
