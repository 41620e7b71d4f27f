"""The three files from which nnU-Net trains on a case."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import blosc2
import numpy as np
from nnunetv2.training.dataloading.nnunet_dataset import comp_blosc2_params
from numpy.typing import DTypeLike, NDArray

from .._volume import Volume
from ._cases import Preprocessed
from ._staging import staged

# The key, in the image's own metadata, of what the case was made from. No other file is needed.
_ORIGIN = "ctpipe"


def file_names(case: str) -> tuple[str, str, str]:
    """The image's is last, since it is by that file that nnU-Net finds a case."""
    return f"{case}_seg.b2nd", f"{case}.pkl", f"{case}.b2nd"


# nnU-Net uses LZ4HC, which writes the same format as LZ4 a little smaller and many times slower.
# Labels are so repetitive that it is quick on them, and its long matches are the quickest to read.
_FOR_LABELS = {"codec": blosc2.Codec.LZ4HC, "clevel": 5, "filters": [blosc2.Filter.NOFILTER]}
_FOR_REPEATING_VALUES = {
    "codec": blosc2.Codec.LZ4,
    "clevel": 9,
    "filters": [blosc2.Filter.NOFILTER],
}
_FOR_INTERPOLATED_VALUES = {
    "codec": blosc2.Codec.LZ4,
    "clevel": 9,
    "filters": [blosc2.Filter.SHUFFLE],
    "splitmode": blosc2.SplitMode.NEVER_SPLIT,
}


def _for_image(voxels: NDArray[Any], chunk: Sequence[int], block: Sequence[int]) -> dict[str, Any]:
    """The compression that does better on the middle chunk."""
    sides = zip(voxels.shape, chunk, strict=True)
    middle = np.ascontiguousarray(
        voxels[tuple(slice((n - m) // 2, (n + m) // 2) for n, m in sides)]
    )

    def size_with(compression: dict[str, Any]) -> int:
        alone = {**compression, "nthreads": 1}
        array = blosc2.asarray(middle, chunks=chunk, blocks=block, cparams=alone)
        return int(array.schunk.cbytes)

    return min(_FOR_REPEATING_VALUES, _FOR_INTERPOLATED_VALUES, key=size_with)


def _write_array(
    path: Path, volumes: Sequence[Volume], dtype: DTypeLike, patch: Sequence[int], threads: int
) -> Any:
    channels = [np.asarray(volume.to("cpu")) for volume in volumes]
    shape = (len(channels), *channels[0].shape)
    blocks, chunks = comp_blosc2_params(shape, tuple(patch), np.dtype(dtype).itemsize)
    chosen = _FOR_LABELS if dtype == np.int16 else _for_image(channels[0], chunks[1:], blocks[1:])
    compression = {**chosen, "nthreads": threads}
    array = blosc2.empty(
        shape, dtype, urlpath=str(path), chunks=chunks, blocks=blocks, cparams=compression
    )
    # A slab of whole chunks is contiguous, so nothing is stacked or copied first.
    for number, voxels in enumerate(channels):
        for z in range(0, shape[1], chunks[1]):
            slab = voxels[None, z : z + chunks[1]].astype(dtype, copy=False)
            array[number : number + 1, z : z + slab.shape[1]] = slab
    return array


def write_case(
    stem: Path, case: Preprocessed, patch: Sequence[int], threads: int, origin: str | None = None
) -> None:
    """With an `origin`, the files are synced, and `is_current` will know them."""
    assert case.labels is not None
    with staged(stem.parent, syncs=origin is not None) as staging:
        labels, properties, image = map(staging.path, file_names(stem.name))
        _write_array(labels, [case.labels], np.int16, patch, threads)
        properties.write_bytes(pickle.dumps(case.properties))
        array = _write_array(image, case.channels, np.float32, patch, threads)
        if origin:
            array.schunk.vlmeta[_ORIGIN] = _stamp(origin, labels, properties)


def _stamp(origin: str, labels: Path, properties: Path) -> str:
    return f"{origin} {labels.stat().st_size} {properties.stat().st_size}"


def is_current(stem: Path, origin: str) -> bool:
    labels, properties, image = (stem.parent / name for name in file_names(stem.name))
    try:
        array = blosc2.open(str(image), mode="r")
        return bool(array.schunk.vlmeta[_ORIGIN] == _stamp(origin, labels, properties))
    except (OSError, KeyError, RuntimeError, ValueError):
        return False
