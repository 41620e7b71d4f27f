"""Many cases from file to file."""

from collections.abc import Iterable
from dataclasses import dataclass

from . import _contexts, _native
from ._arguments import Path, path_bytes
from ._config import Setup, paths_of
from ._errors import ScanWarning, UsageError, warn
from ._progress import Bar

_POLL_SECONDS = 0.05


# No tuple, since callers would unpack it, and it could then never gain a member.
@dataclass(frozen=True)
class Totals:
    """How many cases were done, were up to date or not selected, and failed."""

    done: int
    skipped: int
    failed: int
    errors: dict[str, str]  # why each failed, by its name


def _show_events(context: _native.Context, bar: Bar, errors: dict[str, str]) -> None:
    for kind, name, code, message, total in context.events():
        if kind == _contexts.STARTED:
            bar.total = total
        if kind == _contexts.FAILED:
            errors[name], code = message, "case_failed"
        if kind in (_contexts.WARNING, _contexts.FAILED):
            bar.clear()
            warn([ScanWarning(f"{name}: {message}" if name else message, code)])
        bar.finished += kind in (_contexts.DONE, _contexts.SKIPPED, _contexts.FAILED)
    bar.update()


def run(
    config: Path,
    input: Path | Iterable[Path] | None = None,
    *,
    labels: Path | None = None,
    output: Path | None = None,
    device: object = "auto",
    threads: int | None = None,
    jobs: int | None = None,
    memory: int | str | None = None,
    shard: str | None = None,
    force: bool = False,
    allow_empty: bool = False,
    plugins: Path | Iterable[Path] = (),
    progress: bool | None = None,
) -> Totals:
    """What `ctpipe run` does, with its flags, for a config's path or a recipe's name.

    `input` replaces the config's images.

    A case that fails never stops the rest: it is counted, and warned of. After Ctrl-C the finished
    cases stay whole, and the same call goes on from there.
    """
    from concurrent.futures import ThreadPoolExecutor, wait

    setup = Setup.of(
        plugins,
        device=device,
        threads=threads,
        jobs=jobs,
        memory=memory,
        shard=shard,
        force=force,
        allow_empty=allow_empty,
    )
    context = setup.new_context()
    paths = [] if input is None else paths_of(input, "input")
    for path in paths:
        context.set("input", path)
    for name, given in (("labels", labels), ("output", output)):
        if given is not None:
            context.set(name, path_bytes(given, name))
    context.load_config(path_bytes(config, "config"))
    # The library would take the config's own scans, as after a glob that found nothing.
    if input is not None and not paths:
        if not allow_empty:
            raise UsageError("input names no scans (allow_empty=True accepts that)")
        return Totals(0, 0, 0, {})

    # The run has a thread of its own, which leaves this one free for signals and the bar.
    bar, errors = Bar(progress), dict[str, str]()
    with ThreadPoolExecutor(1) as worker:
        try:
            running = worker.submit(context.run)
            while wait([running], _POLL_SECONDS).not_done:
                _show_events(context, bar, errors)
            _show_events(context, bar, errors)
        finally:
            context.cancel()
            bar.close()
    return Totals(*running.result(), errors)
