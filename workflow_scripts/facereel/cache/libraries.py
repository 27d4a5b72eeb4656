"""The versions and builds of installed libraries, as they enter cache keys and saved models."""

from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec
from pathlib import Path

from facereel.hashing import hash_json

# facereel's numerical libraries, whose releases can change a result, by import name.
DISTRIBUTION_BY_PACKAGE = {
    "ai_edge_litert": "ai-edge-litert",
    "av": "av",
    "cv2": "opencv-contrib-python-headless",
    "flatbuffers": "flatbuffers",
    "llvmlite": "llvmlite",
    "matplotlib": "matplotlib",
    "numba": "numba",
    "numpy": "numpy",
    "onnxruntime": "onnxruntime",
    "pandas": "pandas",
    "PIL": "pillow",
    "pypdf": "pypdf",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
}
# Indirect dependencies that compute a package's results.
BACKEND_BY_PACKAGE = {"matplotlib": "PIL", "numba": "llvmlite", "sklearn": "scipy"}

_get_distributions_by_package = cache(metadata.packages_distributions)


@cache
def get_distribution_version(distribution: str) -> str | None:
    """Return the installed version of `distribution`, or None if it is not installed."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return None


def _get_package_version(package: str) -> str:
    if version := get_distribution_version(DISTRIBUTION_BY_PACKAGE[package]):
        return version
    # Another distribution may provide the package, such as onnxruntime-gpu.
    distributions = sorted(_get_distributions_by_package().get(package, ()))
    return " ".join(filter(None, map(get_distribution_version, distributions)))


def describe_numerical_library(package: str) -> str:
    """Return the names and versions of `package`, in DISTRIBUTION_BY_PACKAGE, and its backend."""
    packages = filter(None, [package, BACKEND_BY_PACKAGE.get(package)])
    return " ".join(f"{name} {_get_package_version(name)}" for name in packages)


@cache
def hash_library_build(package: str) -> str:
    """Return a digest of the version and the file checksums of the installed `package`.

    The version alone would miss a user's package that was reinstalled without a new version.
    """
    builds = []
    for name in sorted(_get_distributions_by_package()[package]):
        distribution = metadata.distribution(name)
        record_lines = [
            line
            for line in (distribution.read_text("RECORD") or "").splitlines()
            if line.startswith((f"{package}/", f"{package}.")) and ".pyc," not in line
        ]
        builds.append((distribution.version, sorted(record_lines)))
    return hash_json(builds)


def is_installed_library(spec: ModuleSpec) -> bool:
    """Return whether the top-level module `spec` is installed, and not in editable mode."""
    locations = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
    is_in_site_packages = all(
        {"site-packages", "dist-packages"} & set(Path(location).parts) for location in locations
    )
    return is_in_site_packages and spec.name in _get_distributions_by_package()
