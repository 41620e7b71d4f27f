"""Checks on plain arguments, and their forms for the C library."""

import os
import re
from typing import Literal, TypeAlias

from ._errors import UsageError, expected

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Order: TypeAlias = Literal["zyx", "xyz"]

HOST = -1


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def path_bytes(path: Path, name: str = "path") -> bytes:
    try:
        encoded = os.fsencode(path)
    except (TypeError, UnicodeError):
        raise expected(name, "a path", path) from None
    if not encoded or b"\0" in encoded:
        raise UsageError(f"{name} must be a path, not {path!r}")
    return os.path.expanduser(encoded)


def word(text: object, name: str) -> str:
    if not isinstance(text, str) or not text.isprintable():
        raise expected(name, "a printable string", text)
    return text


def order_code(order: Order) -> int:
    """The ctpipe_order."""
    if not isinstance(order, str) or order not in ("zyx", "xyz"):
        raise expected("order", "'zyx' or 'xyz'", order)
    return 1 if order == "zyx" else 2


def device_number(device: object) -> int:
    """HOST or a GPU's number, from a name or from what prints as one, such as a torch.device."""
    match = re.fullmatch(r"cpu|cuda(?::([0-9]{1,3}))?", str(device))
    if not match:
        raise expected("device", "'cpu', 'cuda' or 'cuda:N'", str(device))
    return HOST if match[0] == "cpu" else int(match[1] or 0)


def device_name(number: int) -> str:
    return "cpu" if number == HOST else f"cuda:{number}"
