"""Stages, applied to one case after another in memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _native, _peers
from ._arguments import HOST, Path, device_name, device_number, is_path, path_bytes, word
from ._case import Case
from ._config import Config, Setup, Stage
from ._contexts import Contexts, take_warnings
from ._errors import Error, ScanWarning, UsageError, expected, warn
from ._progress import Bar
from ._volume import Volume

if TYPE_CHECKING:
    from concurrent.futures import Future

    import SimpleITK
    from nibabel.spatialimages import SpatialImage

    Image: TypeAlias = Path | Volume | SpatialImage | SimpleITK.Image

Align: TypeAlias = Literal["strict", "resample", "voxels"]
_CASE_KEYS = {"image", "labels", "channels", "align"}


def _as_volume(image: object, name: str) -> Volume:
    if isinstance(image, Volume):
        return image
    if parts := _peers.zyx_and_affine(image, name):
        return Volume.from_zyx(*parts)
    kinds = "a path, a Volume (see Volume.from_zyx), or an image of nibabel or SimpleITK"
    raise expected(name, kinds, image)


def _by_name(image: object, labels: object, channels: object) -> dict[str, Any]:
    if not isinstance(channels, Mapping | None):
        raise expected("channels", "a dict from names to images", channels)
    named = {"image": image} if labels is None else {"image": image, "labels": labels}
    for name, channel in (channels or {}).items():
        if name in ("image", "labels"):
            raise UsageError(f"a channel cannot be called {name!r}")
        named[word(name, "a channel's name")] = channel
    return named


def _alignments(align: object, names: list[str]) -> Mapping[str, str]:
    if not isinstance(align, str | Mapping | None):
        raise expected("align", "a word, or a dict from 'labels' and channel names to one", align)
    chosen = dict.fromkeys(names, align) if isinstance(align, str) else align or {}
    for name in chosen:
        if name not in names:
            raise UsageError(f"align names {name!r}, but beside its image this case has {names}")
    return {name: word(choice, "align") for name, choice in chosen.items()}


def _arguments_of(case: object) -> Mapping[str, object]:
    if isinstance(case, tuple) and len(case) == 2:
        return {"image": case[0], "labels": case[1]}
    if not isinstance(case, Mapping):
        return {"image": case}
    if not case.keys() <= _CASE_KEYS:
        raise UsageError(f"a case's keys are {sorted(_CASE_KEYS)}, not {[*case]}")
    return case


class Pipeline:
    """Stages that are checked once, and then applied to any number of cases.

    `stages` is a list (see `ctpipe.stages`), the path of a config or the name of a recipe. A
    config's writers are passed over, and so are the files that its `input` names. With
    `segments` and no `labels` there, a DICOM folder brings its own structure set or SEG. The stages
    run on `device`, "cpu", "cuda" or "cuda:N", where their results stay. A pipeline pickles,
    survives a fork, and serves several threads at once.
    """

    __module__ = "ctpipe"

    def __init__(
        self,
        stages: Path | Iterable[Stage],
        device: object = "cpu",
        threads: int | None = None,
        plugins: Path | Iterable[Path] = (),
    ) -> None:
        number = device_number(device)
        setup = Setup.of(plugins, device=device_name(number), threads=threads)
        self.__setstate__((number, setup, Config.of(stages, setup)))

    def __getstate__(self) -> tuple[int, Setup, Config]:
        return self._state

    def __setstate__(self, state: tuple[int, Setup, Config]) -> None:
        self._state = state
        self._device, setup, config = state

        def new_context() -> _native.Context:
            context = setup.new_context()
            config.load_into(context)
            return context

        self._contexts = Contexts(new_context)
        with self._contexts.lend():  # checks the stages now
            pass

    @property
    def device(self) -> str:
        return device_name(self._device)

    def __repr__(self) -> str:
        text, name, _ = self._state[2]
        shown = text[len(b"{stages: ") : -1] if text and name == b"stages" else name
        line = shown.decode(errors="replace").replace("\n", " ")
        return f"<ctpipe.Pipeline {line} on {self.device}>"

    def _sources(
        self,
        context: _native.Context,
        image: object = None,
        labels: object = None,
        channels: object = None,
        align: object = None,
    ) -> list[_native.Source]:
        """For the caller's own thread, whose current CUDA stream the context is to wait for."""
        named = _by_name(image, labels, channels)
        alignments = _alignments(align, list(named)[1:])
        sources: list[_native.Source] = []
        for name, given in named.items():
            if is_path(given):
                sources.append((name, path_bytes(given, name), None, alignments.get(name)))
                continue
            volume = _as_volume(given, name)
            if volume._device not in (HOST, self._device):
                volume = volume.to("cpu")
            sources.append((name, b"", volume._array_for(context), alignments.get(name)))
        return sources

    def _process(self, context: _native.Context, sources: list[_native.Source]) -> Case:
        """Stages know nothing of files, so their messages are given the scan's name here."""
        scan = sources[0][1].decode(errors="backslashreplace")

        def named(message: object) -> str:
            return str(message) if scan in str(message) else f"{scan}: {message}"

        try:
            outcome = context.process(*sources)
        except Error as error:
            error.args = (named(error),)
            raise
        found = [ScanWarning(named(warning), warning.code) for warning in take_warnings(context)]
        return Case(outcome, found)

    def _finish(self, context: _native.Context, case: Case) -> Case:
        self._contexts.give(context)
        warn(case.warnings)
        return case

    def __call__(
        self,
        image: Image,
        labels: Image | None = None,
        channels: Mapping[str, Image] | None = None,
        align: Align | Mapping[str, Align] | None = None,
    ) -> Case:
        """Takes one case through the stages. What it is given is neither changed nor kept.

        `align` says what to do with labels or a channel on another grid than the image's: refuse it
        ("strict"), interpolate it by world position ("resample"), or pair it by index ("voxels").
        """
        context = self._contexts.take()
        sources = self._sources(context, image, labels, channels, align)
        return self._finish(context, self._process(context, sources))

    def map(
        self,
        cases: Iterable[Image | tuple[Image, Image] | Mapping[str, Any]],
        ahead: int = 2,
        progress: bool | None = None,
    ) -> Iterator[Case]:
        """Yields each case's result in order, while up to `ahead` more are being worked on.

        A case is an image, a tuple of an image and its labels, or a dict of the arguments of one
        call. One that fails raises when its turn comes. A slow loop shows a bar in a terminal or a
        notebook, unless `progress` says otherwise.
        """
        if is_path(cases) or isinstance(cases, Mapping) or not isinstance(cases, Iterable):
            raise expected("cases", "a list or an iterator of cases", cases)
        if not isinstance(ahead, int) or ahead < 1:
            raise expected("ahead", "a whole number from 1 up", ahead)
        return self._map(cases, ahead, progress)

    def _map(self, cases: Iterable[Any], ahead: int, progress: bool | None) -> Iterator[Case]:
        from concurrent.futures import Future, ThreadPoolExecutor

        def begin(case: Any) -> tuple[_native.Context, Future[Case]]:
            context = self._contexts.take()
            try:
                sources = self._sources(context, **_arguments_of(case))
            except UsageError as error:
                refused: Future[Case] = Future()
                refused.set_exception(error)
                return context, refused
            return context, workers.submit(self._process, context, sources)

        def finish() -> Case:
            case = pending[0][1].result()
            self._finish(pending.popleft()[0], case)
            bar.finished += 1
            bar.update()
            return case

        bar = Bar(progress, len(cases) if isinstance(cases, Sized) else 0)
        pending: deque[tuple[_native.Context, Future[Case]]] = deque()
        with ThreadPoolExecutor(ahead) as workers:
            try:
                for case in cases:
                    pending.append(begin(case))
                    if len(pending) > ahead:
                        yield finish()
                while pending:
                    yield finish()
            finally:
                for context, _ in pending:
                    context.cancel()
                bar.close()
