"""The exceptions whose messages are shown to users, and how they are printed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple


class InputError(Exception):
    """Invalid data or settings. The message names the file or config key, and how to fix it."""


class EmptySourceError(InputError):
    """A root directory exists and can be listed, but holds no videos or images."""


class CorruptVideoError(Exception):
    """A video file cannot be decoded. The message is the cause, and the run continues."""


class SkipReason(NamedTuple):
    """Why a method cannot run. Captions show only `cause`, so it must name no subject or file."""

    cause: str
    hint: str

    def __str__(self) -> str:
        return f"{self.cause} {self.hint}"


def build_read_error(path: str | Path, error: OSError) -> InputError:
    """Return the error for a `path` whose read failed with the OS `error`.

    An OS error says nothing about the file's content, so it must never be cached as a result.
    """
    return InputError(
        f"Cannot read {path}: {error.strerror}. Restore the file or access to it, or remove it "
        "from the data, and run the same command again."
    )


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """On InputError, exit with only its message, which a traceback would obscure."""
    try:
        yield
    except InputError as error:
        sys.exit(f"facereel: {error}")


@cache
def log_notice(message: str) -> None:
    """Print `message` to stderr, once per process."""
    print(f"facereel: {message}", file=sys.stderr)
