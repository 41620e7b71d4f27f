"""The fastest ways that we know to do the light jobs in Python. See peers.py.

Both write through python-isal's threads, a slice at a time. So the last arithmetic works in the
cache and beside the compressing, and its result never exists whole.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip, igzip_threaded


def save(
    path: str, slices: Iterable[np.ndarray], shape: Sequence[int], affine: np.ndarray, threads: int
) -> None:
    """The slices are float32, indexed [y, x]."""
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(np.float32)
    header.set_qform(affine, "scanner")
    header.set_sform(affine, "scanner")
    # With 0 it compresses in this thread, which suits a worker that has one core.
    with igzip_threaded.open(path, "wb", compresslevel=1, threads=threads * (threads > 1)) as file:
        header.write_to(file)
        for one in slices:
            file.write(memoryview(np.ascontiguousarray(one)).cast("B"))


def normalized(voxels: np.ndarray) -> Iterator[np.ndarray]:
    top = np.float32(voxels.max())
    return (np.divide(one, top, dtype=np.float32) for one in voxels.T)


def windowed(slices: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for one in slices:
        one += 1000
        one *= 1 / 1400
        yield np.clip(one, 0, 1, out=one)


def taps(count: int, step: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new voxel of an axis, the old ones on either side and the weight of the second."""
    where = np.minimum(np.arange(round((count - 1) / step + 1)) * step, count - 1)
    below = where.astype(int)
    return below, np.minimum(below + 1, count - 1), (where - below).astype(np.float32)


def blend(low: np.ndarray, high: np.ndarray, weight: np.ndarray) -> np.ndarray:
    result = np.subtract(high, low, dtype=np.float32)
    result *= weight
    result += low
    return result


def linear(voxels: np.ndarray, axes: Sequence[tuple[np.ndarray, ...]]) -> Iterator[np.ndarray]:
    """One axis after the other, and each input slice only once."""
    x, y, z = axes

    def shrink(one: np.ndarray) -> np.ndarray:
        rows = blend(one[y[0]], one[y[1]], y[2][:, None])
        return blend(rows.take(x[0], 1), rows.take(x[1], 1), x[2])

    kept: dict[int, np.ndarray] = {}
    for below, above, weight in zip(*z, strict=True):
        kept = {k: kept[k] if k in kept else shrink(voxels.T[k]) for k in {below, above}}
        yield blend(kept[below], kept[above], weight)


def with_numpy(job: str, source: str, target: str, spacing: float, threads: int) -> None:
    file = igzip.decompress(Path(source).read_bytes())
    header = nib.Nifti1Header.from_fileobj(io.BytesIO(file))
    shape, affine = header.get_data_shape(), header.get_best_affine()
    voxels = np.ndarray(shape, header.get_data_dtype(), file, header.get_data_offset(), order="F")
    voxels = nib.volumeutils.apply_read_scaling(voxels, *header.get_slope_inter())
    if job == "normalize":
        save(target, normalized(voxels), shape, affine, threads)
        return
    to_ras = nib.io_orientation(affine)
    voxels = nib.apply_orientation(voxels, to_ras)
    affine = affine @ nib.orientations.inv_ornt_aff(to_ras, shape)
    steps = spacing / nib.affines.voxel_sizes(affine)
    axes = [taps(count, step) for count, step in zip(voxels.shape, steps, strict=True)]
    size = [len(axis[0]) for axis in axes]
    save(target, windowed(linear(voxels, axes)), size, affine @ np.diag([*steps, 1]), threads)


def with_medrs(job: str, source: str, target: str, spacing: float, threads: int) -> None:
    import medrs

    image = medrs.load(source)
    if job == "normalize":
        slices = normalized(image.to_numpy_native())
        save(target, slices, image.shape, np.array(image.affine), threads)
        return
    # medrs's own reorient takes longer than all the rest, so NumPy turns a view of the result.
    image = image.resample([spacing] * 3)
    to_ras = nib.io_orientation(np.array(image.affine))
    affine = np.array(image.affine) @ nib.orientations.inv_ornt_aff(to_ras, image.shape)
    voxels = nib.apply_orientation(image.to_numpy(), to_ras)
    slices = windowed(np.ascontiguousarray(one) for one in voxels.T)
    save(target, slices, voxels.shape, affine, threads)
