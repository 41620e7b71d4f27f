"""A case's files as the plan's reader sees them. The header is read by that reader's own library,
since they disagree about odd headers, and the voxels by ctpipe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from .._tensors import Tensor
from ._worker import Worker

#: For each of a file's axes x, y and z: which of these the reader makes of it, and -1 if flipped.
Axes = tuple[tuple[int, int], ...]
AS_STORED: Axes = ((0, 1), (1, 1), (2, 1))


class Header(NamedTuple):
    shape: tuple[int, ...]  # (z, y, x), as the reader gives it
    properties: dict[str, Any]
    axes: Axes = AS_STORED
    channels: int = 1
    #: ITK reads NaN and infinity in a NIfTI file as 0.
    zeroes_non_finite: bool = False


class Scan(NamedTuple):
    """Its arrays are (z, y, x) as stored, and `header.axes` has yet to be applied."""

    header: Header
    channels: list[Tensor]
    labels: Tensor | None


def _reoriented_by_itk(file: Any) -> tuple[Axes, dict[str, Any]]:
    """A tiny image with the file's geometry shows what DICOMOrient would do to the real one."""
    import SimpleITK

    probe = SimpleITK.Image((2, 3, 4), SimpleITK.sitkUInt8)
    probe.SetSpacing(file.GetSpacing())
    probe.SetOrigin(file.GetOrigin())
    probe.SetDirection(file.GetDirection())
    turned = SimpleITK.DICOMOrient(probe, "RAS")
    flipped = probe.TransformPhysicalPointToIndex(turned.GetOrigin())
    corner = [size - 1 if flip else 0 for size, flip in zip(file.GetSize(), flipped, strict=True)]
    axes = tuple((turned.GetSize().index(2 + a), -1 if flipped[a] else 1) for a in range(3))
    code_of = SimpleITK.DICOMOrientImageFilter_GetOrientationFromDirectionCosines
    return axes, {
        "spacing": turned.GetSpacing(),
        "origin": probe.TransformIndexToPhysicalPoint(corner),
        "direction": turned.GetDirection(),
        "original_orientation": code_of(file.GetDirection()),
    }


def _itk_header(path: str, reorients: bool) -> Header:
    import SimpleITK

    file = SimpleITK.ImageFileReader()
    file.SetFileName(path)
    file.ReadImageInformation()
    size, axes = file.GetSize(), AS_STORED
    if file.GetNumberOfComponents() > 1 or len(size) not in ((3,) if reorients else (2, 3, 4)):
        raise InputError(
            f"it has {len(size)} axes, with {file.GetNumberOfComponents()} values each"
        )
    place = {
        "spacing": file.GetSpacing(),
        "origin": file.GetOrigin(),
        "direction": file.GetDirection(),
    }
    if reorients:
        axes, place = _reoriented_by_itk(file)
        size = [length for _, length in sorted(zip(axes, size, strict=True))]
    steps = place["spacing"]
    spacing = list(np.abs((*steps, 999 * max(steps))[2::-1]))  # a 2D image is one thick slice
    properties = {"sitk_stuff": place, "spacing": spacing}
    channels = size[3] if len(size) == 4 else 1
    return Header((*size, 1)[2::-1], properties, axes, channels, file.HasMetaDataKey("scl_slope"))


def _nibabel_header(path: str, reorients: bool) -> Header:
    import nibabel

    image: Any = nibabel.load(path)
    if image.ndim != 3:
        raise InputError(f"it has {image.ndim} axes, and the plan's reader takes 3")
    place, axes = {"original_affine": image.affine}, AS_STORED
    if reorients:
        turns = nibabel.io_orientation(image.affine)
        no_voxels = np.broadcast_to(np.uint8(0), image.shape)
        image = type(image)(no_voxels, image.affine, image.header).as_reoriented(turns)
        place["reoriented_affine"] = image.affine
        axes = tuple((int(axis), int(sign)) for axis, sign in turns)
    spacing = [float(step) for step in image.header.get_zooms()[::-1]]
    return Header(image.shape[::-1], {"nibabel_stuff": place, "spacing": spacing}, axes)


READERS: dict[str, tuple[Callable[[str, bool], Header], bool]] = {
    "SimpleITKIO": (_itk_header, False),
    "SimpleITKIOWithReorient": (_itk_header, True),
    "NibabelIO": (_nibabel_header, False),
    "NibabelIOWithReorient": (_nibabel_header, True),
}


def read_header(path: str, reader: str) -> Header:
    read, reorients = READERS[reader]
    try:
        open(path, "rb").close()
        return read(path, reorients)
    except Exception as cause:  # each library has its own kinds
        reason = getattr(cause, "strerror", None) or str(cause).strip().rpartition("\n")[2]
        raise InputError(f"{path}: {reader} cannot read it: {reason}") from None


def _read_by_nnunet(path: str, reader: str) -> NDArray[np.float32]:
    from nnunetv2.imageio.reader_writer_registry import recursive_find_reader_writer_by_name

    voxels: NDArray[np.float32]
    voxels, _ = recursive_find_reader_writer_by_name(reader)().read_images([path])
    return voxels


def _stored_like(voxels: NDArray[Any], axes: Axes) -> NDArray[Any]:
    """A view of a reader's (z, y, x) array in the order of a file that has `axes`."""
    stored = voxels.transpose([2 - axis for axis, _ in reversed(axes)])
    return stored[tuple(slice(None, None, sign) for _, sign in reversed(axes))]


def _read_voxels(worker: Worker, path: str, own: Header, axes: Axes, reader: str) -> list[Tensor]:
    """nnU-Net's reader is asked only for rare files: several channels in one, another storage order
    than the image's, or an intercept without a slope, which ITK applies and others do not."""
    if own.channels == 1 and own.axes == axes:
        earlier = len(worker.warnings)
        volume = worker.load(path)
        if all(warning.code != "intercept_ignored" for warning in worker.warnings[earlier:]):
            return [volume.zyx]
    return [_stored_like(channel, axes) for channel in _read_by_nnunet(path, reader)]


def read_scan(worker: Worker, images: Sequence[str], labels: str | None, reader: str) -> Scan:
    """The labels pair with the images by index, whatever their header says."""
    paths = [*images] if labels is None else [*images, labels]
    headers = [read_header(path, reader) for path in paths]
    first = headers[0]
    for number, (path, header) in enumerate(zip(paths, headers, strict=True)):
        if header.shape != first.shape:
            raise InputError(
                f"{path} has the shape {header.shape}, and {paths[0]} has {first.shape}: resample "
                "it onto that file's grid"
            )
        ours, theirs = (np.array(one.properties["spacing"]) for one in (first, header))
        if number < len(images) and not np.allclose(ours, theirs):
            raise InputError(
                f"{path} has the spacing {theirs}, and {paths[0]} has {ours}: resample it onto "
                "that file's grid"
            )
    if labels is not None and headers[-1].channels > 1:
        raise InputError(f"{labels} has {headers[-1].channels} volumes: save one map of labels")
    arrays = [
        voxels
        for path, header in zip(paths, headers, strict=True)
        for voxels in _read_voxels(worker, path, header, first.axes, reader)
    ]
    return Scan(first, arrays, None) if labels is None else Scan(first, arrays[:-1], arrays[-1])


def check_channel_count(scan: Scan, expected: int) -> None:
    if len(scan.channels) != expected:
        raise InputError(
            f"the data set has {expected} channels, and this case {len(scan.channels)}: give it "
            "one image for each, numbered from _0000"
        )


def affine_for(header: Header, transpose: Sequence[int] = (0, 1, 2)) -> NDArray[np.float64]:
    """A made-up place for a scan. It has the reader's spacing, and `reorient` to RAS turns it into
    the array that nnU-Net has after reading and transposing."""
    affine = np.diag([0.0, 0.0, 0.0, 1.0])
    for stored, (axis, sign) in enumerate(header.axes):
        row = 2 - list(transpose).index(2 - axis)
        affine[row, stored] = sign * header.properties["spacing"][2 - axis]
    return affine
