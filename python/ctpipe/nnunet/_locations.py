"""The voxels of each class around which nnU-Net's training centres its patches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._volume import Volume
from ._plans import Group
from ._worker import Worker

SEED = 1234
_LEAST_SAMPLES = 10_000
_LEAST_SHARE = 0.01


class Runs:
    """Labels as runs of equal voxels, sorted by label. That puts all voxels in one sequence, in
    which each label's are together and in storage order."""

    def __init__(self, worker: Worker, labels: Volume) -> None:
        self._shape = labels.shape
        starts, values = worker.runs(labels)
        order = np.argsort(values, kind="stable")
        lengths = np.diff(starts, append=math.prod(labels.shape))[order]
        self._starts, values = starts[order], values[order]
        self._places = np.cumsum(lengths) - lengths  # of each run in the sequence
        firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        present = values[firsts].tolist()
        self._first_places = dict(zip(present, self._places[firsts].tolist(), strict=True))
        counts = np.add.reduceat(lengths, firsts).tolist()
        #: The voxels of each label that is present.
        self.counts: dict[int, int] = dict(zip(present, counts, strict=True))

    def locate(self, labels: Sequence[int], ranks: NDArray[np.int64]) -> NDArray[np.int64]:
        """Rows of (0, z, y, x). A rank counts through the voxels of `labels`, label by label."""
        counts = np.array([self.counts[label] for label in labels])
        ends = np.cumsum(counts)
        shifts = np.array([self._first_places[label] for label in labels]) - (ends - counts)
        places = ranks + shifts[np.searchsorted(ends, ranks, side="right")]
        run = np.searchsorted(self._places, places, side="right") - 1
        indices = self._starts[run] + (places - self._places[run])
        return np.stack(np.unravel_index(indices, (1, *self._shape)), axis=1)


def class_locations(worker: Worker, runs: Runs, groups: Sequence[Group]) -> dict[Group, Any]:
    """As DefaultPreprocessor's: a group that is absent gets an empty list."""
    members = [(group,) if isinstance(group, int) else group for group in groups]
    present = [[label for label in labels if label in runs.counts] for labels in members]
    totals = [sum(runs.counts[label] for label in labels) for labels in present]
    draws = [(n, max(min(_LEAST_SAMPLES, n), math.ceil(n * _LEAST_SHARE))) for n in totals]
    return {
        group: runs.locate(labels, ranks) if labels else []
        for group, labels, ranks in zip(groups, present, worker.draw(SEED, draws), strict=True)
    }
