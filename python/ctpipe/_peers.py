"""Images of nibabel and SimpleITK. Neither library is imported until one of its images is made."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError
from ._tensors import numpy_view

if TYPE_CHECKING:
    import nibabel
    import SimpleITK

    from ._volume import Volume

_SWAP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
# Metres and microns, by their codes in the three lowest bits of a NIfTI header's xyzt_units.
_MM_IN_UNIT = {1: 1000.0, 3: 0.001}


def _from_nibabel(image: Any, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    if len(image.shape) < 3 or any(size != 1 for size in image.shape[3:]):
        raise UsageError(f"{name} must be a 3D image, not of shape {image.shape}")
    affine = image.header.get_best_affine() if image.affine is None else image.affine
    if "xyzt_units" in getattr(image.header, "keys", tuple)():
        mm = _MM_IN_UNIT.get(int(image.header["xyzt_units"]) & 7, 1.0)
        affine = np.diag([mm, mm, mm, 1.0]) @ affine
    return np.asarray(image.dataobj).reshape(image.shape[:3]).T, affine


def _from_simpleitk(image: Any, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
        raise UsageError(
            f"{name} must be a 3D image of single numbers, not {image.GetDimension()}D of "
            f"{image.GetPixelIDTypeAsString()}"
        )
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    view = sys.modules["SimpleITK"].GetArrayViewFromImage(image)  # does not keep the image alive
    return numpy_view(view.__array_interface__, (view, image)), _SWAP_RAS_LPS @ affine


def zyx_and_affine(image: object, name: str) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """None for anything but an image of these two libraries."""
    if (module := sys.modules.get("nibabel.spatialimages")) and isinstance(
        image, module.SpatialImage
    ):
        return _from_nibabel(image, name)
    if (module := sys.modules.get("SimpleITK")) and isinstance(image, module.Image):
        return _from_simpleitk(image, name)
    return None


def to_nibabel(volume: Volume) -> nibabel.Nifti1Image:
    import nibabel

    voxels = volume.zyx
    if volume._colours:
        voxels = voxels.view([(colour, "u1") for colour in "RGBA"[: voxels.shape[-1]]])[..., 0]
    image = nibabel.Nifti1Image(voxels.T, volume.affine)
    image.header.set_xyzt_units("mm")
    return image


def to_simpleitk(volume: Volume) -> SimpleITK.Image:
    import SimpleITK

    voxels = np.moveaxis(volume.zyx, 0, -1) if volume._frames else volume.zyx
    image: SimpleITK.Image = SimpleITK.GetImageFromArray(voxels, isVector=voxels.ndim > 3)
    affine = _SWAP_RAS_LPS @ volume.affine
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((affine[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    return image
