"""References for `resample` and the recipes built on it, from SciPy and scikit-image."""

from collections.abc import Callable, Sequence

import nibabel as nib
import numpy as np
from common import Group, Scan, load
from scipy import ndimage
from skimage.transform import resize

ORDERS = {"nearest": 0, "linear": 1, "cubic": 3}

Shape = tuple[int, ...]
Sampler = Callable[[np.ndarray, int], np.ndarray]  # (values, spline order) -> resampled values


def target_grid(scan: Scan, grid: str, spacing: Sequence[float]) -> tuple[Shape, np.ndarray]:
    """The new shape, and the matrix from its indices to the scan's."""
    n, s = np.array(scan.data.shape), scan.spacing
    t = np.where(np.array(spacing) == 0, s, spacing)
    if grid == "extent":
        return extent_grid(scan, tuple(np.maximum(np.rint(s / t * n), 1).astype(int)))
    m = np.ceil(n * s / t - 1e-4) if grid == "center" else np.rint((n - 1) * s / t + 1)
    start = (n - 1) / 2 - (m - 1) / 2 * t / s if grid == "center" else np.zeros(3)
    return tuple(m.astype(int)), nib.affines.from_matvec(np.diag(t / s), start)


def extent_grid(scan: Scan, shape: Shape) -> tuple[Shape, np.ndarray]:
    step = np.array(scan.data.shape) / shape
    return shape, nib.affines.from_matvec(np.diag(step), step / 2 - 0.5)


def by_matrix(shape: Shape, matrix: np.ndarray) -> Sampler:
    def sample(values: np.ndarray, order: int) -> np.ndarray:
        wide = values.astype(np.float64)
        return ndimage.affine_transform(wide, matrix, 0, shape, order=order, mode="nearest")

    return sample


def by_resize(shape: Shape, clamp: bool = False, separate: int | None = None) -> Sampler:
    """scikit-image on a (z, y, x) array, as nnU-Net calls it."""

    def whole(values: np.ndarray, size: Shape, order: int) -> np.ndarray:
        wide = values.T.astype(np.float64, order="C")
        return resize(wide, size[::-1], order, mode="edge", clip=clamp, anti_aliasing=False).T

    def sample(values: np.ndarray, order: int) -> np.ndarray:
        if separate is None:
            return whole(values, shape, order)
        flat = shape[:separate] + shape[separate + 1 :]
        slices = [whole(piece, flat, order) for piece in np.moveaxis(values, separate, 0)]
        return whole(np.stack(slices, separate), shape, 0)

    return sample


def image_by(sample: Sampler, values: np.ndarray, interpolation: str) -> np.ndarray:
    dtype = values.dtype if interpolation == "nearest" else np.dtype(np.float32)
    return sample(values, ORDERS[interpolation]).astype(dtype)


def labels_by(sample: Sampler, labels: np.ndarray, rule: str) -> np.ndarray:
    nearest = sample(labels, 0).astype(labels.dtype)
    if rule == "nearest":
        return nearest
    values = np.unique(labels)
    scores = np.stack([sample(labels == value, 1) for value in values])
    if rule == "argmax":
        own = np.take_along_axis(scores, np.searchsorted(values, nearest)[None], 0)[0]
        return np.where(own == scores.max(0), nearest, values[scores.argmax(0)])
    result = np.zeros_like(nearest)
    for value, score in zip(values, scores, strict=True):
        result[score >= 0.5] = value
    return result


def inside(scan: Scan, shape: Shape, matrix: np.ndarray) -> np.ndarray:
    """Which voxels of a new grid lie within half a voxel of the scan."""
    index = nib.affines.apply_affine(matrix, np.moveaxis(np.indices(shape), 0, -1))
    return np.all((index >= -0.5) & (index <= np.array(scan.data.shape) - 0.5), axis=-1)


def add_grids(group: Group, ct: Scan, labels: Scan) -> None:
    spacing, rules = [1.7, 0.93, 3.1], ["nearest", "indicator", "argmax"]
    for g, grid in enumerate(("center", "extent", "origin")):
        shape, matrix = target_grid(ct, grid, spacing)
        sample = by_resize(shape) if grid == "extent" else by_matrix(shape, matrix)
        for interpolation, order in ORDERS.items():
            rule = rules[(g + min(order, 2)) % 3]
            group.add(
                f"{grid}_{interpolation}",
                f"[{{resample: {{spacing: {spacing}, grid: {grid}, "
                f"interpolation: {interpolation}, label_interpolation: {rule}}}}}]",
                ct,
                labels,
                image=image_by(sample, ct.data, interpolation),
                labels=labels_by(sample, labels.data, rule),
                affine=ct.affine @ matrix,
            )
    for name, spacing, grid in [
        ("kept_axes", [0.0, 2.1, 0.0], "center"),
        ("every_other", [1.75, 2.25, 1.25], "origin"),
        ("one_voxel", [100.0, 2.0, 40.0], "origin"),
    ]:
        shape, matrix = target_grid(ct, grid, spacing)
        stages = f"[{{resample: {{spacing: {spacing}, grid: {grid}, interpolation: cubic}}}}]"
        image = image_by(by_matrix(shape, matrix), ct.data, "cubic")
        group.add(name, stages, ct, image=image, affine=ct.affine @ matrix)


def add_sizes(group: Group, ct: Scan) -> None:
    """Full-range noise is the hardest case for a truncated filter, and for tied labels."""
    random = np.random.default_rng(3)
    for name, source, shape in [
        ("x", (90, 3, 2), (131, 2, 3)),
        ("y", (2, 90, 3), (3, 67, 1)),
        ("z", (3, 1, 90), (2, 2, 140)),
        ("ties", (12, 9, 6), (6, 6, 9)),
    ]:
        values = 65535 * random.integers(0, 2, source)
        noise = group.input(f"noise_{name}", values.astype(np.uint16), ct.affine)
        values = random.choice([0, 2, 300, -4], source)
        marks = group.input(f"marks_{name}", values.astype(np.int16), ct.affine)
        sample, affine = by_resize(shape), ct.affine @ extent_grid(noise, shape)[1]
        for interpolation, rule in (("cubic", "indicator"), ("linear", "argmax")):
            group.add(
                f"size_{name}_{interpolation}",
                f"[{{resample: {{size: {list(shape)}, interpolation: {interpolation}, "
                f"label_interpolation: {rule}}}}}]",
                noise,
                marks,
                image=image_by(sample, noise.data, interpolation),
                labels=labels_by(sample, marks.data, rule),
                affine=affine,
            )


def add_separate_z(group: Group, ct: Scan, labels: Scan) -> None:
    cases: list[tuple[str, list[float], list[float], str, int | None]] = [
        ("thick", [0.75, 1, 5], [1.3, 1.3, 3.5], "auto", 2),
        ("thick_x", [5, 1, 0.75], [7, 1.3, 0.6], "auto", 0),
        ("thick_target", [1, 1, 1], [0.9, 3.1, 1.3], "auto", 1),
        ("exactly_three", [1, 1, 3], [1.3, 1.3, 3.5], "auto", None),
        ("two_thick_axes", [1, 4, 4], [1.3, 3.5, 7], "auto", None),
        ("forced", [1, 1, 1.5], [1.3, 1.3, 1.5], "true", 2),
        ("off", [0.75, 1, 5], [1.3, 1.3, 3.5], "false", None),
    ]
    for name, current, spacing, choice, axis in cases:
        affine = np.diag([*current, 1.0])
        scan = group.input(name, ct.data[:14, :12, :7], affine)
        marks = group.input(f"{name}_labels", labels.data[:14, :12, :7], affine)
        shape, matrix = target_grid(scan, "extent", spacing)
        sample = by_resize(shape, clamp=True, separate=axis)
        group.add(
            f"separate_{name}",
            f"[{{resample: {{spacing: {spacing}, grid: extent, interpolation: cubic, clamp: true, "
            f"separate_z: {choice}, label_interpolation: indicator}}}}]",
            scan,
            marks,
            image=image_by(sample, scan.data, "cubic"),
            labels=labels_by(sample, marks.data, "indicator"),
            affine=affine @ matrix,
        )


def antialiased(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    sigma = np.sqrt(np.maximum(steps**2 - 1, 0)) / 2.3548
    return ndimage.gaussian_filter(values.astype(np.float64), sigma, mode="nearest", truncate=4)


def add_antialias(group: Group, ct: Scan) -> None:
    shape, matrix = target_grid(ct, "center", [2.3, 1.9, 2.1])
    smooth = antialiased(ct.data, np.diag(matrix)[:3])
    for interpolation, order in ORDERS.items():
        group.add(
            f"antialias_{interpolation}",
            f"[{{resample: {{spacing: [2.3, 1.9, 2.1], antialias: true, "
            f"interpolation: {interpolation}}}}}]",
            ct,
            image=by_matrix(shape, matrix)(smooth, order).astype(np.float32),
            affine=ct.affine @ matrix,
        )


def add_like(group: Group, ct: Scan, labels: Scan) -> None:
    axes = np.array([[0.31, 1.43, 0.17], [1.61, -0.23, 0.41], [0.29, 0.13, 2.93]])
    affine = nib.affines.from_matvec(axes, [-14.3, -20.1, 27.7])
    like = group.input("oblique", np.zeros((13, 15, 11), np.uint8), affine)
    shape, matrix = like.data.shape, np.linalg.inv(ct.affine) @ like.affine
    sample, within = by_matrix(shape, matrix), inside(ct, shape, matrix)
    low, high = ct.data.min(), ct.data.max()
    nearest, cubic = image_by(sample, ct.data, "nearest"), image_by(sample, ct.data, "cubic")
    smooth = antialiased(ct.data, np.linalg.norm(matrix[:3, :3], axis=1))
    for name, options, rule, image, fill in [
        ("nearest", "interpolation: nearest", "nearest", nearest, low),
        ("wide_fill", "interpolation: nearest, fill: 0.5", "nearest", np.float32(nearest), 0.5),
        ("linear", "fill: -2000", "indicator", image_by(sample, ct.data, "linear"), -2000),
        ("cubic", "interpolation: cubic", "argmax", cubic, low),
        ("clamp", "interpolation: cubic, clamp: true", "nearest", cubic.clip(low, high), low),
        ("antialias", "antialias: true", "nearest", image_by(sample, smooth, "linear"), low),
    ]:
        group.add(
            f"like_{name}",
            f"[{{resample: {{like: {like.path}, {options}, label_interpolation: {rule}}}}}]",
            ct,
            labels,
            image=np.where(within, image, fill).astype(image.dtype),
            labels=labels_by(sample, labels.data, rule) * within,
            affine=like.affine,
        )


def add_mask(group: Group, ct: Scan) -> None:
    shape, matrix = extent_grid(ct, (31, 13, 11))
    group.add(
        "mask_after_maps",
        "[{threshold: {min: 0}}, {rescale: {scale: 0.5}}, "
        "{resample: {size: [31, 13, 0], label_interpolation: indicator}}]",
        ct,
        image=image_by(by_resize(shape), ct.data * 0.5, "linear"),
        mask=labels_by(by_resize(shape), (ct.data >= 0).astype(np.uint8), "indicator"),
        affine=ct.affine @ matrix,
    )


def add_recipes(group: Group, ct: Scan, labels: Scan) -> None:
    canonical = nib.as_closest_canonical(nib.Nifti1Image(ct.data, ct.affine))
    ras = Scan("", np.maximum(np.asarray(canonical.dataobj), -1024), canonical.affine)
    shape, matrix = target_grid(ras, "center", [1.5] * 3)
    image = np.interp(by_matrix(shape, matrix)(ras.data, 1), [-1000, 400], [0, 1])
    affine = ras.affine @ matrix
    group.add("isotropic", "isotropic.yaml", ct, image=image.astype(np.float32), affine=affine)

    # The target's slices are over three times as thick as its pixels are wide.
    shape, matrix = target_grid(ct, "extent", [0.8, 0.8, 2.5])
    sample = by_resize(shape, clamp=True, separate=2)
    image = image_by(sample, (ct.data.clip(-960, 320) - 60) / 140, "cubic")
    # The two rules for labels part only where three labels meet, as in a chequer of them.
    x, y, _ = np.indices(ct.data.shape)
    chequer = (labels.data > 0) * (1 + x // 2 % 2 + y // 2 % 2 * 2)
    organs = group.input("organs", chequer.astype(np.uint8), ct.affine)
    marks = labels_by(sample, organs.data, "argmax")
    assert np.any(marks != labels_by(sample, organs.data, "indicator"))
    affine = ct.affine @ matrix
    group.add("nnunet_ct", "nnunet_ct.yaml", ct, organs, image=image, labels=marks, affine=affine)

    # Multiples of 64 HU at quarter positions interpolate to whole numbers, so that no rounding
    # to int16 hangs on the last bit.
    affine = np.diag([4.0, -1, 4, 1])
    scan = group.input("coarse", ct.data[4:14, :, 3:9] // 64 * 64, affine)
    region = group.input("coarse_labels", labels.data[4:14, :, 3:9], affine)
    shape, matrix = target_grid(scan, "center", [2] * 3)
    image = np.rint(by_matrix(shape, matrix)(scan.data, 1)).astype(np.int16)
    marks = labels_by(by_matrix(shape, matrix), region.data, "indicator")
    affine = affine @ matrix
    group.add("radiomics", "radiomics.yaml", scan, region, image=image, labels=marks, affine=affine)


def make(group: Group) -> None:
    ct, labels = load("ct"), load("ct_labels")
    add_grids(group, ct, labels)
    add_sizes(group, ct)
    add_separate_z(group, ct, labels)
    add_antialias(group, ct)
    add_like(group, ct, labels)
    add_mask(group, ct)
    add_recipes(group, ct, labels)
