"""Set up .venv from the pinned requirements, then run the demo or the tests.

python3 quickstart.py demo [SNAKEMAKE ARGUMENTS]
python3 quickstart.py test [PYTEST ARGUMENTS]
"""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = ROOT / ".venv"
VENV_PYTHON = VENV_DIRECTORY / "bin" / "python"
PYTHON_VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
PREREQUISITES = (
    f"facereel needs Python {PYTHON_VERSION} and a C compiler, on Linux with glibc 2.28 or newer "
    "(x86-64 or ARM64), or on macOS 15 or newer with Apple silicon."
)
# Each task's requirements file in envs/, and its module with arguments.
TASKS = {
    "demo": ("requirements.txt", ["snakemake", "demo"]),
    "test": ("requirements-dev.txt", ["pytest"]),
}


def run_module(*arguments: "str | Path") -> None:
    """Run `python -m` with `arguments` in the virtual environment, and exit if that fails."""
    exit_code = subprocess.call([VENV_PYTHON, "-m", *arguments], cwd=ROOT)
    if exit_code:
        sys.exit(exit_code)


def parse_version(text: str) -> tuple[int, ...]:
    """Return the numbers in the version `text`."""
    return tuple(map(int, re.findall(r"\d+", text)))


def check_platform() -> None:
    """Exit if a pinned package has no wheel here: pip would fail late, or compile for hours."""
    system, machine = platform.system(), platform.machine()
    if system == "Darwin":
        release = platform.mac_ver()[0]
        has_wheels = machine == "arm64" and parse_version(release) >= (15,)
    else:
        libc_name, release = platform.libc_ver()
        has_wheels = (
            (system, libc_name) == ("Linux", "glibc")
            and parse_version(release) >= (2, 28)
            and machine in ("x86_64", "aarch64")
        )
    if not has_wheels:
        sys.exit(f"{PREREQUISITES} This is {system} {release} ({machine}). Use a Linux container.")


def find_python() -> str:
    """Return this interpreter if it has the required version, or else one on the PATH."""
    version = ".".join(platform.python_version_tuple()[:2])
    required_name = f"python{PYTHON_VERSION}"
    python = sys.executable if version == PYTHON_VERSION else shutil.which(required_name)
    if python is None:
        sys.exit(f"{PREREQUISITES} This is Python {version}. Install {required_name} beside it.")
    return python


def create_environment(*, clear: bool) -> None:
    """Create the virtual environment. With `clear`, delete its current content first."""
    python = find_python()
    if not shutil.which("cc"):
        sys.exit(f"{PREREQUISITES} Install a C compiler: pip compiles `immutables` for Snakemake.")
    options = ["--clear"] if clear else []
    subprocess.run([python, "-m", "venv", *options, VENV_DIRECTORY], cwd=ROOT, check=True)


def install_requirements(path: Path) -> None:
    """Install facereel and the requirements at `path`, unless that was done in this directory."""
    marker_path = VENV_DIRECTORY / f"installed-{path.name}"
    expected_marker = bytes(ROOT) + path.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if marker_path.exists() and marker_path.read_bytes() == expected_marker:
        return
    library_directory = VENV_DIRECTORY / "lib" / f"python{PYTHON_VERSION}"
    if not (library_directory / "site-packages" / "pip").is_dir():
        # Another Python's environment is replaced. One that only lacks pip keeps its packages.
        create_environment(clear=not library_directory.is_dir())
    print(f"Installing {path.name} into {VENV_DIRECTORY}", flush=True)
    run_module("pip", "install", "--quiet", "--requirement", path, "--editable", ROOT)
    marker_path.write_bytes(expected_marker)


def abridge_table(markdown: str) -> str:
    """Return the first block of columns of the table `markdown`, and its caption."""
    first_block, *_, caption = markdown.split("\n\n")
    return f"{first_block}\n\n{caption}"


def main() -> None:
    check_platform()
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirements_name, command = TASKS[sys.argv[1]]
    install_requirements(ROOT / "envs" / requirements_name)
    run_module(*command, *sys.argv[2:])
    if sys.argv[1:] == ["demo"]:
        for table_name in ("demo_verification.md", "demo_identification.md"):
            print(abridge_table((ROOT / "results" / table_name).read_text(encoding="utf-8")))
        print("The full tables and the curves are in results/. Next: source .venv/bin/activate")


if __name__ == "__main__":
    main()
