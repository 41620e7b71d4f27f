"""A data set's folders and cases, found as nnU-Net finds them."""

from __future__ import annotations

import json
import math
import os
import re
from pathlib import Path
from typing import Any

from .._errors import InputError, UsageError
from ._plans import check_reader
from ._scans import Header, Scan, read_header, read_scan
from ._worker import Worker


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError as cause:
        raise UsageError(f"{path}: {cause.strerror}: {remedy}") from None
    except (ValueError, TypeError) as cause:
        raise UsageError(f"{path} is not a JSON object: {cause}") from None


def folder_from(variable: str) -> Path:
    if not os.environ.get(variable):
        raise UsageError(f"set the environment variable {variable}, as for nnU-Net's own commands")
    return Path(os.environ[variable])


def dataset_name(name_or_id: int | str) -> str:
    from nnunetv2.utilities.dataset_name_id_conversion import maybe_convert_to_dataset_name

    try:
        return str(maybe_convert_to_dataset_name(name_or_id))
    except (RuntimeError, ValueError) as cause:
        raise UsageError(str(cause)) from None


def _find_cases(raw: Path, description: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each case's "images" and "label". nnU-Net's own search forks twelve processes."""
    if "dataset" in description:
        from nnunetv2.utilities.utils import get_filenames_of_train_images_and_targets

        return dict(get_filenames_of_train_images_and_targets(str(raw), description))
    ending, folder = description["file_ending"], raw / "imagesTr"
    cases: dict[str, dict[str, Any]] = {}
    for path in sorted(folder.glob(f"*{ending}")):
        name = path.name[: -len(f"_0000{ending}")]
        label = str(raw / "labelsTr" / f"{name}{ending}")
        case = cases.setdefault(name, {"images": [], "label": label})
        if re.match(r"_\d{4}", path.name[len(name) :]):
            case["images"].append(str(path))
    return dict(sorted(cases.items()))


class Dataset:
    """With `is_planned`, it goes by the copy of dataset.json that the planner made."""

    def __init__(self, name_or_id: int | str, is_planned: bool = False) -> None:
        raw, preprocessed = folder_from("nnUNet_raw"), folder_from("nnUNet_preprocessed")
        self.name = dataset_name(name_or_id)
        self.raw, self.preprocessed = raw / self.name, preprocessed / self.name
        path = (self.preprocessed if is_planned else self.raw) / "dataset.json"
        remedy = "run ctpipe-nnunet plan_and_preprocess" if is_planned else "a data set needs one"
        self.json = read_json(path, remedy)
        if "modality" in self.json:  # its name in nnU-Net 1
            self.json.setdefault("channel_names", self.json["modality"])
        for key in ("channel_names", "file_ending", "labels"):
            if key not in self.json:
                raise UsageError(f'{path} needs the key "{key}"')
        self.cases = _find_cases(self.raw, self.json)
        if not self.cases:
            ending = self.json["file_ending"]
            raise UsageError(f"{self.raw / 'imagesTr'} has no file such as NAME_0000{ending}")
        self.channels = len(self.json["channel_names"])

    def choose_reader(self, command: str) -> str:
        """The one that the planner will put into the plans. That falls back on nibabel if ITK
        cannot read the first image."""
        from nnunetv2.imageio.reader_writer_registry import (
            determine_reader_writer_from_dataset_json,
        )

        try:
            chosen = determine_reader_writer_from_dataset_json(self.json, verbose=False)
        except RuntimeError as cause:
            raise UsageError(f"{self.raw / 'dataset.json'}: {cause}") from None
        reader = check_reader(chosen.__name__, command)
        is_given = self.json.get("overwrite_image_reader_writer") == reader
        if is_given or self.json["file_ending"].lower() != ".nii.gz":
            return reader
        for name in self.cases:
            for candidate in (reader, "NibabelIO"):
                try:
                    self.header(name, candidate)
                except InputError:
                    continue
                return candidate
        return reader

    def header(self, name: str, reader: str) -> Header:
        images = self.cases[name]["images"]
        if not images:
            raise InputError("an image's name must end in its channel's number, such as _0000")
        return read_header(images[0], reader)

    def bytes_to_read(self, name: str, reader: str) -> int:
        """Each volume as float32, twice over, and the masks."""
        return math.prod(self.header(name, reader).shape) * (8 * self.channels + 12)

    def read(self, worker: Worker, name: str, reader: str) -> Scan:
        return read_scan(worker, self.cases[name]["images"], self.cases[name]["label"], reader)
