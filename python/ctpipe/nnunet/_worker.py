"""The calls into the library that one case makes."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import HOST, device_name, device_number, order_code, path_bytes
from .._case import Case
from .._config import Setup, Stage
from .._contexts import Contexts, take_warnings
from .._errors import ScanWarning
from .._grid import Grid
from .._tensors import Foreign, Tensor
from .._volume import Volume

# Labels seldom have more runs than one for this many voxels.
_VOXELS_PER_RUN = 16


def channel_name(number: int) -> str:
    return f"channel_{number}" if number else "image"


def channels_of(case: Case) -> list[Volume]:
    return [case.image, *case.channels.values()]


class Worker:
    """One context for all of a case's calls, so that they share their threads and warm pages.

    Warnings are collected, not issued: most of the library's are about geometry and units, of which
    nnU-Net has its own ideas.
    """

    def __init__(self, context: _native.Context, device: int) -> None:
        self._context, self._device = context, device
        self._warnings: list[ScanWarning] = []

    @property
    def warnings(self) -> list[ScanWarning]:
        self._warnings += take_warnings(self._context)
        return self._warnings

    def load(self, path: str) -> Volume:
        return Volume._of(self._context.load(path_bytes(path), self._device))

    def _placed(self, voxels: Tensor, grid: Grid) -> _native.Array:
        capsule = Foreign(voxels, "a case's array").capsule_for(self._context)
        return self._context.import_tensor(capsule, order_code("zyx"), grid.pack(), False)

    def process(
        self,
        stages: Sequence[Stage],
        affine: NDArray[np.float64],
        channels: Sequence[Tensor],
        labels: Tensor | None = None,
        zeroes_non_finite: bool = False,
    ) -> Case:
        """Runs stages on (z, y, x) arrays of one size, which all lie where `affine` says."""
        settings = {"non_finite": 0 if zeroes_non_finite else "error"}
        text = json.dumps({"input": settings, "stages": stages}).encode()
        self._context.parse_config(text, b"the plan", b"/")
        named = {channel_name(number): voxels for number, voxels in enumerate(channels)}
        if labels is not None:
            named["labels"] = labels
        grid = Grid.from_affine(affine)
        sources = [(name, b"", self._placed(voxels, grid), None) for name, voxels in named.items()]
        return Case(self._context.process(*sources), [])

    def runs(self, labels: Volume) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """The flat index at which each run of equal labels starts, and its label."""
        room, count = 0, int(np.prod(labels.shape)) // _VOXELS_PER_RUN + 1
        while count > room:
            room = count
            starts, values = np.empty(room, np.int64), np.empty(room, labels.dtype)
            count = self._context.runs(labels._array, starts.ctypes.data, values.ctypes.data, room)
        return starts[:count], values[:count]

    def foreground(self, image: Volume, labels: Volume) -> NDArray[Any]:
        """image[labels > 0]"""
        values = np.empty(np.prod(labels.shape), image.dtype)  # untouched pages cost nothing
        address, room = values.ctypes.data, values.size
        return values[: self._context.foreground(image._array, labels._array, address, room)]

    def draw(self, seed: int, draws: Sequence[tuple[int, int]]) -> list[NDArray[np.int64]]:
        """choice(total, count, replace=False) of one RandomState(seed), for each pair."""
        table = np.array(draws, np.int64).reshape(-1, 2)
        numbers = np.empty(table[:, 1].sum(), np.int64)
        self._context.draw_numbers(seed, table.ctypes.data, len(table), numbers.ctypes.data)
        return np.split(numbers, np.cumsum(table[:, 1]))[:-1]

    def check_device(self) -> None:
        """Raises now what would otherwise fail every case."""
        if self._device != HOST:
            self._context.stream(self._device)


class Workers:
    """Lends a worker to each thread that asks. `threads` and `memory` are for each of them."""

    def __init__(self, device: object = "cpu", threads: int | None = None, memory: int = 0) -> None:
        self._arguments = device, threads, memory
        self._device = device_number(device)
        setup = Setup.of((), device=device_name(self._device), threads=threads)
        options = [*setup.options, ("memory", b"%d" % memory)] if memory else setup.options
        # No plugins, which could take the place of a stage.
        self._contexts = Contexts(Setup(options, []).new_context)

    def __reduce__(self) -> tuple[Callable[..., Workers], tuple[Any, ...]]:
        return Workers, self._arguments

    @contextmanager
    def lend(self) -> Iterator[Worker]:
        context = self._contexts.take()
        yield Worker(context, self._device)
        take_warnings(context)
        self._contexts.give(context)
