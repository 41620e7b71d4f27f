"""References for the mask stages, from SciPy and from a chest whose outline is known."""

import numpy as np
from common import Group, Scan, load
from scipy import ndimage


def ball(radius: float, spacing: np.ndarray) -> np.ndarray:
    offsets = [np.arange(-(radius // step), radius // step + 1) * step for step in spacing]
    x, y, z = np.meshgrid(*offsets, indexing="ij")
    return x**2 + y**2 + z**2 <= radius**2


def morphology(mask: np.ndarray, op: str, structure: np.ndarray) -> np.ndarray:
    function = {
        "erode": ndimage.grey_erosion,
        "dilate": ndimage.grey_dilation,
        "open": ndimage.grey_opening,
        "close": ndimage.grey_closing,
    }[op]
    return function(mask.astype(np.uint8), footprint=structure, mode="nearest")


def components(
    mask: np.ndarray, rank: int = 1, keep: int | None = None, least: float = 1, ends: int = 0
) -> np.ndarray:
    """`ends` is how many of the axes, from the first, drop what touches either end."""
    # Transposed, SciPy numbers the components in the file's order, which settles ties.
    numbers = ndimage.label(mask.T, ndimage.generate_binary_structure(3, rank))[0].T
    sizes = np.bincount(numbers.ravel())
    sizes[0] = 0
    for axis in range(ends):
        sizes[numbers.take([0, -1], axis)] = 0
    largest = np.argsort(-sizes, kind="stable")[:keep]
    return np.isin(numbers, largest[sizes[largest] >= least])


def add_mask(group: Group, name: str, stages: str, scan: Scan, mask: np.ndarray) -> None:
    """`stages` follow a threshold at 1."""
    group.add(name, f"[{{threshold: {{min: 1}}}}, {stages}]", scan, mask=mask.astype(np.uint8))


def add_voxelwise(group: Group, ct: Scan, labels: Scan, smooth: Scan) -> None:
    v, numbers = ct.data, labels.data
    for name, stages, scan, mask in [
        ("range", "{min: -810, max: 40}", ct, (v >= -810) & (v <= 40)),
        ("float32", "{max: -20.5}", smooth, smooth.data <= -20.5),
        ("of_labels", "{volume: labels, min: 2}", ct, numbers >= 2),
        ("within_labels", "{min: -810, within: labels}", ct, (v >= -810) & (numbers > 0)),
    ]:
        stages = f"[{{threshold: {stages}}}]"
        group.add(f"threshold_{name}", stages, scan, labels, mask=mask.astype(np.uint8))
    stages = "{threshold: {max: 50, within: mask}}"
    add_mask(group, "threshold_within_mask", stages, ct, (v >= 1) & (v <= 50))

    for name, parameters, image in [
        ("minimum", "", np.where(v >= 1, v, v.min())),
        ("fraction", "fill: -0.5", np.where(v >= 1, v, -0.5).astype(np.float32)),
    ]:
        stages = f"[{{threshold: {{min: 1}}}}, {{apply_mask: {{{parameters}}}}}]"
        group.add(f"apply_mask_{name}", stages, ct, image=image, exact=True)

    for name, parameters, table in [
        ("swap", "map: {1: 2, 2: 1}", np.array([0, 2, 1, 3, 4, 5], np.uint8)),
        ("others", "map: {1: 700, 2: 700}, others: 0", np.array([0, 700, 700, 0, 0, 0], np.int16)),
    ]:
        stages = f"[{{relabel: {{{parameters}}}}}]"
        group.add(f"relabel_{name}", stages, ct, labels, labels=table[numbers])


def add_morphology(group: Group, smooth: Scan) -> None:
    # Each radius is a whole number of voxels along one axis.
    for op, radius in [("erode", 2.5), ("dilate", 2.625), ("open", 3.375), ("close", 5)]:
        mask = morphology(smooth.data >= 1, op, ball(radius, smooth.spacing))
        add_mask(group, op, f"{{morphology: {{op: {op}, radius: {radius}}}}}", smooth, mask)


def add_components(group: Group, ct: Scan) -> None:
    noise = np.random.default_rng(4).random(ct.data.shape)
    sparse = group.input("sparse", (noise < 0.12).astype(np.uint8), ct.affine)
    for name, parameters, mask in [
        ("ties", "keep: 25", components(sparse.data, keep=25)),
        ("18", "keep: 3, connectivity: 18", components(sparse.data, 2, keep=3)),
        ("26", "keep: 1, connectivity: 26", components(sparse.data, 3, keep=1)),
        ("volume", "min_volume: 9", components(sparse.data, least=9 / sparse.spacing.prod())),
        ("in_plane", "keep: 9, drop_border: in_plane", components(sparse.data, keep=9, ends=2)),
        ("all", "drop_border: all", components(sparse.data, ends=3)),
    ]:
        add_mask(group, f"components_{name}", f"{{components: {{{parameters}}}}}", sparse, mask)

    dense = group.input("dense", (noise < 0.6).astype(np.uint8), ct.affine)
    turned = group.input("turned", dense.data.transpose(2, 0, 1), ct.affine[:, [2, 0, 1, 3]])
    slices = np.stack([ndimage.binary_fill_holes(plane) for plane in turned.data])
    per_slice = "{fill_holes: {per_slice: true}}"
    add_mask(group, "fill_holes", "fill_holes", dense, ndimage.binary_fill_holes(dense.data))
    add_mask(group, "fill_holes_per_slice", per_slice, dense, slices.transpose(1, 2, 0))
    add_mask(group, "fill_holes_per_slice_turned", per_slice, turned, slices)


def add_recipes(group: Group) -> None:
    spacing = np.array([3.0, 3.0, 6.0])
    x, y, z = np.indices((100, 72, 12)) * spacing[:, None, None, None]

    def rod(centre: tuple[float, float], radii: tuple[float, float]) -> np.ndarray:
        return np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1]) <= 1

    body = rod((130, 120), (115, 80)) | rod((274, 110), (20, 22))
    lungs = rod((75, 125), (35, 50)) | rod((180, 125), (33, 48))
    vessel, nodule = rod((75, 126), (2, 2)), rod((180, 120), (9, 9)) & (abs(z - 30) < 13)
    ct = np.full(x.shape, -1000, np.int16)
    ct[(y >= 9) & (y <= 30) & (x > 10) & (x < 280)] = 300  # a table with a foam core
    ct[(y >= 15) & (y <= 24) & (x > 16) & (x < 274)] = -930
    ct[rod((130, 120), (120, 88)) & (y > 150)] = -750  # a blanket
    ct[body] = 30
    ct[lungs & ~vessel & ~nodule] = -830
    ct[rod((128, 175), (10, 10)) & (z < 20)] = -990  # bowel gas
    chest = group.input("chest", ct, np.diag([*spacing, 1]))

    group.add("body_mask", "[body_mask]", chest, mask=body.astype(np.uint8))
    group.add("remove_table_recipe", "remove_table.yaml", chest, image=np.where(body, ct, -1000))
    air = components(body & (ct <= -400), least=200000 / spacing.prod())
    mask = ndimage.binary_fill_holes(morphology(air, "close", ball(3, spacing)))
    assert np.array_equal(mask, lungs)
    group.add("lung_mask_recipe", "lung_mask.yaml", chest, mask=mask.astype(np.uint8))


def make(group: Group) -> None:
    ct, labels, smooth = load("ct"), load("ct_labels"), load("smooth")
    add_voxelwise(group, ct, labels, smooth)
    add_morphology(group, smooth)
    add_components(group, ct)
    add_recipes(group)
