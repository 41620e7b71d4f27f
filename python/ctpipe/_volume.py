"""Voxels and where they lie."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _contexts, _native, _peers
from ._arguments import HOST, Order, Path, device_name, device_number, order_code, path_bytes
from ._errors import Error, UsageError
from ._grid import Grid
from ._tensors import DLPACK_CPU, DLPACK_CUDA, Foreign, Tensor, numpy_view

if TYPE_CHECKING:
    import nibabel
    import SimpleITK

# By ctpipe_type: NumPy's type, and the last axis that colour adds.
_TYPES: dict[int, tuple[str, tuple[int, ...]]] = {
    1: ("uint8", ()),
    2: ("int16", ()),
    3: ("uint16", ()),
    4: ("int32", ()),
    5: ("float32", ()),
    6: ("uint8", (3,)),
    7: ("uint8", (4,)),
}
_PICTURE_SIDE = 256


class Volume:
    """A 3D volume in host or GPU memory, with its place in the world.

    It comes from `load`, `Volume.from_zyx`, `Volume.from_xyz` or a `Case`. `np.asarray` and DLPack
    give (z, y, x) without a copy. The frames of a 4D volume are a first axis, in either order, and
    colour is a last one.
    """

    __module__ = "ctpipe"

    _array: _native.Array
    _grid: Grid
    _frames: tuple[int, ...]
    _colours: tuple[int, ...]
    _type: str
    _device: int
    _address: int
    _source: Foreign | None  # whose memory this is, if not the library's

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise UsageError(
            "say which way the axes run: Volume.from_zyx(array, affine) as in SimpleITK and "
            "nnU-Net, or Volume.from_xyz(array, affine) as in nibabel and MONAI"
        )

    @classmethod
    def _of(cls, array: _native.Array) -> Volume:
        self = object.__new__(cls)
        grid, voxel_type, frames, self._device, self._address, _ = array.describe()
        self._array, self._grid, self._source = array, Grid.unpack(grid), None
        self._frames = (frames,) if frames > 1 else ()
        self._type, self._colours = _TYPES[voxel_type]
        return self

    @classmethod
    def _import(cls, source: Foreign, order: Order, grid: Grid, is_colour: bool = False) -> Volume:
        with _contexts.shared(source.device).lend() as context:
            capsule = source.capsule_for(context)
            array = context.import_tensor(capsule, order_code(order), grid.pack(), is_colour)
        self = cls._of(array)
        if array.describe()[-1]:
            self._source = source
        return self

    @classmethod
    def _from_3d(cls, array: Tensor, order: Order, affine: ArrayLike) -> Volume:
        grid, source = Grid.from_affine(affine), Foreign(array, "array")
        shape = getattr(array, "shape", (0, 0, 0))
        if len(shape) != 3:
            raise UsageError(f"array must have the 3 axes ({', '.join(order)}), not {tuple(shape)}")
        return cls._import(source, order, grid)

    @classmethod
    def from_zyx(cls, array: Tensor, affine: ArrayLike) -> Volume:
        """From a NumPy array, or a CPU or CUDA tensor, of shape (z, y, x).

        `affine` takes the index (x, y, z, 1) to RAS+ mm, as in nibabel. The volume shares the
        array's memory if that is packed with x fastest, and is uint8, int16, uint16, int32 or
        float32. Any other array is converted where it is, by the rules for files.
        """
        return cls._from_3d(array, "zyx", affine)

    @classmethod
    def from_xyz(cls, array: Tensor, affine: ArrayLike) -> Volume:
        """As `from_zyx`, for shape (x, y, z). An array in Fortran order needs no copy."""
        return cls._from_3d(array, "xyz", affine)

    @property
    def zyx(self) -> Any:
        """The voxels as (z, y, x): a NumPy array on the CPU, a DLPack object on a GPU."""
        if self._device != HOST:
            return CudaView(self, "zyx")
        is_read_only = self._source is not None and not self._source.is_writable
        interface = {"version": 3, "shape": self.shape, "typestr": self.dtype.str}
        return numpy_view({**interface, "data": (self._address, is_read_only)}, self._array)

    @property
    def xyz(self) -> Any:
        """The same memory as (x, y, z)."""
        if self._device != HOST:
            return CudaView(self, "xyz")
        return self.zyx.swapaxes(len(self._frames), len(self._frames) + 2)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `zyx`."""
        return self._frames + self._grid.size[::-1] + self._colours

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._type)

    @property
    def affine(self) -> NDArray[np.float64]:
        """The 4x4 matrix from the index (x, y, z, 1) to RAS+ mm."""
        return self._grid.affine

    @property
    def spacing(self) -> tuple[float, float, float]:
        """In mm, along x, y and z."""
        return self._grid.spacing

    @property
    def device(self) -> str:
        """Where the voxels are: "cpu" or "cuda:N"."""
        return device_name(self._device)

    def _array_for(self, context: _native.Context) -> _native.Array:
        """Shared memory may have been written since, by work that is still queued."""
        if self._source and self._device != HOST:
            self._source.capsule_for(context)
        return self._array

    def to(self, device: object) -> Volume:
        """A copy on "cpu", "cuda" or "cuda:N", or the volume itself if it is there."""
        number = device_number(device)
        if number == self._device:
            return self
        if HOST not in (number, self._device):
            return self.to("cpu").to(device)
        with _contexts.shared(max(number, self._device)).lend() as context:
            return Volume._of(context.copy(self._array_for(context), number))

    def save(self, path: Path) -> None:
        """Writes .nii.gz, .nii, .nrrd or .npy, by the name. It appears whole or not at all."""
        name = path_bytes(path)
        with _contexts.shared(self._device).lend() as context:
            context.save(self._array_for(context), name)

    def to_nibabel(self) -> nibabel.Nifti1Image:
        """On the CPU, it shares the volume's memory."""
        return _peers.to_nibabel(self.to("cpu"))

    def to_simpleitk(self) -> SimpleITK.Image:
        """A copy, in ITK's LPS+ coordinates."""
        return _peers.to_simpleitk(self.to("cpu"))

    def _picture(self, labels: Volume | None) -> bytes | None:
        try:
            with _contexts.shared(self._device).lend() as context:
                overlay = labels._array_for(context) if labels else None
                return context.picture(self._array_for(context), overlay, _PICTURE_SIDE)
        except Error:  # a volume with NaN: the notebook shows its text instead
            return None

    def _repr_png_(self) -> bytes | None:
        return self._picture(None)

    def __repr__(self) -> str:
        spacing = " x ".join(f"{step:.3g}" for step in self.spacing)
        return f"<ctpipe.Volume zyx{self.shape} {self._type}, xyz {spacing} mm, on {self.device}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._device != HOST:
            raise UsageError(f'NumPy needs a volume on the CPU, not {self.device}: use .to("cpu")')
        if copy is False and dtype is not None and np.dtype(dtype) != self.dtype:
            raise UsageError(f"a volume of {self._type} cannot be {np.dtype(dtype)} without a copy")
        return np.array(self.zyx, dtype) if copy else np.asarray(self.zyx, dtype)

    def __dlpack__(self, **request: Any) -> Any:
        return self.zyx.__dlpack__(**request)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CPU, 0) if self._device == HOST else (DLPACK_CUDA, self._device)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.to("cpu").zyx, tuple(self._grid), bool(self._colours), self.device)


def _unpickle(voxels: NDArray[Any], grid: tuple[Any, ...], is_colour: bool, device: str) -> Volume:
    return Volume._import(Foreign(voxels, "array"), "zyx", Grid(*grid), is_colour).to(device)


class CudaView:
    """A volume's GPU memory in one order of axes, for `torch.from_dlpack` and its like."""

    def __init__(self, volume: Volume, order: Order) -> None:
        self._volume, self._order = volume, order
        size = volume._grid.size
        self.shape = volume._frames + (size if order == "xyz" else size[::-1]) + volume._colours
        self.dtype, self.device = volume.dtype, volume.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        volume = self._volume
        if copy or (dl_device and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a volume is shared where it is; Volume.to makes a copy elsewhere")
        # The library's work on the voxels has ended, so only their owner's can hold up `stream`.
        if volume._source:
            volume._source.export(1 if stream is None else stream)
        return volume._array.export(order_code(self._order))

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._volume.__dlpack_device__()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self._volume.__array__()  # which says how to get one

    def __repr__(self) -> str:
        return f"<DLPack view {self._order}{self.shape} {self.dtype}, on {self.device}>"


def load(path: Path, device: object = "cpu") -> Volume:
    """Reads a scan in any input format, or a folder that holds one DICOM scan.

    The voxels are real values, such as HU, with no slope left to apply. With `device="cuda"`, a
    .nii.gz goes to the GPU compressed.
    """
    name, number = path_bytes(path), device_number(device)
    with _contexts.shared(number).lend() as context:
        return Volume._of(context.load(name, number))
