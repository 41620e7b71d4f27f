"""Errors, one class for each status of the C library, and warnings."""

import sys
import warnings
from collections.abc import Iterable


class Error(Exception):
    """The base of all that ctpipe raises."""

    __module__ = "ctpipe"


class UsageError(Error, ValueError, TypeError):
    """A bad argument, stage or config."""

    __module__ = "ctpipe"


class InputError(Error):
    """A file or volume that is missing, broken or not supported."""

    __module__ = "ctpipe"


class OutputError(Error):
    """A file that could not be written."""

    __module__ = "ctpipe"


class StageError(Error):
    """A stage that cannot work on this volume."""

    __module__ = "ctpipe"


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out."""

    __module__ = "ctpipe"


class DeviceError(Error):
    """There is no usable GPU, or CUDA failed."""

    __module__ = "ctpipe"


def for_status(status: int) -> type[Error]:
    """The class for a ctpipe_status."""
    kinds = (UsageError, InputError, OutputError, StageError, OutOfMemoryError, DeviceError)
    return dict(enumerate(kinds, 1)).get(status, Error)


def expected(name: str, what: str, given: object) -> UsageError:
    is_short = given is None or isinstance(given, str | int | float)
    shown = repr(given) if is_short else f"of type {type(given).__name__}"
    return UsageError(f"{name} must be {what}, not {shown}")


class ScanWarning(UserWarning):
    """Something that looks wrong with a scan or a config. `code` is a stable name for its kind."""

    __module__ = "ctpipe"

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def warn(found: Iterable[ScanWarning]) -> None:
    """Issues warnings as from the line that called into the package."""
    ours = ("ctpipe.", "contextlib")
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(ours):
        frame, level = frame.f_back, level + 1
    for warning in found:
        warnings.warn(warning, stacklevel=level)
