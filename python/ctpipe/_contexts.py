"""The library's contexts, lent to one call at a time."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import _native
from ._errors import ScanWarning, warn

WARNING, STARTED, DONE, SKIPPED, FAILED = range(1, 6)  # ctpipe_event_kind


def take_warnings(context: _native.Context) -> list[ScanWarning]:
    events = context.events()
    return [ScanWarning(message, code) for kind, _, code, message, _ in events if kind == WARNING]


def new_context() -> _native.Context:
    """The workers of a PyTorch DataLoader share the cores, where each would take them all."""
    context = _native.Context()
    loading = sys.modules.get("torch.utils.data")
    if loading and (worker := loading.get_worker_info()):
        cores = len(os.sched_getaffinity(0))
        context.set("threads", b"%d" % min(-(-cores // worker.num_workers), 1024))
    return context


class Contexts:
    """A context serves one thread at a time, so there are as many as there were calls at once.

    They are kept, since their threads are running and their pages are warm. A list's pop and append
    are atomic, so there is no lock that a fork could find held.
    """

    def __init__(self, make: Callable[[], _native.Context] = new_context) -> None:
        self._make = make
        self._idle: list[_native.Context] = []
        self._process = os.getpid()

    def take(self) -> _native.Context:
        """One that is not given back, as after a cancel, is simply freed."""
        if self._process != os.getpid():
            self._idle, self._process = [], os.getpid()
        try:
            return self._idle.pop()
        except IndexError:
            pass
        return self._make()

    def give(self, context: _native.Context) -> None:
        self._idle.append(context)

    @contextmanager
    def lend(self) -> Iterator[_native.Context]:
        context = self.take()
        yield context
        found = take_warnings(context)
        self.give(context)
        warn(found)


_shared: dict[int, Contexts] = {}


def shared(device: int) -> Contexts:
    """For work that needs no pipeline. A context keeps the stream of only one device."""
    return _shared.get(device) or _shared.setdefault(device, Contexts())
