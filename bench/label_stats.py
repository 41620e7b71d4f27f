"""label_stats beside SimpleITK's LabelStatisticsImageFilter: label_stats.py SCAN

Both get the scan and its labels in memory, and all cores. The labels are the cells around random
seeds: within the body, as organs are, and then over the whole volume, which is the worst case for
ctpipe. SimpleITK is timed with histograms, which give it an approximate median, and without. Each
time is the median of a few runs. It needs the Python package, SciPy and SimpleITK.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import SimpleITK as sitk
from scipy.spatial import KDTree

import ctpipe

CELL_STEP = 4


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def cells(within: np.ndarray, count: int) -> np.ndarray:
    coarse = within[::CELL_STEP, ::CELL_STEP, ::CELL_STEP]
    seeds = np.random.default_rng(0).permutation(np.argwhere(coarse))[:count]
    nearest = KDTree(seeds).query(np.argwhere(np.ones_like(coarse)))[1] + 1
    labels = nearest.astype(np.min_scalar_type(count)).reshape(coarse.shape)
    for axis in range(3):
        labels = labels.repeat(CELL_STEP, axis)
    return labels[tuple(slice(n) for n in within.shape)] * within


def compare(title: str, image: np.ndarray, labels: np.ndarray) -> None:
    pipeline = ctpipe.Pipeline(["label_stats"], device="cpu")
    scan, regions = (ctpipe.Volume.from_zyx(array, np.eye(4)) for array in (image, labels))
    ours = partial(pipeline, scan, regions)
    rows = ours().results[0]
    own_seconds = seconds(ours, 7)
    print(f"{title}: ctpipe {own_seconds:.3f} s", end="")
    pair = sitk.GetImageFromArray(image), sitk.GetImageFromArray(labels)
    peer = sitk.LabelStatisticsImageFilter()
    for has_medians in (True, False):
        peer.SetUseHistograms(has_medians)
        peer_seconds = seconds(partial(peer.Execute, *pair), 3)
        name = "SimpleITK" if has_medians else "without medians"
        print(f", {name} {peer_seconds:.2f} s ({peer_seconds / own_seconds:.1f} times)", end="")
    print(flush=True)
    assert len(rows) == peer.GetNumberOfLabels() - (0 in peer.GetLabels())
    for label, row in rows.items():
        assert row["voxels"] == peer.GetCount(int(label))
        assert np.isclose(row["mean"], peer.GetMean(int(label)))


def main() -> None:
    image = sitk.GetArrayFromImage(sitk.ReadImage(sys.argv[1]))
    body = image > -500
    for count in (1, 100, 10_000):
        compare(f"{count} labels in the body", image, cells(body, count))
    compare("100 labels in the body, float32", image.astype(np.float32), cells(body, 100))
    compare("100 labels over every voxel", image, cells(np.ones_like(body), 100))


if __name__ == "__main__":
    main()
