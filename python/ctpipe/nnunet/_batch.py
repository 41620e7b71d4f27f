"""Many cases at once, within the memory there is, and on past those that fail."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

from tqdm import tqdm

from .. import _native
from .._errors import Error, ScanWarning
from ._worker import Worker, Workers

# The library's other warnings are about geometry, units and parameters, which the plan decides.
_PASSED_ON = {"labels_lost", "non_finite_replaced", "trailing_data", "nnunet_geometry"}


class Options(NamedTuple):
    jobs: int = 8  # the most cases at once
    device: object = "cpu"
    memory: int | None = None  # in bytes
    shows_progress: bool = True
    is_verbose: bool = False


def warnings_of(worker: Worker) -> list[ScanWarning]:
    found = {str(one): one for one in worker.warnings if one.code in _PASSED_ON}
    return list(found.values())


def reason_for(cause: Exception) -> str:
    return str(cause) if isinstance(cause, Error) else f"{type(cause).__name__}: {cause}"


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def usable_memory(options: Options) -> int:
    return options.memory or _native.usable_memory() * 4 // 5


def run_cases(
    title: str,
    names: Iterable[str],
    bytes_for: Callable[[str], int],
    work: Callable[[Worker, str, int], None],
    options: Options,
) -> Mapping[str, str]:
    """Calls work(worker, name, threads) for each case, and gives the reasons of those that failed.

    As many run at once as fit even if all were the largest. Fewer cases get more threads each, so
    little is lost by that.
    """
    failures: dict[str, str] = {}
    needs: dict[str, int] = {}

    def fail(name: str, cause: Exception) -> None:
        failures[name] = reason_for(cause)
        say(f"error: {name}: {failures[name]}")

    for name in names:
        try:
            needs[name] = bytes_for(name)
        except Error as cause:
            fail(name, cause)
    if not needs:
        return failures
    memory, cores = usable_memory(options), _native.usable_cores()
    jobs = max(1, min(options.jobs, cores, len(needs), memory // max(needs.values())))
    threads = -(-cores // jobs)
    workers = Workers(options.device, threads, max(memory // jobs, 1))
    if options.is_verbose:
        say(f"{title}: {jobs} at once, with {threads} threads each")

    def run(name: str) -> None:
        with workers.lend() as worker:
            work(worker, name, threads)
            for warning in warnings_of(worker):
                say(f"warning: {name}: {warning} [{warning.code}]")

    pool = ThreadPoolExecutor(jobs)
    try:
        begun = {pool.submit(run, name): name for name in needs}
        hides = not options.shows_progress
        for future in tqdm(as_completed(begun), title, len(begun), disable=hides, unit="case"):
            name = begun.pop(future)
            try:
                future.result()
            except Exception as cause:  # whatever it was, the other cases may be fine
                fail(name, cause)
    finally:
        pool.shutdown(cancel_futures=True)
    return dict(sorted(failures.items()))
