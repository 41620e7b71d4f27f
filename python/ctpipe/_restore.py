"""From a prediction back to the scan's grid."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _contexts
from ._arguments import Order, order_code
from ._errors import UsageError, expected
from ._grid import Grid
from ._tensors import Foreign, Tensor
from ._volume import Volume

RestoreAs: TypeAlias = Literal["auto", "labels", "image", "argmax"]
SeparateZ: TypeAlias = bool | Literal["never", "auto", "always", "x", "y", "z"]
LabelInterpolation: TypeAlias = Literal["nearest", "argmax"]

# The values of ctpipe_restore_as and ctpipe_separate_z.
_AS = {"auto": 0, "labels": 1, "image": 2, "argmax": 3}
_AS_REGIONS = 4
_SEPARATE_Z = {"never": 0, "auto": 1, "always": 2, "x": 3, "y": 4, "z": 5, False: 0, True: 2}
_VOTES = {"nearest": False, "argmax": True}
_SAME_PLACE_MM = 1e-3


def _choice(choices: Mapping[Any, int], given: object, name: str) -> int:
    if not isinstance(given, str | bool) or given not in choices:
        raise expected(name, f"one of {list(choices)}", given)
    return choices[given]


def _number(given: object, name: str) -> float:
    if not isinstance(given, Real):
        raise expected(name, "a number", given)
    try:
        return float(given)
    except OverflowError:
        raise UsageError(f"{name} must be a number that float32 holds") from None


def _packed_labels(class_labels: Iterable[int] | None) -> bytearray:
    try:
        labels = [] if class_labels is None else list(class_labels)
        return bytearray(struct.pack(f"{len(labels)}i", *labels))
    except (TypeError, struct.error):
        raise UsageError("class_labels must be a list of whole numbers that fit int32") from None


def restore(
    route: Sequence[Grid],
    prediction: Tensor | Volume,
    order: Order = "zyx",
    *,
    as_: RestoreAs = "auto",
    above: float | None = None,
    fill: float = 0,
    separate_z: SeparateZ = False,
    label_interpolation: LabelInterpolation = "nearest",
    round_to_float16: bool = False,
    class_labels: Iterable[int] | None = None,
) -> Volume:
    """As Case.restore. `route` is the scan's grid and then each stage's."""
    code = order_code(order)
    if isinstance(prediction, Volume):
        if not np.allclose(prediction.affine, route[-1].affine, atol=_SAME_PLACE_MM):
            raise UsageError("a Volume to restore must have the affine of the case's image")
        if prediction._colours:
            raise UsageError("a colour volume cannot be restored")
        prediction, code = prediction.zyx, order_code("zyx")
    kind = _choice(_AS, as_, "as_")
    if above is not None and as_ != "auto":
        raise UsageError(f"above chooses regions, so it cannot go with as_={as_!r}")
    options = (
        kind if above is None else _AS_REGIONS,
        _choice(_SEPARATE_Z, separate_z, "separate_z"),
        bool(_choice(_VOTES, label_interpolation, "label_interpolation")),
        bool(round_to_float16),
        _number(fill, "fill"),
        _number(0 if above is None else above, "above"),
        _packed_labels(class_labels),
    )
    grids = bytearray().join(grid.pack() for grid in route)
    source = Foreign(prediction, "prediction")
    with _contexts.shared(source.device).lend() as context:
        return Volume._of(context.restore(source.capsule_for(context), code, grids, *options))
