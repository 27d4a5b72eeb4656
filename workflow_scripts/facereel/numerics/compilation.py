"""Numba's `njit`, with a cache that is safe when several machines share one installation."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.registry import cpu_target
from platformdirs import user_cache_path

from facereel.hashing import hash_json
from facereel.storage.atomic import is_writable


@cache
def _find_cache_directory() -> Path | None:
    """Return a writable cache directory for this CPU type, or None if there is none.

    In a shared directory, two CPU types that compile concurrently can load each other's code.
    """
    cpu_hash = hash_json(cpu_target.target_context.codegen().magic_tuple())
    if configured_root := os.environ.get("NUMBA_CACHE_DIR"):
        roots = [Path(configured_root)]
    else:
        roots = [Path(__file__).with_name("__pycache__"), user_cache_path("facereel")]
    return next(filter(is_writable, (root / cpu_hash for root in roots)), None)


def has_avx512() -> bool:
    """Return whether kernels are compiled for AVX-512."""
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]


def compile_kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that applies `numba.njit(**options)` and caches the machine code.

    If no cache directory is writable, each process compiles the function again.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        cache_directory = _find_cache_directory()
        previous_directory = numba.config.CACHE_DIR  # type: ignore[attr-defined]
        numba.config.CACHE_DIR = str(cache_directory)  # type: ignore[attr-defined]
        try:
            return numba.njit(cache=cache_directory is not None, **options)(function)
        finally:
            numba.config.CACHE_DIR = previous_directory  # type: ignore[attr-defined]

    return compile_function
