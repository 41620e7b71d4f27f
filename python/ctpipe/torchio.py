"""ctpipe as the reader of TorchIO's images. This needs the extra ctpipe[torchio]."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Path
from ._volume import load

__all__ = ["read"]


def read(path: Path) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """For `tio.ScalarImage(path, reader=read)`: voxels of (c, x, y, z), and the affine."""
    volume = load(path)
    if volume._colours:
        return np.moveaxis(volume.xyz, -1, 0), volume.affine
    return volume.xyz if volume._frames else volume.xyz[None], volume.affine
