"""From a network's logits back to the scan."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _native, _restore
from .._errors import OutOfMemoryError, UsageError
from .._grid import Grid
from ._plans import full_spacing, score_resampling


def _route(whole: Any, box: Any, shape: Any) -> list[Grid]:
    """The scan's grid, and that of logits whose outer faces are the box's. All are (z, y, x)."""
    start, end = np.array(box, np.float64)[::-1].T
    steps = (end - start) / shape[::-1]
    affine = np.diag([*steps, 1])
    affine[:3, 3] = start + (steps - 1) / 2
    return [
        Grid.from_affine(np.eye(4))._replace(size=tuple(whole[::-1]), spacing=(1, 1, 1)),
        Grid.from_affine(affine)._replace(size=tuple(shape[::-1]), spacing=tuple(steps)),
    ]


def restore_logits(logits: Any, properties: Mapping[str, Any], **options: Any) -> NDArray[Any]:
    """Works where the logits are, and brings only the result to the host. `options` are those of
    Case.restore."""
    box, whole = properties["bbox_used_for_cropping"], properties["shape_before_cropping"]
    route = _route(whole, box, tuple(logits.shape[-3:]))
    is_half = logits.dtype in (torch.float16, np.float16)
    return np.asarray(
        _restore.restore(route, logits, round_to_float16=is_half, **options).to("cpu")
    )


def _probabilities(
    logits: Any, properties: Mapping[str, Any], labels: Any, separate_z: Any
) -> NDArray[np.float32]:
    """A class and then a slice at a time, so that the result is all the memory it takes."""
    result = np.zeros((len(logits), *properties["shape_before_cropping"]), np.float32)
    if not labels.has_regions:
        result[0] = 1
    box = tuple(slice(*ends) for ends in properties["bbox_used_for_cropping"])
    inside = result[:, box[0], box[1], box[2]]
    for number, scores in enumerate(logits):
        restored = restore_logits(scores, properties, as_="image", separate_z=separate_z)
        inside[number] = restored[box]
    for plane in torch.from_numpy(inside).unbind(1):
        plane.copy_(labels.apply_inference_nonlin(plane))
    return result


def logits_to_segmentation(
    predicted_logits: torch.Tensor | NDArray[Any],
    plans_manager: Any,
    configuration_manager: Any,
    label_manager: Any,
    properties_dict: Mapping[str, Any],
    return_probabilities: bool = False,
    num_threads_torch: int | None = None,
) -> Any:
    """As nnU-Net's convert_predicted_logits_to_segmentation_with_correct_shape: the labels on the
    scan's grid, or those and the probabilities, as NumPy arrays.

    Logits on a GPU are interpolated there. `num_threads_torch` is accepted and not needed.
    """
    logits, labels, properties = predicted_logits, label_manager, properties_dict
    resampling = score_resampling(configuration_manager, labels)
    if len(logits.shape) != 4 or len(logits) != labels.num_segmentation_heads:
        raise UsageError(
            f"the logits must have the shape ({labels.num_segmentation_heads}, z, y, x), not "
            f"{tuple(logits.shape)}"
        )
    spacing = [properties["spacing"][axis] for axis in plans_manager.transpose_forward]
    separate_z = resampling.separate_z(
        full_spacing(configuration_manager.spacing, spacing), spacing
    )
    # A sigmoid is above a half where its logit is above 0.
    regions = {"above": 0, "class_labels": labels.regions_class_order}
    choice = regions if labels.has_regions else {"as_": "argmax"}
    back = plans_manager.transpose_backward

    def export(scores: Any) -> Any:
        found = restore_logits(scores, properties, separate_z=separate_z, **choice)
        dtype = np.uint8 if len(labels.foreground_labels) < 255 else np.uint16
        segmentation = found.astype(dtype, copy=False).transpose(back)
        if not return_probabilities:
            return segmentation
        probabilities = _probabilities(scores, properties, labels, separate_z)
        return segmentation, probabilities.transpose([0, *(axis + 1 for axis in back)])

    if not isinstance(logits, torch.Tensor):
        return export(logits)
    if logits.is_cuda and "cuda" in _native.features.split():
        try:
            return export(logits)
        except OutOfMemoryError:  # hours of prediction are not to be lost to the last step
            pass
    return export(logits.cpu())
