"""References for the measuring and voxel-wise stages, from NumPy."""

import numpy as np
from common import Group, Results, Scan, load

PRESETS = {
    "soft_tissue": (400, 40),
    "lung": (1500, -600),
    "bone": (2500, 480),
    "brain": (80, 40),
    "subdural": (200, 80),
    "liver": (150, 90),
}


def statistics(values: np.ndarray, percents: list[str], stage: int = 0) -> Results:
    wide = values.astype(np.float64)
    found = {"count": wide.size, "min": wide.min(), "max": wide.max()}
    found |= {"mean": wide.mean(), "std": wide.std()}
    found |= {f"percentiles.{p}": np.percentile(wide, float(p)) for p in percents}
    return {(stage, key): value for key, value in found.items()}


def add_measures(group: Group, ct: Scan, labels: Scan, smooth: Scan, wide: Scan) -> None:
    usual, inside = ["0.5", "50", "99.5"], labels.data > 0
    for name, scan in (("int16", ct), ("float32", smooth), ("int32", wide)):
        results = statistics(scan.data, usual, 1) | {(0, "max"): scan.data.max()}
        group.add(f"stats_{name}", "[max, stats]", scan, results=results)
        stages = "[{stats: {within: labels, percentiles: [0, 33.30, 100]}}]"
        results = statistics(scan.data[inside], ["0", "33.30", "100"])
        group.add(f"stats_within_{name}", stages, scan, labels, results=results)
    results = statistics(ct.data.astype(np.float32) * np.float32(-0.1), usual, 1)
    group.add("stats_after_map", "[{rescale: {scale: -0.1}}, stats]", ct, results=results)


def add_normalize(group: Group, ct: Scan, labels: Scan) -> None:
    v, inside = ct.data.astype(np.float32), labels.data > 0
    wide = v.astype(np.float64)
    group.add("normalize_recipe", "normalize.yaml", ct, image=v / v.max(), exact=True)
    for name, parameters, expected, exact in [
        ("max", "max", v / v.max(), True),
        ("minmax", "minmax", (v - v.min()) / (v.max() - v.min()), True),
        ("given", "zscore, mean: 100, std: 300", (v - 100) / 300, True),
        ("zscore", "zscore", (wide - wide.mean()) / wide.std(), False),
        (
            "within",
            "zscore, within: labels",
            (wide - wide[inside].mean()) / wide[inside].std(),
            False,
        ),
        ("range_within", "minmax, within: labels", (v - v[inside].min()) / np.ptp(v[inside]), True),
    ]:
        stages = f"[{{normalize: {{method: {parameters}}}}}]"
        image = expected.astype(np.float32)
        group.add(f"normalize_{name}", stages, ct, labels, image=image, exact=exact)

    stripped = group.input("stripped", np.where(ct.data < -810, 0, ct.data), ct.affine)
    v = stripped.data.astype(np.float32)
    for name, within, counted in [
        ("", "", v != 0),
        ("_within", ", within: labels", inside & (v != 0)),
    ]:
        image = np.where(v == 0, v, (v - v[counted].min()) / np.ptp(v[counted]))
        stages = f"[{{normalize: {{method: minmax, nonzero: true{within}}}}}]"
        group.add(f"normalize_nonzero{name}", stages, stripped, labels, image=image, exact=True)
    # The zeros become the minimum, though they lay in the middle of the range.
    stages = "[{normalize: {method: zscore, mean: -2000, std: 1, nonzero: true}}, stats]"
    results = statistics(np.where(v == 0, v, v + 2000), ["0.5", "50", "99.5"], 1)
    group.add("normalize_nonzero_range", stages, stripped, results=results)


def add_clip_and_window(group: Group, ct: Scan, smooth: Scan) -> None:
    v = ct.data.astype(np.float32)
    bounds = np.percentile(smooth.data.astype(np.float64), [2.5, 90]).astype(np.float32)
    for name, parameters, scan, image in [
        ("whole", "min: -900, max: 50", ct, np.clip(ct.data, -900, 50)),
        ("beyond", "min: -40000", ct, ct.data),
        ("fraction", "max: 40.5", ct, np.minimum(v, np.float32(40.5))),
        ("percentiles", "percentiles: [2.5, 90]", smooth, np.clip(smooth.data, *bounds)),
        ("whole_percentiles", "percentiles: [0, 100]", ct, ct.data),
    ]:
        group.add(f"clip_{name}", f"[{{clip: {{{parameters}}}}}]", scan, image=image, exact=True)
    for preset, (width, center) in PRESETS.items():
        image = np.clip((ct.data - center) / width + 0.5, 0, 1).astype(np.float32)
        group.add(f"window_{preset}", f"[{{window: {{preset: {preset}}}}}]", ct, image=image)
    image = np.interp(ct.data, [-1000, 400], [1, -1]).astype(np.float32)
    group.add("window_to", "[{window: {center: -300, width: 1400, to: [1, -1]}}]", ct, image=image)
    image = v * np.float32(0.37) + np.float32(-5)
    group.add("rescale", "[{rescale: {scale: 0.37, offset: -5}}]", ct, image=image, exact=True)


def add_casts(group: Group, wide: Scan) -> None:
    halves = np.arange(-6, 7) + 0.5
    edges = [254.5, 255.5, 32767.5, -32768.5, 65535.4, 2.0**31, -(2.0**31), 3e38, -3e38, 16777216]
    values = np.concatenate([halves, edges, [-0.0, 0.49999997]]).astype(np.float32)
    floats = group.input("edges", values.reshape(5, 5, 1), np.eye(4))
    for scan, prefix in ((floats, "float32"), (wide, "int32")):
        for name in ("uint8", "int16", "uint16", "int32", "float32"):
            exact = scan.data.astype(np.float64)
            if name != "float32":
                exact = np.clip(np.rint(exact), np.iinfo(name).min, np.iinfo(name).max)
            stages, image = f"[{{cast: {{type: {name}}}}}]", exact.astype(name)
            group.add(f"cast_{prefix}_{name}", stages, scan, image=image, exact=True)


def add_combine_and_grayscale(group: Group, ct: Scan, smooth: Scan) -> None:
    v = ct.data.astype(np.float32)
    operations = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply}
    for name, operation in (operations | {"min": np.minimum, "max": np.maximum}).items():
        stages = f"[{{combine: {{with: {smooth.path}, op: {name}}}}}]"
        group.add(f"combine_{name}", stages, ct, image=operation(v, smooth.data), exact=True)
    other = ct.data[::-1, ::-1]
    turned = group.input("turned", other.transpose(2, 0, 1), ct.affine[:, [2, 0, 1, 3]])
    stages = f"[{{combine: {{with: {turned.path}, op: max}}}}]"
    group.add("combine_turned", stages, ct, image=np.maximum(ct.data, other))

    for channels in ("RGB", "RGBA"):
        shape = (33, 27, 5, len(channels))
        colour = np.random.default_rng(3).integers(0, 256, shape, np.uint8)
        packed = colour.view([(channel, "u1") for channel in channels])[..., 0]
        gray = (colour[..., :3].astype(int) @ [299, 587, 114] // 1000).astype(np.uint8)
        source = group.input(channels.lower(), packed, np.eye(4))
        group.add(f"grayscale_{channels.lower()}", "[grayscale]", source, image=gray)


def make(group: Group) -> None:
    ct, labels, smooth = load("ct"), load("ct_labels"), load("smooth")
    random = np.random.default_rng(2)
    values = random.integers(-(2**31), 2**31, ct.data.shape) >> random.integers(
        0, 31, ct.data.shape
    )
    wide = group.input("wide", values.astype(np.int32), ct.affine)
    add_measures(group, ct, labels, smooth, wide)
    add_normalize(group, ct, labels)
    add_clip_and_window(group, ct, smooth)
    add_casts(group, wide)
    add_combine_and_grayscale(group, ct, smooth)
