"""ctpipe inside MONAI's transforms. This needs the extra ctpipe[monai]."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from monai.data.image_reader import ImageReader
from monai.data.meta_tensor import MetaTensor
from monai.transforms.inverse import InvertibleTransform
from monai.transforms.transform import MapTransform
from monai.utils.enums import MetaKeys, SpaceKeys, TraceKeys
from numpy.typing import NDArray

from ._arguments import is_path
from ._errors import Error, ScanWarning, UsageError, expected, warn
from ._grid import Grid
from ._pipeline import Align, Pipeline
from ._restore import restore
from ._volume import Volume, load

__all__ = ["Preprocessd", "Reader"]


def _scan_meta(grid: Grid, channel_dim: float) -> dict[str, Any]:
    return {
        MetaKeys.AFFINE: grid.affine,
        MetaKeys.ORIGINAL_AFFINE: grid.affine,
        MetaKeys.SPATIAL_SHAPE: np.array(grid.size),
        MetaKeys.SPACE: SpaceKeys.RAS,
        MetaKeys.ORIGINAL_CHANNEL_DIM: channel_dim,
    }


class Reader(ImageReader):
    """For `LoadImage(reader=Reader())`: any of ctpipe's input formats, and DICOM folders.

    As with MONAI's own readers, the array is (x, y, z), frames and colour are a last axis, and a
    list of files is stacked along a first one.
    """

    def verify_suffix(self, filename: Any) -> bool:
        return True  # formats are told apart by their content

    def read(self, data: Any, **kwargs: Any) -> Volume | list[Volume]:
        try:
            volumes = [load(path) for path in ([data] if is_path(data) else data)]
        except Error as error:  # which LoadImage would hide
            warn([ScanWarning(f"{error}. LoadImage tries its other readers", "reader_refused")])
            raise
        return volumes if len(volumes) > 1 else volumes[0]

    def get_data(self, img: Volume | Sequence[Volume]) -> tuple[NDArray[Any], dict[str, Any]]:
        volumes = [img] if isinstance(img, Volume) else img
        first = volumes[0]
        for other in volumes:
            if other.shape != first.shape or not np.allclose(other.affine, first.affine):
                raise UsageError(f"files to stack must share one grid, unlike {first} and {other}")
        arrays = [np.moveaxis(each.xyz, 0, -1) if each._frames else each.xyz for each in volumes]
        if arrays[0].ndim > 3:
            array = np.concatenate(arrays, -1) if len(arrays) > 1 else arrays[0]
            return array, _scan_meta(first._grid, -1)
        if len(arrays) > 1:
            return np.stack(arrays), _scan_meta(first._grid, 0)
        return arrays[0], _scan_meta(first._grid, float("nan"))


def _channels_first(volume: Volume) -> torch.Tensor:
    tensor = torch.from_dlpack(volume.xyz)
    if volume._colours:
        return tensor.movedim(-1, 0)
    return tensor if volume._frames else tensor[None]


def _contiguous(volume: Volume) -> torch.Tensor:
    """With z fastest, like MONAI's own tensors. PyTorch would otherwise turn the voxels when it
    collates them, which takes it three times as long as the library."""
    if volume._colours:
        return _channels_first(volume).contiguous()
    return torch.from_dlpack(Volume.from_zyx(volume.xyz, np.eye(4)))[None]


def _join(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.cat(list(tensors)) if len(tensors) > 1 else tensors[0]


def _restore_nearest(route: Sequence[Grid], channel: torch.Tensor) -> torch.Tensor:
    """Taking the nearest voxel only moves bits, so any float32 can travel as a label."""
    bits = channel.float().view(torch.int32)
    moved = _channels_first(restore(route, bits, "xyz", as_="labels"))
    return moved.view(torch.float32).to(channel.dtype)


class Preprocessd(MapTransform, InvertibleTransform):
    """Turns a sample's paths into float32 MetaTensors of (c, x, y, z), on the pipeline's device.

    It stands in for LoadImaged, EnsureChannelFirstd and the deterministic transforms after them.
    A sample may lack `label_key`. `channel_keys` name further images, which are stacked behind the
    first under `image_key`. So are those of a list under `image_key`, as the channels image_1,
    image_2 and so on. `align` is that of a Pipeline's call, with "labels" for `label_key`.

    `Invertd` brings a prediction back to the scan's grid, class by class. With `restore`, a dict of
    Case.restore's options such as {"as_": "argmax"}, it is restored that way instead, which never
    holds all the classes at the scan's size.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        image_key: str = "image",
        label_key: str | None = "label",
        channel_keys: str | Sequence[str] = (),
        align: Align | Mapping[str, Align] | None = None,
        restore: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(pipeline, Pipeline):
            raise expected("pipeline", "a ctpipe.Pipeline", pipeline)
        keys = [image_key] if label_key is None else [image_key, label_key]
        super().__init__(keys, allow_missing_keys=True)
        self.pipeline, self.align, self.restore = pipeline, align, restore
        self.image_key, self.label_key = image_key, label_key
        self.channel_keys = [channel_keys] if isinstance(channel_keys, str) else channel_keys

    def _traced(
        self, volumes: Sequence[Volume], given: object, route: Sequence[Grid], **extra: object
    ) -> MetaTensor:
        meta = _scan_meta(route[0], 0)
        meta[MetaKeys.AFFINE] = torch.from_numpy(route[-1].affine)
        if isinstance(given, str | bytes | os.PathLike):
            meta["filename_or_obj"] = os.fsdecode(given)
        tensor = MetaTensor(_join([_contiguous(each).float() for each in volumes]), meta=meta)
        # As text, the route comes through MONAI's collating and copying as it is.
        extra["route"] = " ".join(grid.pack().hex() for grid in route)
        self.push_transform(tensor, orig_size=route[0].size, extra_info=extra)
        return tensor

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        sample = dict(data)
        for key in (self.image_key, *self.channel_keys):
            if key not in sample:
                raise UsageError(f"the sample must have the key {key!r}, and it has {[*sample]}")
        image, labels = sample[self.image_key], sample.get(self.label_key)
        image, *further = image if isinstance(image, list | tuple) and image else [image]
        channels = {f"image_{number}": each for number, each in enumerate(further, 1)}
        channels |= {key: sample.pop(key) for key in self.channel_keys}
        case = self.pipeline(image, labels, channels, self.align)
        route, lost = case._route, ", ".join(case._irreversible)
        images = [case.image, *case.channels.values()]
        sample[self.image_key] = self._traced(images, image, route, mode="bilinear", lost=lost)
        if case.labels is not None and self.label_key is not None:
            traced = self._traced([case.labels], labels, route, mode="nearest", lost=lost)
            sample[self.label_key] = traced
        return sample

    def _invert(self, tensor: MetaTensor, key: Hashable) -> MetaTensor:
        extra = self.pop_transform(tensor)[TraceKeys.EXTRA_INFO]
        if extra["lost"]:
            raise UsageError(f"the stage {extra['lost']} cannot be undone")
        route = [Grid.unpack(bytes.fromhex(text)) for text in extra["route"].split()]
        values = tensor.as_tensor()
        if self.restore is not None and key == self.image_key:
            restored = _channels_first(restore(route, values, "xyz", **self.restore))
        elif extra["mode"] == "nearest":  # labels, and whatever Invertd's nearest_interp asks for
            restored = _join([_restore_nearest(route, channel) for channel in values])
        else:
            restored = _channels_first(restore(route, values, "xyz", as_="image"))
        meta = {**tensor.meta, MetaKeys.AFFINE: torch.from_numpy(route[0].affine)}
        return MetaTensor(restored, meta=meta, applied_operations=tensor.applied_operations)

    def inverse(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        sample = dict(data)
        for key in self.key_iterator(sample):
            if sample[key] is not None:
                sample[key] = self._invert(sample[key], key)
        return sample
