"""The checks of nnU-Net's --verify_dataset_integrity."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._errors import InputError, ScanWarning, UsageError
from ._batch import Options, run_cases
from ._datasets import Dataset
from ._errors import CasesFailedError
from ._scans import check_channel_count, read_header
from ._worker import Worker


def _declared_labels(dataset: Dataset) -> list[int]:
    from nnunetv2.utilities.label_handling.label_handling import LabelManager

    path = dataset.raw / "dataset.json"
    if dataset.json.get("numTraining") != len(dataset.cases):
        raise UsageError(
            f"{path}: numTraining is {dataset.json.get('numTraining', 'missing')}, and there are "
            f"{len(dataset.cases)} cases"
        )
    try:
        labels = LabelManager(dataset.json["labels"], dataset.json.get("regions_class_order"))
    except (AssertionError, RuntimeError, ValueError) as cause:
        raise UsageError(f"{path}: {cause}") from None
    declared = [*map(int, labels.all_labels), *[labels.ignore_label] * labels.has_ignore_label]
    if declared != list(range(len(declared))):
        raise UsageError(f"{path}: the labels must be 0, 1, 2 and so on, not {declared}")
    return declared


def _place(properties: dict[str, Any]) -> dict[str, Any]:
    if "sitk_stuff" in properties:
        return {key: properties["sitk_stuff"][key] for key in ("origin", "direction")}
    return {"affine": properties["nibabel_stuff"]["original_affine"]}


def _check_case(worker: Worker, dataset: Dataset, name: str, reader: str, known: list[int]) -> None:
    scan = dataset.read(worker, name, reader)
    check_channel_count(scan, dataset.channels)
    images, labels = dataset.cases[name]["images"], dataset.cases[name]["label"]
    first = scan.header.properties
    for path in (*images[1:], labels):
        other = read_header(path, reader).properties
        if not np.allclose(other["spacing"], first["spacing"]):
            raise InputError(
                f"{path} has the spacing {np.array(other['spacing'])}, and {images[0]} has "
                f"{np.array(first['spacing'])}: correct the header that is wrong"
            )
        for key, value in _place(other).items():
            if not np.allclose(value, _place(first)[key]):
                message = (
                    f"{path} has another {key} than {images[0]}, and is paired with it by index: "
                    "check them with nnUNetv2_plot_overlay_pngs"
                )
                worker.warnings.append(ScanWarning(message, "nnunet_geometry"))
    zeroes = scan.header.zeroes_non_finite
    case = worker.process(["max"], np.eye(4), scan.channels, scan.labels, zeroes)  # finds NaN
    assert case.labels is not None
    unexpected = np.setdiff1d(worker.runs(case.labels)[1], known).tolist()
    if unexpected:
        raise InputError(f"{labels} holds the labels {unexpected}, which dataset.json lacks")


def verify_integrity(dataset: Dataset, reader: str, options: Options) -> None:
    known = _declared_labels(dataset)
    failures = run_cases(
        "Verifying dataset integrity",
        dataset.cases,
        lambda name: dataset.bytes_to_read(name, reader),
        lambda worker, name, _: _check_case(worker, dataset, name, reader, known),
        options,
    )
    if failures:
        raise CasesFailedError(dict(failures))
