"""nnU-Net's preprocessing of one case, as ctpipe's stages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._config import Stage
from .._errors import InputError
from .._volume import Volume
from ._locations import Runs, class_locations
from ._plans import Normalization, Recipe, full_spacing
from ._scans import Scan, affine_for, check_channel_count
from ._worker import Worker, channel_name, channels_of

_INTERPOLATIONS = {0: "nearest", 1: "linear", 3: "cubic"}
_LEAST_DIVISOR = 1e-8
#: Background outside the box's filled mask of voxels that are not 0.
_OUTSIDE = -1
#: Ends stages that only measure, whose volumes would otherwise be copied out.
ONE_VOXEL: Stage = {"crop": {"start": 0, "size": 1}}


class Preprocessed(NamedTuple):
    channels: list[Volume]
    labels: Volume | None
    properties: dict[str, Any]
    highest_label: int


def _normalizing(number: int, how: Normalization) -> list[Stage]:
    def stage(name: str, **parameters: object) -> Stage:
        return {name: {**parameters, "channel": [channel_name(number)]}}

    if how.intensities:
        known = how.intensities
        std = max(known["std"], _LEAST_DIVISOR)
        return [
            stage("clip", min=known["percentile_00_5"], max=known["percentile_99_5"]),
            stage("normalize", method="zscore", mean=known["mean"], std=std),
        ]
    if how.uses_mask:
        return [
            stage("normalize", method="zscore", within="mask", min_divisor=_LEAST_DIVISOR),
            stage("apply_mask", fill=0),
        ]
    return {
        "NoNormalization": [stage("cast", type="float32")],
        "RescaleTo01Normalization": [
            stage("normalize", method="minmax", min_divisor=_LEAST_DIVISOR)
        ],
        "RGBTo01Normalization": [
            stage("stats", percentiles=[]),
            stage("normalize", method="zscore", mean=0, std=255),
        ],
        "ZScoreNormalization": [stage("normalize", method="zscore", min_divisor=_LEAST_DIVISOR)],
    }[how.scheme]


def _cropping(has_labels: bool, uses_mask: bool) -> list[Stage]:
    stages: list[Stage] = [{"crop": {"to": "nonzero", "if_empty": "keep"}}]
    if has_labels or uses_mask:
        # What reaches a face of the box goes on to the scan's edge, so holes can be filled here.
        stages += [{"threshold": {"min": 0, "max": 0, "invert": True, "channel": "all"}}]
        stages += ["fill_holes"]
    if has_labels:
        stages += [{"relabel": {"map": {0: _OUTSIDE}, "outside": "mask"}}]
    if has_labels and uses_mask:
        stages += [{"threshold": {"volume": "labels", "min": 0}}]
    return stages


def _resampling(recipe: Recipe, spacing: Sequence[float], separate_z: object) -> Stage:
    parameters = {
        "spacing": [float(step) for step in full_spacing(recipe.spacing, spacing)[::-1]],
        "grid": "extent",
        "interpolation": _INTERPOLATIONS[recipe.image_resampling.order],
        "label_interpolation": recipe.label_rule if recipe.label_resampling.order else "nearest",
        "clamp": True,
        "separate_z": separate_z,
    }
    return {"resample": parameters}


def _check_colours(stages: Sequence[Stage], results: Sequence[dict[str, Any]]) -> None:
    for stage, result in zip(stages, results, strict=True):
        if isinstance(stage, dict) and "stats" in stage:
            found = result.get(stage["stats"]["channel"][0], result)
            if found["min"] < 0 or found["max"] > 255:
                raise InputError(
                    f"an RGB channel has values from {found['min']} to {found['max']}, not within "
                    "0 to 255: give it another name than rgb_to_0_1 in dataset.json"
                )


def _check_no_negative_labels(worker: Worker, scan: Scan) -> None:
    """nnU-Net would leave the voxels under them as they are, amid the normalized ones."""
    assert scan.labels is not None
    stages: list[Stage] = [{"stats": {"percentiles": []}}, ONE_VOXEL]
    case = worker.process(stages, np.eye(4), [scan.labels], None, scan.header.zeroes_non_finite)
    lowest = case.results[0]["min"]
    if lowest < 0:
        raise InputError(f"the labels hold {lowest}, and nnU-Net's begin at 0: renumber them")


def preprocess(worker: Worker, scan: Scan, recipe: Recipe, wants_labels: bool) -> Preprocessed:
    """With `wants_labels`, a scan without labels gets some that mark what is outside its mask."""
    check_channel_count(scan, len(recipe.normalizations))
    header, labels = scan.header, scan.labels
    uses_mask = any(how.uses_mask for how in recipe.normalizations)
    if labels is not None and uses_mask:
        _check_no_negative_labels(worker, scan)
    if labels is None and wants_labels:
        labels = np.zeros(scan.channels[0].shape, np.uint8)  # type: ignore[union-attr]

    spacing = [header.properties["spacing"][axis] for axis in recipe.transpose]
    target = full_spacing(recipe.spacing, spacing)
    stages: list[Stage] = [{"reorient": {"to": "RAS"}}, *_cropping(labels is not None, uses_mask)]
    for number, how in enumerate(recipe.normalizations):
        stages += _normalizing(number, how)

    def run(separate_z: object) -> Any:
        return worker.process(
            [*stages, _resampling(recipe, spacing, separate_z)],
            affine_for(header, recipe.transpose),
            scan.channels,
            labels,
            header.zeroes_non_finite,
        )

    image_axis = recipe.image_resampling.separate_z(spacing, target)
    label_axis = recipe.label_resampling.separate_z(spacing, target)
    case = run(image_axis)
    _check_colours(stages, case.results[:-1])
    # Only an edited plan has two rules, and one resample stage has one.
    new_labels = (
        case.labels if labels is None or label_axis == image_axis else run(label_axis).labels
    )

    whole, box = (grid.size[::-1] for grid in case._route[1:3])
    start = [case.results[1]["start"][axis] for axis in "zyx"]
    properties = header.properties
    properties["shape_before_cropping"] = whole
    properties["bbox_used_for_cropping"] = [[at, at + n] for at, n in zip(start, box, strict=True)]
    properties["shape_after_cropping_and_before_resampling"] = box
    if scan.labels is None:
        return Preprocessed(channels_of(case), new_labels, properties, 0)
    runs = Runs(worker, new_labels)
    properties["class_locations"] = class_locations(worker, runs, recipe.groups)
    return Preprocessed(channels_of(case), new_labels, properties, max(runs.counts))
