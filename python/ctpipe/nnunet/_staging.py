"""Files that appear whole or not at all."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._errors import OutputError

#: nnU-Net minds stray files in its folders, but not folders.
PREFIX = ".ctpipe-staging-"


class Staging:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.paths: list[Path] = []

    def path(self, name: str) -> Path:
        """Where to write the file `name`. The files appear in the order of these calls."""
        self.paths.append(self._folder / name)
        return self.paths[-1]


def cannot_write(folder: Path, cause: Exception) -> OutputError:
    return OutputError(
        f"cannot write into {folder}: {getattr(cause, 'strerror', None) or cause}; check that "
        "it is a folder with room, which you may write to"
    )


@contextmanager
def staged(folder: Path, syncs: bool = True) -> Iterator[Staging]:
    """Moves the files into `folder` if the block ends well. The last one marks the others as
    complete, so an older one of its name goes first."""
    try:
        with tempfile.TemporaryDirectory(prefix=PREFIX, dir=folder) as temporary:
            staging = Staging(Path(temporary))
            yield staging
            for path in staging.paths if syncs else ():
                with open(path, "rb") as file:
                    os.fsync(file.fileno())
            if len(staging.paths) > 1:
                (folder / staging.paths[-1].name).unlink(missing_ok=True)
            for path in staging.paths:
                path.replace(folder / path.name)
    except (OSError, RuntimeError) as cause:  # Blosc2 and SimpleITK raise the second
        raise cannot_write(folder, cause) from cause


def write_json(path: Path, content: Any) -> None:
    with staged(path.parent) as staging:
        staging.path(path.name).write_text(json.dumps(content, sort_keys=True, indent=4))
