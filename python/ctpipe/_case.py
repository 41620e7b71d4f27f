"""What a pipeline made of one case."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _restore
from ._arguments import Order
from ._errors import ScanWarning, UsageError
from ._grid import Grid
from ._tensors import Tensor
from ._volume import Volume


def _results_of(recorded: list[tuple[str | None, str, float]]) -> dict[str, Any]:
    """Nested as in a record, where a whole number is an integer too."""
    results: dict[str, Any] = {}
    for group, name, value in recorded:
        place = results.setdefault(group, {}) if group else results
        place[name] = int(value) if value.is_integer() and abs(value) < 2**53 else value
    return results


class Case:
    """The volumes that a Pipeline left, on its device, and the way back to the scan. It pickles.

    image, labels, mask: Volumes on one grid; the last two are None where there are none.
    channels: the further images, by name.
    results: for each stage in turn, a dict of what it recorded.
    warnings: the ScanWarnings that the case drew.
    """

    __module__ = "ctpipe"

    def __init__(self, outcome: _native.Outcome, warnings: list[ScanWarning]) -> None:
        arrays, scan_grid, steps = outcome
        volumes = {name: Volume._of(array) for name, array in arrays}
        self.image: Volume = volumes.pop("image")
        self.labels: Volume | None = volumes.pop("labels", None)
        self.mask: Volume | None = volumes.pop("mask", None)
        self.channels: dict[str, Volume] = volumes
        self.results: list[dict[str, Any]] = [_results_of(step[3]) for step in steps]
        self.warnings: list[ScanWarning] = warnings
        self._route = [Grid.unpack(grid) for grid in (scan_grid, *(step[1] for step in steps))]
        self._irreversible = [stage for stage, _, is_reversible, _ in steps if not is_reversible]

    def restore(
        self,
        prediction: Tensor | Volume,
        order: Order = "zyx",
        *,
        as_: _restore.RestoreAs = "auto",
        above: float | None = None,
        fill: float = 0,
        separate_z: _restore.SeparateZ = False,
        label_interpolation: _restore.LabelInterpolation = "nearest",
        round_to_float16: bool = False,
        class_labels: Iterable[int] | None = None,
    ) -> Volume:
        """Puts a prediction on the scan's own grid, on the device where the prediction is.

        prediction: a label map or an image of the case's shape, or scores with the classes as a
            first axis. `order` says whether its last axes are "zyx" or "xyz".
        as_: "argmax" interpolates each class and takes the highest, "image" gives the interpolated
            values, and "labels" keeps a label map one. "auto" is argmax for several classes, and
            otherwise labels if every value is whole.
        above: gives regions instead: 1 + the last class whose score is above this, else 0.
        fill: the value where a stage cut the scan.
        separate_z: takes the nearest slice across a thick axis. "auto" is nnU-Net's rule, "always"
            or True the same at any ratio, and "x", "y" or "z" names the axis. "never" is False.
        label_interpolation: with "argmax", a label map's neighbours vote.
        round_to_float16: rounds each interpolated score before choosing, as nnU-Net does.
        class_labels: the label to write for each class.
        """
        if self._irreversible:
            raise UsageError(f"the stage {self._irreversible[0]} cannot be undone")
        return _restore.restore(
            self._route,
            prediction,
            order,
            as_=as_,
            above=above,
            fill=fill,
            separate_z=separate_z,
            label_interpolation=label_interpolation,
            round_to_float16=round_to_float16,
            class_labels=class_labels,
        )

    def world_to_index(self, points: ArrayLike, order: Order = "xyz") -> NDArray[np.float64]:
        """Fractional indices into the case's volumes, in `order`, of points (..., 3) in RAS+ mm."""
        return self._route[-1].map_points(points, order, to_index=True)

    def index_to_world(self, indices: ArrayLike, order: Order = "xyz") -> NDArray[np.float64]:
        """The inverse of `world_to_index`."""
        return self._route[-1].map_points(indices, order, to_index=False)

    def _repr_png_(self) -> bytes | None:
        return self.image._picture(self.labels or self.mask)

    def __repr__(self) -> str:
        others = [name for name in ("labels", "mask") if getattr(self, name)] + [*self.channels]
        return f"<ctpipe.Case of {self.image}{''.join(f', {name}' for name in others)}>"
