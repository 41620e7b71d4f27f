"""Other libraries' arrays, on their way in through DLPack and out to NumPy."""

import sys
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import HOST
from ._errors import UsageError, expected

DLPACK_CPU, DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED = 1, 2, 3, 13


class SupportsDLPack(Protocol):
    def __dlpack__(self, *, stream: Any = None) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


Tensor: TypeAlias = NDArray[Any] | SupportsDLPack


class _Memory:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


def numpy_view(interface: dict[str, Any], owner: object) -> NDArray[Any]:
    """An array over the memory that `interface` describes, which keeps `owner` alive."""
    return np.asarray(_Memory(interface, owner))


def _exportable(array: NDArray[Any], name: str) -> NDArray[Any]:
    """The same values in a form that NumPy will put into a DLPack capsule."""
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise UsageError(f"{name} must hold real numbers of up to 64 bits, not {array.dtype}")
    array = np.require(array, array.dtype.newbyteorder("="), ["ALIGNED", "ENSUREARRAY"])
    if array.dtype.kind == "b":
        array = array.view(np.uint8)
    if array.flags.writeable:
        return array
    # A capsule cannot say that it is read-only, but the library never writes to one.
    return numpy_view({**array.__array_interface__, "data": (array.ctypes.data, False)}, array)


class Foreign:
    """A NumPy array or a tensor of any library that speaks DLPack."""

    def __init__(self, tensor: Any, name: str) -> None:
        self.name = name
        self.is_writable = not isinstance(tensor, np.ndarray) or tensor.flags.writeable
        torch = sys.modules.get("torch")
        if isinstance(tensor, np.ndarray):
            tensor = _exportable(tensor, name)
        elif torch and isinstance(tensor, torch.Tensor):
            tensor = tensor.detach().resolve_neg()
        elif not hasattr(tensor, "__dlpack__"):
            raise expected(name, "a NumPy array, or a tensor with DLPack", tensor)
        self._tensor = tensor
        self.device = self._find_device()

    def _find_device(self) -> int:
        try:
            kind, number = self._tensor.__dlpack_device__()
        except (AttributeError, BufferError, RuntimeError, TypeError, ValueError):
            kind = number = None
        if kind in (DLPACK_CPU, _DLPACK_PINNED):
            return HOST
        if kind in (DLPACK_CUDA, _DLPACK_MANAGED):
            return int(number)
        place = getattr(self._tensor, "device", f"DLPack's device type {kind}")
        raise UsageError(f"{self.name} must be on the CPU or a CUDA device, not on {place}")

    def export(self, stream: int | None) -> object:
        """A capsule. The tensor's library makes `stream` wait for what it has queued."""
        torch = sys.modules.get("torch")
        try:
            if self.device == HOST:
                return self._tensor.__dlpack__()
            if not (torch and isinstance(self._tensor, torch.Tensor)):
                return self._tensor.__dlpack__(stream=stream)
            with torch.cuda.device(self.device):  # it exports only from its current device
                return self._tensor.__dlpack__(stream=stream)
        except (BufferError, RuntimeError, TypeError, ValueError) as cause:
            raise UsageError(
                f"{self.name} must be a dense tensor of real numbers that DLPack can share: {cause}"
            ) from cause

    def capsule_for(self, context: _native.Context) -> object:
        return self.export(None if self.device == HOST else context.stream(self.device))
