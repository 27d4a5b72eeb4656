"""Short messages for a plug-in that raises an exception or returns the wrong value."""

import errno
import inspect
import textwrap
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numpy as np

from facereel.errors import InputError

PACKAGE_DIRECTORY = Path(__file__).parents[1]
MAX_CAUSE_LENGTH = 600
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Function = Callable[..., Any]


class PluginError(InputError):
    """A component's function raised an exception, or returned an invalid value."""

    def __init__(self, message: str, function: Function | None = None) -> None:
        """The file and line of `function` are appended to `message`."""
        super().__init__(f"{message}\n  {_locate_function(function)}" if function else message)


def _format_location(file: str, line: int | None, function_name: str) -> str:
    path = Path(file)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return f"{path}, line {line}, in {function_name}"


def _is_user_file(file: str) -> bool:
    """Return whether `file` exists outside facereel, the standard library and site-packages."""
    path = Path(file)
    library_directories = PACKAGE_DIRECTORY, Path(inspect.__file__).parent
    return (
        not file.startswith("<")
        and path.is_file()
        and {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        and not any(map(path.is_relative_to, library_directories))
    )


def _locate_function(function: Function) -> str:
    code = getattr(inspect.unwrap(function), "__code__", function.__code__)
    return _format_location(code.co_filename, code.co_firstlineno, code.co_name)


def describe_exception(error: BaseException, plugin_file: str | None = None) -> str:
    """Return the type and text of `error`, and the lines of the user's code that raised it.

    Those are the lines outside any library, and in `plugin_file`, which may be installed as one.
    """
    locations = [
        _format_location(frame.filename, frame.lineno, frame.name)
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename == plugin_file or _is_user_file(frame.filename)
    ]
    cause = textwrap.shorten(f"{type(error).__name__}: {error}", MAX_CAUSE_LENGTH)
    # The outermost frame is the plug-in's hook, and the innermost is where it failed.
    return "\n  ".join([cause, *dict.fromkeys(locations[:1] + locations[-2:])])


def _raise_plugin_error(error: BaseException, function: Function) -> None:
    """Return only for an error that is not the plug-in's, such as a corrupt cache file."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_internal = Path(frame.f_code.co_filename).is_relative_to(PACKAGE_DIRECTORY)
    if isinstance(error, InputError) and is_internal:
        return
    if isinstance(error, OSError) and error.errno in DISK_FULL_ERRNOS:
        return
    cause = describe_exception(error, function.__code__.co_filename)
    # A call with the wrong arguments never enters the function.
    has_location = "\n" in cause
    message = f"`{function.__name__}` raised {cause}"
    raise PluginError(message, None if has_location else function) from error


@cache
def guard_function(function: Function) -> Function:
    """Return `function`, with whatever it raises converted to PluginError."""

    def guard_generator(items: Iterator[Any]) -> Iterator[Any]:
        try:
            yield from items
        except (Exception, SystemExit) as error:
            _raise_plugin_error(error, function)
            raise

    @wraps(function)
    def call_function(*args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except (Exception, SystemExit) as error:
            _raise_plugin_error(error, function)
            raise
        return guard_generator(result) if inspect.isgenerator(result) else result

    return call_function


@contextmanager
def add_method_names_to_errors(method_names: Sequence[str]) -> Iterator[None]:
    """Append `method_names` to the message of any PluginError."""
    try:
        yield
    except PluginError as error:
        if method_names:
            label = "Method" if len(method_names) == 1 else "Methods"
            error.args = (f"{error}\n  {label}: {', '.join(method_names)}",)
        raise


def convert_to_array(value: Any) -> np.ndarray:
    """Return `value` as an array. One that is ragged or cannot be converted gets dtype object."""
    try:
        return np.asarray(value)
    except TypeError, ValueError, RuntimeError:
        return np.array(None)


def describe_value(value: Any) -> str:
    """Return the type and shape of `value`, for a message."""
    if isinstance(value, dict):
        arrays = ", ".join(f"{name!r}: {describe_value(item)}" for name, item in value.items())
        return f"{{{arrays}}}"
    array = convert_to_array(value)
    if array.dtype.kind != "O":
        return f"{array.dtype} of shape {array.shape}"
    if isinstance(value, list | tuple):
        items = ", ".join(dict.fromkeys(map(describe_value, value)))
        return f"a {type(value).__name__} that is no array ({items:.200})"
    return "the object None" if value is None else f"a {type(value).__name__} that is no array"
