"""quickstart.py on mocked platforms, up to the first command that it would run."""

import platform
import runpy
import shutil
import subprocess
import sys

import pytest

from workspace import ROOT

SUPPORTED_LINUX = "Linux", "x86_64", "2.36"


class InterceptedCommandError(Exception):
    """Raised in place of starting a process. Its `args` are the command."""


def intercept_command(command, **options):
    raise InterceptedCommandError(*map(str, command))


@pytest.fixture
def get_first_command(tmp_path, monkeypatch):
    """A function that runs a copy of quickstart.py on the platform that its arguments describe."""

    def run_quickstart(system, machine, release, python_version="3.14.0", programs=("cc",)):
        """`release` is that of macOS or of glibc, and `programs` are those on the PATH."""
        for name in ("quickstart.py", "pyproject.toml", ".python-version"):
            shutil.copy(ROOT / name, tmp_path)
        shutil.copytree(ROOT / "envs", tmp_path / "envs")
        libc = ("glibc", release) if system == "Linux" and release else ("", "")
        with monkeypatch.context() as patch:
            patch.setattr(platform, "system", lambda: system)
            patch.setattr(platform, "machine", lambda: machine)
            patch.setattr(platform, "libc_ver", lambda: libc)
            patch.setattr(platform, "mac_ver", lambda: (release, ("", "", ""), machine))
            patch.setattr(platform, "python_version_tuple", lambda: python_version.split("."))
            patch.setattr(shutil, "which", {name: f"/bin/{name}" for name in programs}.get)
            patch.setattr(subprocess, "run", intercept_command)
            patch.setattr(subprocess, "call", intercept_command)
            patch.setattr(sys, "argv", ["quickstart.py", "demo"])
            with pytest.raises(InterceptedCommandError) as intercepted:
                runpy.run_path(str(tmp_path / "quickstart.py"), run_name="__main__")
        return intercepted.value.args

    return run_quickstart


@pytest.mark.parametrize(
    ("host", "expected_hint"),
    [
        (("Darwin", "x86_64", "15.1"), "container"),
        (("Darwin", "arm64", "14.7"), "container"),
        (("Linux", "x86_64", "2.17"), "container"),
        (("Linux", "x86_64", ""), "container"),
        (("Linux", "ppc64le", "2.36"), "container"),
        (("Windows", "AMD64", ""), "container"),
        ((*SUPPORTED_LINUX, "3.13.2"), "Install python3.14"),
        ((*SUPPORTED_LINUX, "3.15.1"), "Install python3.14"),
        ((*SUPPORTED_LINUX, "3.14.0", ()), "immutables"),
    ],
)
def test_unsupported_host_is_rejected_before_installation(get_first_command, host, expected_hint):
    with pytest.raises(SystemExit, match=rf"Python 3\.14.*glibc 2\.28.*macOS 15.*{expected_hint}"):
        get_first_command(*host)


@pytest.mark.parametrize(
    "host",
    [("Linux", "x86_64", "2.28"), ("Linux", "aarch64", "2.39"), ("Darwin", "arm64", "26.0")],
)
def test_supported_host_creates_the_environment(get_first_command, host):
    assert get_first_command(*host)[:3] == (sys.executable, "-m", "venv")


def test_required_python_is_found_on_the_path(get_first_command):
    command = get_first_command(*SUPPORTED_LINUX, "3.15.1", ("cc", "python3.14"))
    assert command[0] == "/bin/python3.14"


@pytest.mark.parametrize(("venv_version", "expected_module"), [("3.11", "venv"), ("3.14", "pip")])
def test_environment_is_recreated_only_for_another_python_version(
    get_first_command, tmp_path, venv_version, expected_module
):
    (tmp_path / f".venv/lib/python{venv_version}/site-packages/pip").mkdir(parents=True)
    assert get_first_command(*SUPPORTED_LINUX)[2] == expected_module


def test_environment_without_pip_is_completed_and_not_cleared(get_first_command, tmp_path):
    (tmp_path / ".venv/lib/python3.14/site-packages").mkdir(parents=True)
    command = get_first_command(*SUPPORTED_LINUX)
    assert command[1:] == ("-m", "venv", str(tmp_path.resolve() / ".venv"))
