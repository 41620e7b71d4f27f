"""nnU-Net's sliding window, between ctpipe's preprocessing and export."""

from __future__ import annotations

import os
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.inference.sliding_window_prediction import compute_gaussian
from nnunetv2.utilities.helpers import empty_cache

from .._errors import Error, UsageError
from ._batch import reason_for, say, warnings_of
from ._cases import preprocess
from ._errors import CasesFailedError
from ._export import logits_to_segmentation
from ._plans import PREDICT, reader_of, recipe_of, score_resampling
from ._preprocessor import scan_of_arrays
from ._scans import Scan, read_scan
from ._staging import staged
from ._worker import Worker, Workers

#: nnU-Net's keys "data", "data_properties" and "ofile". A case that failed has an "error".
Item: TypeAlias = dict[str, Any]
#: A case's name, how to read it, and where its files go.
Source: TypeAlias = tuple[str, Callable[[Worker], Scan], str | None]


def _check_names(folder: str, ending: str) -> None:
    """nnU-Net takes a case's name by cutting _0000 off each file's, and crashes if no file of that
    case has such a number."""
    names = sorted(path.name for path in Path(folder).iterdir() if path.is_file())
    stems = [name.removesuffix(ending) for name in names if name.endswith(ending)]
    cases = {stem[:-5] for stem in stems if re.search(r"_\d{4}$", stem)}
    if odd := [stem for stem in stems if stem[:-5] not in cases]:
        others = f", and likewise {len(odd) - 1} more" if len(odd) > 1 else ""
        raise UsageError(
            f"{Path(folder, odd[0] + ending)}: nnU-Net needs the channel's number at the end of "
            f"the name: move the file away, or rename it {odd[0]}_0000{ending}{others}"
        )


def _listed(given: Any, count: int) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given] * count


class Predictor(nnUNetPredictor):
    """nnUNetPredictor, with its arguments and methods, and the same results.

    It needs no other processes, so their numbers are ignored: one thread prepares the next case and
    one writes the last. A case that fails is named, and CasesFailedError is raised at the end.
    """

    __module__ = "ctpipe.nnunet"

    def initialize_from_trained_model_folder(self, *arguments: Any, **keywords: Any) -> None:
        super().initialize_from_trained_model_folder(*arguments, **keywords)
        self._check_plans()

    def manual_initialization(self, *arguments: Any, **keywords: Any) -> None:
        super().manual_initialization(*arguments, **keywords)
        self._check_plans()

    def _check_plans(self) -> None:
        recipe_of(self.plans_manager, self.configuration_manager, self.dataset_json, PREDICT)
        score_resampling(self.configuration_manager, self.label_manager)

    # ---- Before the network ----

    def _manage_input_and_output_lists(self, source: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(source, str):
            _check_names(source, self.dataset_json["file_ending"])
        return super()._manage_input_and_output_lists(source, *arguments, **keywords)

    def _prepare(self, workers: Workers, source: Source) -> Item:
        name, read, output = source
        plans, configuration = self.plans_manager, self.configuration_manager
        recipe = recipe_of(plans, configuration, self.dataset_json, PREDICT)
        with workers.lend() as worker:
            case = preprocess(worker, read(worker), recipe, wants_labels=False)
            for warning in warnings_of(worker):
                say(f"warning: {name}: {warning} [{warning.code}]")
        if configuration.previous_stage_name is not None and case.labels is None:
            raise UsageError(f"a cascade needs the labels of {configuration.previous_stage_name}")
        planes = [np.asarray(volume) for volume in case.channels]
        if case.labels is not None:  # a cascade sees each earlier label as a channel
            planes += [case.labels.zyx == label for label in self.label_manager.foreground_labels]
        data = planes[0][None] if len(planes) == 1 else np.stack(planes, dtype=np.float32)
        return {"data": torch.from_numpy(data), "data_properties": case.properties, "ofile": output}

    def _items(self, sources: Sequence[Source]) -> Iterator[Item]:
        """On the CPU, which has nothing else to do, while the network has the GPU's memory."""
        workers = Workers()

        def prepare(source: Source) -> Item:
            try:
                return {**self._prepare(workers, source), "name": source[0]}
            except (Error, MemoryError) as cause:
                return {"error": reason_for(cause), "name": source[0]}

        with ThreadPoolExecutor(1) as pool:
            ahead = [pool.submit(prepare, source) for source in sources[:1]]
            for number in range(len(sources)):
                item = ahead.pop().result()
                ahead += [pool.submit(prepare, source) for source in sources[number + 1 :][:1]]
                yield item

    def _internal_get_data_iterator_from_lists_of_filenames(
        self,
        input_list_of_lists: list[list[str]],
        seg_from_prev_stage_files: list[str | None] | None,
        output_filenames_truncated: list[str] | None,
        num_processes: int,
    ) -> Iterator[Item]:
        reader, count = reader_of(self.plans_manager, PREDICT), len(input_list_of_lists)
        sources: list[Source] = []
        for images, labels, output in zip(
            input_list_of_lists,
            _listed(seg_from_prev_stage_files, count),
            _listed(output_filenames_truncated, count),
            strict=True,
        ):
            paths = [os.fspath(path) for path in images]
            read = partial(read_scan, images=paths, labels=labels, reader=reader)
            sources.append((os.path.basename(output or paths[0]), read, output))
        return self._items(sources)

    def get_data_iterator_from_raw_npy_data(
        self,
        image_or_list_of_images: Any,
        segs_from_prev_stage_or_list_of_segs_from_prev_stage: Any,
        properties_or_list_of_properties: Any,
        truncated_ofname: str | list[str] | None,
        num_processes: int = 3,
    ) -> Iterator[Item]:
        images = _listed(image_or_list_of_images, 1)
        segs = _listed(segs_from_prev_stage_or_list_of_segs_from_prev_stage, len(images))
        properties = _listed(properties_or_list_of_properties, 1)
        outputs = _listed(truncated_ofname, 1 if truncated_ofname else len(images))
        sources: list[Source] = []
        for image, seg, known, output in zip(images, segs, properties, outputs, strict=True):
            scan = scan_of_arrays(image, seg, dict(known))
            name = os.path.basename(output or f"image {len(sources)}")
            sources.append((name, partial(_given, scan), output))
        return self._items(sources)

    # ---- The network ----

    def _logits(self, data: torch.Tensor) -> torch.Tensor:
        """As predict_logits_from_preprocessed_data, but the folds are averaged where they are."""
        stock = nnUNetPredictor.predict_logits_from_preprocessed_data
        is_overridden = type(self).predict_logits_from_preprocessed_data is not stock
        if is_overridden or not self.perform_everything_on_device:
            logits: torch.Tensor = self.predict_logits_from_preprocessed_data(data)
            return logits
        network: Any = getattr(self.network, "_orig_mod", self.network)  # inside torch.compile's
        total: torch.Tensor | None = None
        for parameters in self.list_of_parameters:
            network.load_state_dict(parameters)
            fold = self.predict_sliding_window_return_logits(data)
            # nnU-Net leaves a fold on the CPU if the GPU is full, and the sum then makes room.
            if total is not None and total.device != fold.device:
                total, fold = total.cpu(), fold.cpu()
            total = fold if total is None else total.add_(fold)
            del fold
        assert total is not None
        # By a plain number, a GPU would multiply with the reciprocal, which rounds differently.
        return total.div_(total.new_tensor(len(self.list_of_parameters)))

    # ---- After the network ----

    def _predict(self, item: Item, wants_probabilities: bool) -> Any:
        data = item["data"]
        if isinstance(data, str):  # nnU-Net's own iterators hand over large cases in a file
            data = torch.from_numpy(np.load(data))
            os.remove(item["data"])
        with torch.inference_mode():
            logits = self._logits(data)
        return logits_to_segmentation(
            logits,
            self.plans_manager,
            self.configuration_manager,
            self.label_manager,
            item["data_properties"],
            wants_probabilities,
        )

    def _write(self, stem: Path, result: Any, properties: dict[str, Any]) -> None:
        """With the plan's own writer, so that the header is the one that nnU-Net would write."""
        with staged(stem.parent) as staging:
            if isinstance(result, tuple):
                result, probabilities = result
                np.savez_compressed(staging.path(f"{stem.name}.npz"), probabilities=probabilities)
                staging.path(f"{stem.name}.pkl").write_bytes(pickle.dumps(properties))
            path = staging.path(stem.name + self.dataset_json["file_ending"])
            self.plans_manager.image_reader_writer_class().write_seg(result, str(path), properties)

    def predict_from_data_iterator(
        self,
        data_iterator: Iterable[Item],
        save_probabilities: bool = False,
        num_processes_segmentation_export: int = 0,
    ) -> list[Any]:
        """Each case's result, or None where it was written to its "ofile"."""
        results: list[Any] = []
        failures: dict[str, str] = {}
        writing: dict[str, Future[None]] = {}

        def fail(name: str, reason: str) -> None:
            failures[name] = reason
            say(f"error: {name}: {reason}")

        def finish_writing() -> None:
            while writing:
                name, future = writing.popitem()
                try:
                    future.result()
                except Error as cause:
                    fail(name, reason_for(cause))

        with ThreadPoolExecutor(1) as writer:
            for number, item in enumerate(data_iterator):
                name = item.get("name") or os.path.basename(item["ofile"] or f"image {number}")
                if "error" in item:
                    fail(name, item["error"])
                    continue
                print(f"Predicting {name}")
                try:
                    results.append(self._predict(item, save_probabilities))
                except (Error, MemoryError, RuntimeError) as cause:
                    fail(name, reason_for(cause))
                    continue
                finish_writing()
                if item["ofile"] is not None:
                    arguments = Path(item["ofile"]), results.pop(), item["data_properties"]
                    writing[name] = writer.submit(self._write, *arguments)
                    results.append(None)
                    del arguments
            finish_writing()
        compute_gaussian.cache_clear()
        empty_cache(self.device)
        if failures:
            raise CasesFailedError(failures)
        return results

    def predict_single_npy_array(
        self,
        input_image: Any,
        image_properties: dict[str, Any],
        segmentation_previous_stage: Any = None,
        output_file_truncated: str | None = None,
        save_or_return_probabilities: bool = False,
    ) -> Any:
        scan = scan_of_arrays(input_image, segmentation_previous_stage, image_properties)
        item = self._prepare(Workers(), ("image", partial(_given, scan), None))
        result = self._predict(item, save_or_return_probabilities)
        if output_file_truncated is None:
            return result
        self._write(Path(output_file_truncated), result, item["data_properties"])
        return None

    def predict_from_files_sequential(
        self,
        list_of_lists_or_source_folder: Any,
        output_folder_or_list_of_truncated_output_files: Any,
        save_probabilities: bool = False,
        overwrite: bool = True,
        folder_with_segs_from_prev_stage: str | None = None,
    ) -> Any:
        outputs = output_folder_or_list_of_truncated_output_files
        if isinstance(outputs, list):
            outputs = [os.path.abspath(path) for path in outputs]
        results = self.predict_from_files(
            list_of_lists_or_source_folder,
            outputs,
            save_probabilities,
            overwrite,
            folder_with_segs_from_prev_stage=folder_with_segs_from_prev_stage,
        )
        return results and [result for result in results if result is not None]


def _given(scan: Scan, worker: Worker) -> Scan:
    return scan
