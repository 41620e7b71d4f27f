"""From Python's values to what the library reads a pipeline from."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._arguments import Path, is_path, path_bytes
from ._contexts import new_context
from ._errors import UsageError, expected

#: As in a config's list: a stage's name, or a dict from its name to its parameters.
Stage: TypeAlias = str | Mapping[str, Mapping[str, Any] | None]


def stage(name: str, /, **given: object) -> Stage:
    """Leaves out what is None, so that the library applies its own defaults."""
    parameters = {key.rstrip("_"): value for key, value in given.items() if value is not None}
    return {name: parameters}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(member) for key, member in value.items()}
    if is_path(value):
        return os.fsdecode(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers, and tensors
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, Sequence) else value


def _text_of(stages: Iterable[Stage]) -> bytes:
    """JSON is YAML. With a stage on each line, a message's line number is the stage's."""
    lines = []
    for number, entry in enumerate(stages, 1):
        try:
            lines.append(json.dumps(_plain(entry), ensure_ascii=False).encode())
        except (TypeError, ValueError, RecursionError) as cause:
            raise UsageError(
                f"stage {number} must be a name, or a dict from a name to parameters made of "
                f"numbers, strings, lists and dicts, as ctpipe.stages' functions return: {cause}"
            ) from None
    return b"{stages: [" + b",\n".join(lines) + b"]}"


def paths_of(given: Path | Iterable[Path], name: str) -> list[bytes]:
    paths: Any = [given] if is_path(given) else given
    if not isinstance(paths, Iterable):
        raise expected(name, "a path or a list of paths", given)
    return [path_bytes(path, name) for path in paths]


class Setup(NamedTuple):
    """A context's options and plugins."""

    options: list[tuple[str, bytes]]
    plugins: list[bytes]

    @staticmethod
    def of(plugins: Path | Iterable[Path], **options: object) -> "Setup":
        """Adds the plugins of CTPIPE_PLUGIN_PATH, as the command does."""
        folders = os.environb.get(b"CTPIPE_PLUGIN_PATH", b"").split(b":")
        paths = [*filter(os.path.exists, folders), *paths_of(plugins, "plugins")]
        texts = [
            (name.replace("_", "-"), ascii(str(value))[1:-1].lower().encode())
            for name, value in options.items()
            if value is not None
        ]
        return Setup(texts, [os.path.abspath(path) for path in paths])

    def new_context(self) -> _native.Context:
        context = new_context()
        for name, value in self.options:
            context.set(name, value)
        for path in self.plugins:
            context.load_plugin(path)
        return context


class Config(NamedTuple):
    """A config as it was when it was given, whatever becomes of its file or the working folder."""

    text: bytes | None  # None for a recipe, which the library knows by its name
    name: bytes
    folder: bytes

    @staticmethod
    def of(stages: Path | Iterable[Stage], setup: Setup) -> "Config":
        given: Any = stages
        if is_path(given):
            path = path_bytes(given, "config")
            setup.new_context().load_config(path)  # for its message, if this is no config
            if not os.path.isfile(path):
                return Config(None, path, b"")
            with open(path, "rb") as file:
                return Config(file.read(), path, os.path.dirname(os.path.abspath(path)))
        if isinstance(given, Mapping) or not isinstance(given, Iterable):
            raise expected("stages", "a list of stages or the path of a config", given)
        return Config(_text_of(given), b"stages", os.getcwdb())

    def load_into(self, context: _native.Context) -> None:
        if self.text is None:
            context.load_config(self.name)
        else:
            context.parse_config(self.text, self.name, self.folder)
