"""References for the Gaussian and the median, from SciPy."""

import numpy as np
from common import Group, Scan, load
from scipy import ndimage


def add_gaussians(group: Group, ct: Scan, smooth: Scan, turned: Scan) -> None:
    for name, parameters, scan, sigma in [
        ("int16", "sigma: 1.5", ct, [1.5, 1.5, 1.5]),
        ("float32", "sigma: [0.6, 0, 7]", smooth, [0.6, 0, 7]),
        ("wide", "sigma: 12", ct, [12, 12, 12]),
        ("per_slice", "sigma: 2, per_slice: true", ct, [2, 2, 0]),
        ("per_slice_turned", "sigma: 2, per_slice: true", turned, [0, 2, 2]),
    ]:
        voxels = np.array(sigma) / scan.spacing
        image = ndimage.gaussian_filter(scan.data.astype(float), voxels, truncate=4, mode="nearest")
        stages = f"[{{gaussian: {{{parameters}}}}}]"
        group.add(f"gaussian_{name}", stages, scan, image=image.astype(np.float32))


def add_medians(group: Group, ct: Scan, smooth: Scan, turned: Scan) -> None:
    for name, parameters, scan, size in [
        ("int16", "", ct, (3, 3, 3)),
        ("float32", "", smooth, (3, 3, 3)),
        ("wide", "radius: 2", ct, (5, 5, 5)),
        ("uneven", "radius: [3, 0, 1]", smooth, (7, 1, 3)),
        ("per_slice", "per_slice: true", ct, (3, 3, 1)),
        ("per_slice_turned", "radius: 2, per_slice: true", turned, (1, 5, 5)),
    ]:
        image = ndimage.median_filter(scan.data, size=size, mode="nearest")
        group.add(
            f"median_{name}", f"[{{median: {{{parameters}}}}}]", scan, image=image, exact=True
        )


def add_chains(group: Group, ct: Scan) -> None:
    """Filters that read through voxel-wise stages."""
    shifted = (ct.data.astype(np.int32) + 33000).astype(np.uint16)
    stages = "[{rescale: {offset: 33000}}, {cast: {type: uint16}}, median]"
    image = ndimage.median_filter(shifted, size=3, mode="nearest")
    group.add("median_after_maps", stages, ct, image=image)

    median = ndimage.median_filter(ct.data, size=3, mode="nearest")
    clipped = np.clip(median, -900, 100).astype(float)
    image = ndimage.gaussian_filter(clipped, 1.5 / ct.spacing, truncate=4, mode="nearest")
    stages = "[median, {clip: {min: -900, max: 100}}, {gaussian: {sigma: 1.5}}]"
    group.add("denoise", stages, ct, image=image.astype(np.float32))


def make(group: Group) -> None:
    ct, smooth = load("ct"), load("smooth")
    turned = group.input("turned", ct.data.transpose(2, 0, 1), ct.affine[:, [2, 0, 1, 3]])
    add_gaussians(group, ct, smooth, turned)
    add_medians(group, ct, smooth, turned)
    add_chains(group, ct)
