"""Where voxels lie in the world."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import Order, order_code
from ._errors import UsageError

_CTPIPE_GRID = struct.Struct("3q3d12di4x")
_SCANNER_SPACE = 1


def _numbers(given: ArrayLike, name: str) -> NDArray[np.float64]:
    try:
        # A tensor may be on a GPU or need a gradient, which NumPy would refuse.
        tensor: Any = given
        listed = tensor.tolist() if hasattr(tensor, "is_cuda") else given
        return np.asarray(listed).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise UsageError(f"{name} must be an array of real numbers") from None


class Grid(NamedTuple):
    """A ctpipe_grid."""

    size: tuple[int, int, int]
    spacing: tuple[float, float, float]
    rows: tuple[float, ...]  # the affine's first three
    space_code: int

    @staticmethod
    def from_affine(affine: ArrayLike) -> "Grid":
        """A grid whose size and spacing are left for the library to fill in."""
        matrix = _numbers(affine, "affine")
        wanted = "a 4x4 matrix from the index (x, y, z, 1) to RAS+ mm"
        if matrix.shape != (4, 4):
            raise UsageError(f"affine must be {wanted}, not of shape {matrix.shape}")
        if not np.allclose(matrix[3], (0, 0, 0, 1)):
            raise UsageError(f"affine must be {wanted}, whose last row is 0, 0, 0, 1")
        return Grid((0, 0, 0), (0, 0, 0), tuple(matrix[:3].flat), _SCANNER_SPACE)

    @staticmethod
    def unpack(packed: bytes) -> "Grid":
        fields = _CTPIPE_GRID.unpack(packed)
        return Grid(fields[:3], fields[3:6], fields[6:18], fields[18])

    def pack(self) -> bytes:
        return _CTPIPE_GRID.pack(*self.size, *self.spacing, *self.rows, self.space_code)

    @property
    def affine(self) -> NDArray[np.float64]:
        return np.array((*self.rows, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)

    def map_points(self, points: ArrayLike, order: Order, to_index: bool) -> NDArray[np.float64]:
        """`order` is that of the indices. World points are always (x, y, z)."""
        step = -1 if order_code(order) == order_code("zyx") else 1
        given = _numbers(points, "points")
        if given.shape[-1:] != (3,):
            raise UsageError(f"points must have shape (3,) or (..., 3), not {given.shape}")
        packed = bytearray((given if to_index else given[..., ::step]).tobytes())
        _native.map_points(self.pack(), packed, to_index)
        mapped = np.frombuffer(packed, np.float64).reshape(given.shape)
        return mapped[..., ::step].copy() if to_index else mapped
