"""What stands in for nnU-Net's DefaultPreprocessor."""

from __future__ import annotations

from collections.abc import Sequence
from os import fsdecode
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import Path as PathLike
from .._errors import UsageError, warn
from ._batch import Options, warnings_of
from ._case_files import write_case
from ._cases import Preprocessed, preprocess
from ._configurations import preprocess_configuration, read_plans
from ._datasets import Dataset, read_json
from ._errors import CasesFailedError
from ._plans import Recipe, reader_of, recipe_of
from ._scans import Header, Scan, read_scan
from ._worker import Worker, Workers

DatasetJson: TypeAlias = dict[str, Any] | PathLike
Arrays: TypeAlias = tuple[NDArray[np.float32], NDArray[Any], dict[str, Any]]


def scan_of_arrays(data: Any, seg: Any, properties: dict[str, Any]) -> Scan:
    """From what a reader of nnU-Net gives."""
    if len(data.shape) != 4 or len(properties.get("spacing", ())) != 3:
        raise UsageError(
            'an image must have the axes (c, z, y, x), and its properties a "spacing" of (z, y, x)'
        )
    if seg is not None and tuple(seg.shape) != (1, *data.shape[1:]):
        raise UsageError(f"seg must have the shape {(1, *data.shape[1:])}, not {seg.shape}")
    return Scan(Header(data.shape[1:], properties), list(data), None if seg is None else seg[0])


def _recipe(plans: Any, configuration: Any, dataset_json: DatasetJson) -> Recipe:
    if not isinstance(dataset_json, dict):
        dataset_json = read_json(Path(fsdecode(dataset_json)), "give a data set's dataset.json")
    return recipe_of(plans, configuration, dataset_json)


def _as_arrays(case: Preprocessed) -> Arrays:
    assert case.labels is not None
    channels = [np.asarray(volume.to("cpu")) for volume in case.channels]
    data = channels[0][None] if len(channels) == 1 else np.stack(channels)
    seg = np.asarray(case.labels.to("cpu")).astype(
        np.int16 if case.highest_label > 127 else np.int8
    )
    return data, seg[None], case.properties


class Preprocessor:
    """The methods of nnU-Net's DefaultPreprocessor, with its arguments and results.

    The work is done on `device`, "cpu", "cuda" or "cuda:N", with the same bits on each. A
    preprocessor pickles, and serves several threads at once. It keeps its memory for the next case.
    """

    __module__ = "ctpipe.nnunet"

    def __init__(
        self, verbose: bool = True, device: object = "cpu", threads: int | None = None
    ) -> None:
        self.verbose = verbose
        self.show_progress_bar = True
        self._device, self._threads = device, threads
        self._workers = Workers(device, threads)

    def _preprocess(self, worker: Worker, scan: Scan, recipe: Recipe) -> Preprocessed:
        case = preprocess(worker, scan, recipe, wants_labels=True)
        warn(warnings_of(worker))
        if self.verbose:
            print(f"old shape: {scan.header.shape}, new shape: {case.channels[0].shape}")
        return case

    def _from_files(
        self, images: Sequence[PathLike], labels: PathLike | None, plans: Any, recipe: Recipe
    ) -> Preprocessed:
        paths = [fsdecode(path) for path in images]
        label_path = None if labels is None else fsdecode(labels)
        with self._workers.lend() as worker:
            scan = read_scan(worker, paths, label_path, reader_of(plans))
            return self._preprocess(worker, scan, recipe)

    def run_case_npy(
        self,
        data: NDArray[Any],
        seg: NDArray[Any] | None,
        properties: dict[str, Any],
        plans_manager: Any,
        configuration_manager: Any,
        dataset_json: DatasetJson,
    ) -> Arrays:
        """The preprocessed image, labels and properties. It adds to `properties` itself."""
        recipe = _recipe(plans_manager, configuration_manager, dataset_json)
        with self._workers.lend() as worker:
            return _as_arrays(
                self._preprocess(worker, scan_of_arrays(data, seg, properties), recipe)
            )

    def run_case(
        self,
        image_files: Sequence[PathLike],
        seg_file: PathLike | None,
        plans_manager: Any,
        configuration_manager: Any,
        dataset_json: DatasetJson,
    ) -> Arrays:
        """As `run_case_npy`, from a file for each channel."""
        recipe = _recipe(plans_manager, configuration_manager, dataset_json)
        return _as_arrays(self._from_files(image_files, seg_file, plans_manager, recipe))

    def run_case_save(
        self,
        output_filename_truncated: PathLike,
        image_files: Sequence[PathLike],
        seg_file: PathLike | None,
        plans_manager: Any,
        configuration_manager: Any,
        dataset_json: DatasetJson,
    ) -> None:
        """Writes NAME.b2nd, NAME_seg.b2nd and NAME.pkl, which appear whole or not at all."""
        recipe = _recipe(plans_manager, configuration_manager, dataset_json)
        write_case(
            Path(fsdecode(output_filename_truncated)),
            self._from_files(image_files, seg_file, plans_manager, recipe),
            configuration_manager.patch_size,
            self._threads or _native.usable_cores(),
        )

    def run(
        self,
        dataset_name_or_id: int | str,
        configuration_name: str,
        plans_identifier: str,
        num_processes: int,
    ) -> None:
        """Preprocesses the cases that are not up to date. Raises CasesFailedError at the end."""
        dataset = Dataset(dataset_name_or_id, is_planned=True)
        options = Options(num_processes, self._device, None, self.show_progress_bar, self.verbose)
        plans = read_plans(dataset, plans_identifier)
        if failures := preprocess_configuration(dataset, plans, configuration_name, options):
            raise CasesFailedError(dict(failures))
