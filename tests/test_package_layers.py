"""A lower layer never imports a higher one, whose code would then enter its cache keys."""

import re
from pathlib import Path

import pytest

import facereel


def find_imported_packages(package_name):
    paths = (Path(facereel.__file__).parent / package_name).rglob("*.py")
    pattern = re.compile(r"^\s*(?:from|import) facereel(?:\.| import )(\w+)", re.MULTILINE)
    return {name for path in paths for name in pattern.findall(path.read_text())}


@pytest.mark.parametrize(
    ("lower_package", "higher_package"),
    [("datasets", "media"), ("pretrained", "faces"), ("matchers", "scores")],
)
def test_imports_run_in_one_direction(lower_package, higher_package):
    assert higher_package not in find_imported_packages(lower_package)
    assert "errors" in find_imported_packages(lower_package)
