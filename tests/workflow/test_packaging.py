"""The wheel, the pinned requirements, and what must hold for an installed package."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile

import yaml
from packaging.requirements import Requirement

from workspace import ROOT, UNPRIVILEGED

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FACEREEL_COMMAND = sys.executable, "-c", "from facereel.cli.main import main; main()"


def read_pins(file_name):
    return (ROOT / "envs" / file_name).read_text().splitlines()


def read_conda_pins(file_name):
    return yaml.safe_load((ROOT / "envs" / file_name).read_text())["dependencies"][-1]["pip"]


def parse_package_names(requirements):
    return {Requirement(line).name for line in requirements}


def strip_markers(requirements):
    return {line.split(" ;")[0] for line in requirements}


def test_read_only_install_runs_its_bundled_workflow_in_any_directory(ytf, tmp_path):
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build_command, cwd=ROOT, check=True, capture_output=True)
    site_directory = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        module_path = "matchers/rank_aggregation/markov.py"
        assert sum(name.endswith(module_path) for name in wheel.namelist()) == 1
        wheel.extractall(site_directory)
    # It is also the home directory, so that neither is writable.
    for directory in site_directory.glob("**/"):
        directory.chmod(0o555)
    variables = {
        "HOME": str(site_directory),
        "XDG_CACHE_HOME": str(site_directory / "cache"),
        "PYTHONPATH": str(site_directory),
    }
    (ytf.directory / "results/ytf_roc.pdf").unlink()
    snakemake_command = ytf.build_command()
    arguments = snakemake_command[snakemake_command.index("--snakefile") + 2 :]

    process = subprocess.run(
        [*UNPRIVILEGED, *FACEREEL_COMMAND, "run", *arguments],
        cwd=ytf.directory,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )

    assert process.returncode == 0, process.stderr
    assert "1 of 1 steps" in process.stderr
    assert (ytf.directory / "results/ytf_roc.pdf").exists()


def test_pins_agree_with_each_other_and_with_the_package():
    pins = read_pins("requirements.txt")
    assert set(pins) <= set(read_pins("requirements-dev.txt"))
    assert read_conda_pins("science.yaml") == pins
    versions = {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, pins)}
    for dependency in map(Requirement, PROJECT["dependencies"]):
        assert versions[dependency.name] in dependency.specifier


def test_extras_are_pinned_only_for_development():
    development_names = parse_package_names(read_pins("requirements-dev.txt"))
    assert parse_package_names(PROJECT["optional-dependencies"]["onnx"]) <= development_names
    default_names = parse_package_names(read_pins("requirements.txt"))
    assert default_names.isdisjoint({"dlib", "onnxruntime", "huggingface-hub"})


def test_onnx_environment_has_the_tested_versions():
    pins = read_conda_pins("onnx.yaml")
    assert any(pin.startswith("onnxruntime==") for pin in pins)
    assert strip_markers(pins) <= strip_markers(read_pins("requirements-dev.txt"))


def test_pins_contain_no_url():
    assert not [path for path in (ROOT / "envs").iterdir() if "://" in path.read_text()]


def test_only_the_cli_imports_snakemake():
    library = ROOT / "workflow_scripts/facereel"
    importers = {
        path.relative_to(library).as_posix()
        for path in library.rglob("*.py")
        if re.search("(import|from) snakemake", path.read_text())
    }
    assert importers == {"cli/main.py", "cli/progress.py"}


def test_user_docs_have_no_command_that_needs_a_clone():
    """After `pip install`, plain `snakemake` finds no Snakefile."""
    pages = [*(ROOT / "docs").glob("*.md"), ROOT / "config.yaml", *ROOT.glob("profiles/**/*.yaml")]
    command = re.compile(r"(?:^|`|# +)snakemake [\w-]", re.M)
    assert [page.name for page in pages if command.search(page.read_text())] == ["development.md"]
