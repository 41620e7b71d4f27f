"""Preprocessing a whole data set for one configuration of its plans."""

from __future__ import annotations

import fcntl
import hashlib
import math
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .. import _native
from .._errors import OutputError
from ._batch import Options, run_cases, say
from ._case_files import file_names, is_current, write_case
from ._cases import preprocess
from ._datasets import Dataset, read_json
from ._plans import Recipe, full_spacing, reader_of, recipe_of
from ._staging import PREFIX, cannot_write, staged
from ._worker import Worker

_NNUNET_ENDINGS = (".b2nd", ".npy", ".npz", ".pkl")


def read_plans(dataset: Dataset, name: str) -> Any:
    from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

    remedy = "run ctpipe-nnunet plan_and_preprocess, or nnUNetv2_plan_experiment"
    return PlansManager(read_json(dataset.preprocessed / f"{name}.json", remedy))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """A second run would clear away the first one's files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as cause:
        raise cannot_write(folder, cause) from cause
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OutputError(f"another run is writing into {folder}: wait for it") from None
        except OSError:  # a network file system without locks
            pass
        for leftover in folder.glob(f"{PREFIX}*"):
            shutil.rmtree(leftover)
        yield
    finally:
        os.close(descriptor)


def _clear(folder: Path, current: Collection[str]) -> None:
    """nnU-Net would train on outdated cases, and stop at any other file. It deletes the whole
    folder. Here only its own kinds of file go, and others are moved into a subfolder."""
    kept = {name for case in current for name in file_names(case)}
    stray = [path for path in folder.iterdir() if path.name not in kept and not path.is_dir()]
    aside = None
    for path in sorted(stray, key=lambda path: path.name.endswith(("_seg.b2nd", ".pkl"))):
        if path.suffix in _NNUNET_ENDINGS:
            path.unlink()
            continue
        aside = aside or Path(tempfile.mkdtemp(prefix="set-aside-", dir=folder))
        path.rename(aside / path.name)
        say(f"warning: {path} would stop training, and is now in {aside} [replaced_file]")


def _origin(files: Mapping[str, Any], settings: object) -> str:
    """Changes with all that a case's files depend on."""
    facts = [_native.version, settings]
    for path in (*files["images"], files["label"]):
        with suppress(OSError):  # the case will fail, and say why
            found = os.stat(path)
            facts += [os.path.realpath(path), found.st_size, found.st_mtime_ns, found.st_ctime_ns]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _bytes_for(dataset: Dataset, name: str, reader: str, recipe: Recipe) -> int:
    header = dataset.header(name, reader)
    spacing = [header.properties["spacing"][axis] for axis in recipe.transpose]
    growth = math.prod(spacing) / math.prod(full_spacing(recipe.spacing, spacing))
    voxels = math.prod(header.shape)
    # Beside the channels: the labels and mask, and the scratch for drawing `class_locations`.
    return int(voxels * (12 * dataset.channels + 12 + growth * (4 * dataset.channels + 9)))


def preprocess_configuration(
    dataset: Dataset, plans: Any, name: str, options: Options, resumes: bool = True
) -> Mapping[str, str]:
    """Gives the cases that failed, which have no files."""
    configuration = plans.get_configuration(name)
    reader, recipe = reader_of(plans), recipe_of(plans, configuration, dataset.json)
    folder, patch = dataset.preprocessed / configuration.data_identifier, configuration.patch_size
    origins = {
        case: _origin(files, (reader, recipe, patch)) for case, files in dataset.cases.items()
    }

    def work(worker: Worker, case: str, threads: int) -> None:
        done = preprocess(worker, dataset.read(worker, case, reader), recipe, wants_labels=True)
        write_case(folder / case, done, patch, threads, origins[case])

    with _locked(folder):
        current = {case for case in origins if resumes and is_current(folder / case, origins[case])}
        if current:
            print(f"{len(current)} of {len(origins)} cases are up to date.")
        _clear(folder, current)
        return run_cases(
            f"Preprocessing {name}",
            [case for case in origins if case not in current],
            lambda case: _bytes_for(dataset, case, reader, recipe),
            work,
            options,
        )


def copy_ground_truth(dataset: Dataset, left_out: Collection[str]) -> None:
    """Validation reads these copies, so that it needs no raw data."""
    folder = dataset.preprocessed / "gt_segmentations"
    with _locked(folder):
        for name in dataset.cases.keys() - left_out:
            source = Path(dataset.cases[name]["label"])
            copy = folder / f"{name}{dataset.json['file_ending']}"
            if not copy.exists() or _version_of(copy) != _version_of(source):
                with staged(folder) as staging:
                    shutil.copy2(source, staging.path(copy.name))


def _version_of(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_size, found.st_mtime_ns
