"""References for the options that MONAI's CT bundles use, from MONAI itself."""

import numpy as np
import torch
from common import Group, Scan, load
from monai import transforms
from monai.data import MetaTensor


def add(
    group: Group,
    name: str,
    stage: str,
    transform: transforms.MapTransform,
    scan: Scan,
    labels: Scan,
    *,
    dtype: type = np.float32,
    exact: bool = True,
) -> None:
    """MONAI works on float32, so `dtype` says which type ctpipe must give."""
    result = transform(
        {
            key: MetaTensor(volume.data[None].astype(np.float32), torch.tensor(volume.affine))
            for key, volume in (("image", scan), ("labels", labels))
        }
    )
    group.add(
        f"monai_{name}",
        f"[{{{stage}}}]",
        scan,
        labels,
        image=result["image"][0].numpy().astype(dtype),
        labels=result["labels"][0].numpy().astype(labels.data.dtype),
        affine=result["image"].affine.numpy(),
        exact=exact,
    )


def add_windows(group: Group, ct: Scan, labels: Scan, smooth: Scan) -> None:
    for name, scan, low, high, to in [
        ("spleen", ct, -57, 164, [0, 1]),
        ("signed", smooth, -175.5, 250, [-1, 1]),
    ]:
        scale = transforms.ScaleIntensityRanged("image", low, high, *to, clip=True)
        stage = f"window: {{min: {low}, max: {high}, to: {to}}}"
        add(group, f"window_{name}", stage, scale, scan, labels)


def add_crops(group: Group, ct: Scan, labels: Scan) -> None:
    for name, margin, pad, multiple in [
        ("margin", [1, 2, 4], False, 1),
        ("padded", [5, 1, 4], True, 1),
        ("multiple", 0, False, [16, 4, 3]),
        ("cut_then_multiple", 6, False, 8),
        ("padded_multiple", 3, True, 5),
        # As large as the scan, but not in its place.
        ("shifted", 0, True, list(ct.data.shape)),
    ]:
        crop = transforms.CropForegroundd(
            ("image", "labels"),
            "labels",
            margin=margin,
            allow_smaller=not pad,
            k_divisible=multiple,
        )
        options = f"margin_voxels: {margin}, pad: {str(pad).lower()}, multiple_of: {multiple}"
        stage = f"crop: {{to: labels, {options}, fill: 0}}"
        add(group, f"crop_{name}", stage, crop, ct, labels, dtype=np.int16)
    crop = transforms.CropForegroundd("image", "image", lambda v: v > 500, margin=3, value=0.5)
    result = crop({"image": MetaTensor(ct.data[None].astype(np.float32), torch.tensor(ct.affine))})
    group.add(
        "monai_crop_wide_fill",
        "[{crop: {above: 500, margin_voxels: 3, pad: true, fill: 0.5}}]",
        ct,
        image=result["image"][0].numpy(),
        affine=result["image"].affine.numpy(),
        exact=True,
    )


def make(group: Group) -> None:
    ct, labels, smooth = load("ct"), load("ct_labels"), load("smooth")
    add_windows(group, ct, labels, smooth)
    add_crops(group, ct, labels)

    pad = transforms.SpatialPadd(("image", "labels"), [16, 24, 15])
    stage = "fit: {size: [16, 24, 15], pad_only: true, fill: 0}"
    add(group, "pad_only", stage, pad, ct, labels, dtype=np.int16)

    stripped = group.input("stripped", np.where(ct.data > -500, ct.data, 0), ct.affine)
    for name, options, given, exact in [
        ("own", "", {}, False),
        ("given", ", mean: 60, std: 140", {"subtrahend": 60, "divisor": 140}, True),
    ]:
        normalize = transforms.NormalizeIntensityd("image", nonzero=True, **given)
        stage = f"normalize: {{method: zscore, nonzero: true{options}}}"
        add(group, f"nonzero_{name}", stage, normalize, stripped, labels, exact=exact)
