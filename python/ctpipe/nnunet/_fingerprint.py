"""The data set's fingerprint, from which nnU-Net's planner makes the plans."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._config import Stage
from .._errors import InputError
from ._batch import Options, run_cases, usable_memory
from ._cases import ONE_VOXEL
from ._datasets import Dataset, read_json
from ._errors import CasesFailedError
from ._locations import SEED
from ._scans import Scan, affine_for, check_channel_count
from ._staging import write_json
from ._worker import Worker, Workers, channels_of

#: How many foreground voxels are drawn from all cases together.
SAMPLES = 100_000_000
# Only a fingerprint with failed cases has this key, which has it made again the next time.
_LEFT_OUT = "cases_left_out"
_ROW = 4096
_DRAWS_AT_ONCE = 1 << 20


class Samples:
    """Each case's draws as one slice of a volume, so that the `stats` stage can measure them."""

    def __init__(self, cases: int, channels: int, per_case: int) -> None:
        self._per_case = per_case
        rows = -(-per_case // _ROW)
        shape = (cases, rows, -(-per_case // rows))
        self._values = np.zeros((channels, *shape), np.float32)
        self._is_drawn = np.zeros(shape, np.uint8)
        self.nbytes = self._values.nbytes + self._is_drawn.nbytes

    def draw(self, case: int, channel: int, values: NDArray[Any], random: Any) -> None:
        """As random.choice(values, per_case), with replacement."""
        drawn = self._values[channel, case].reshape(-1)[: self._per_case]
        for first in range(0, len(drawn), _DRAWS_AT_ONCE):
            part = drawn[first : first + _DRAWS_AT_ONCE]
            part[:] = values.take(random.randint(0, len(values), len(part)))

    def keep(self, case: int) -> None:
        self._is_drawn[case].reshape(-1)[: self._per_case] = 1

    def statistics(self, worker: Worker, channel: int) -> dict[str, float]:
        stages: list[Stage] = [{"stats": {"within": "labels"}}, ONE_VOXEL]
        case = worker.process(stages, np.eye(4), [self._values[channel]], self._is_drawn)
        found = case.results[0]
        if found["count"] == 0:
            raise InputError("no case has a label above 0, so there are no intensities to measure")
        names = {"0.5": "percentile_00_5", "50": "median", "99.5": "percentile_99_5"}
        percentiles = {names[key]: float(value) for key, value in found["percentiles"].items()}
        return {key: float(found[key]) for key in ("mean", "std", "min", "max")} | percentiles


def measure_case(worker: Worker, scan: Scan, samples: Samples, number: int) -> tuple[int, ...]:
    """Draws the samples of case `number`, and gives its shape after the crop."""
    case = worker.process(
        [{"reorient": {"to": "RAS"}}, {"crop": {"to": "nonzero", "if_empty": "keep"}}],
        affine_for(scan.header),
        scan.channels,
        scan.labels,
        scan.header.zeroes_non_finite,
    )
    assert case.labels is not None
    random = np.random.RandomState(SEED)
    for channel, volume in enumerate(channels_of(case)):
        values = worker.foreground(volume, case.labels)
        if len(values) == 0:
            return case.image.shape
        samples.draw(number, channel, values, random)
    samples.keep(number)
    return case.image.shape


def extract_fingerprint(
    dataset: Dataset, reader: str, overwrites: bool, options: Options
) -> Mapping[str, str]:
    """Gives the cases that failed. The fingerprint is that of the others."""
    path = dataset.preprocessed / "dataset_fingerprint.json"
    if path.exists() and not overwrites and _LEFT_OUT not in read_json(path, "give --clean"):
        print(f"Keeping {path}. Give --clean if the data set has changed.")
        return {}
    numbers = {name: number for number, name in enumerate(dataset.cases)}
    samples = Samples(len(numbers), dataset.channels, SAMPLES // len(numbers))
    measured: dict[str, tuple[list[float], tuple[int, ...], float]] = {}

    def work(worker: Worker, name: str, threads: int) -> None:
        scan = dataset.read(worker, name, reader)
        check_channel_count(scan, dataset.channels)
        shape = measure_case(worker, scan, samples, numbers[name])
        share = math.prod(shape) / math.prod(scan.header.shape)
        measured[name] = scan.header.properties["spacing"], shape, share

    memory = usable_memory(options)
    failures = run_cases(
        "Extracting dataset fingerprint",
        numbers,
        lambda name: dataset.bytes_to_read(name, reader),
        work,
        options._replace(memory=max(memory - samples.nbytes, memory // 2)),
    )
    if not measured:
        raise CasesFailedError(dict(failures))
    spacings, shapes, shares = zip(*(measured[n] for n in numbers if n in measured), strict=True)
    with Workers(options.device).lend() as worker:
        intensities = {c: samples.statistics(worker, c) for c in range(dataset.channels)}
    fingerprint = {
        "foreground_intensity_properties_per_channel": intensities,
        "median_relative_size_after_cropping": np.median(shares),
        "shapes_after_crop": shapes,
        "spacings": spacings,
    }
    dataset.preprocessed.mkdir(parents=True, exist_ok=True)
    write_json(path, {**fingerprint, _LEFT_OUT: list(failures)} if failures else fingerprint)
    return failures
