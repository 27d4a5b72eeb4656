"""The syntax digest and the imports of a Python source file."""

import ast
import hashlib
import json
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from facereel.hashing import compute_file_sha256, hash_json
from facereel.storage.atomic import is_writable, write_text
from facereel.storage.digests import hash_file, hash_text

DYNAMIC_IMPORT_FUNCTIONS = ("import_module", "__import__", "spec_from_file_location", "run_path")
# Another version of Python or of this module may give another result for the same source.
PARSER_VERSION = hash_json(sys.version, compute_file_sha256(__file__))


class ParsedSource(NamedTuple):
    digest: str
    """Ignores comments, docstrings, formatting, and the messages of facereel's exceptions.
    Saved models store it, so its definition must not change."""
    imports: list[str]
    """Sorted dotted names. `from a import b` gives `a.b`, and a relative one starts with dots."""
    has_computed_imports: bool = False
    """Whether it imports a module whose name is only known at run time."""


def parse_source(path: Path) -> ParsedSource:
    """Parse the file at `path`, without running it."""
    return _parse_bytes(path.read_bytes(), path)


def parse_source_with_cache(path: Path) -> ParsedSource:
    """Return `parse_source(path)`, from a persistent cache if the file's content is unchanged.

    The cache has one entry per path, whose checksum covers the result, the source and the parser's
    version. So a stale entry and a corrupt one are both cache misses.
    """
    if (cache_directory := _find_cache_directory()) is None:
        return parse_source(path)
    source = path.read_bytes()
    entry_path = cache_directory / hash_text(str(path))
    with suppress(OSError, ValueError):
        checksum, _, result_json = entry_path.read_text(encoding="ascii").partition("\n")
        if checksum == _compute_entry_checksum(result_json, source):
            return ParsedSource(*json.loads(result_json))
    parsed_source = _parse_bytes(source, path)
    result_json = json.dumps(parsed_source)
    with suppress(OSError):
        write_text(entry_path, f"{_compute_entry_checksum(result_json, source)}\n{result_json}")
    return parsed_source


@cache
def _find_cache_directory() -> Path | None:
    parents = Path(__file__).with_name("__pycache__"), user_cache_path("facereel")
    return next(filter(is_writable, (parent / "parsed_sources" for parent in parents)), None)


def _compute_entry_checksum(result_json: str, source: bytes) -> str:
    return hashlib.sha256(f"{PARSER_VERSION}\n{result_json}\n".encode() + source).hexdigest()


def _parse_bytes(source: bytes, path: Path) -> ParsedSource:
    try:
        tree = ast.parse(source, path)
    except SyntaxError, ValueError:  # such as a compiled extension
        return ParsedSource(hash_file(path), [])
    imports: set[str] = set()
    has_computed_imports = False
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports.update(alias.name for alias in node.names)
            case ast.ImportFrom():
                prefix = "." * node.level + (f"{node.module}." if node.module else "")
                imports.update(prefix + alias.name for alias in node.names)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(module_name)), *_],
            ):
                imports.add(module_name)
            case ast.Call(ast.Name(function_name) | ast.Attribute(attr=function_name)) if (
                function_name in DYNAMIC_IMPORT_FUNCTIONS
            ):
                has_computed_imports = True
            case ast.Call(ast.Name("InputError" | "PluginError")):
                node.args = []
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return ParsedSource(hash_json(ast.unparse(tree)), sorted(imports), has_computed_imports)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
