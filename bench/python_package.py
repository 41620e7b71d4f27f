"""The Python package beside its peers, in one process.

Each time is a median, after one call to warm up. Every peer's voxels are compared with ctpipe's
where they are meant to be the same. It needs nibabel, and times the peers that are installed:
isal, medrs, rapidgzip, SimpleITK, and MONAI with PyTorch.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

import ctpipe
from ctpipe import stages

SPACING, LOW, HIGH = 1.5, -1000, 400
CHAIN = [
    stages.reorient(to="RAS"),
    stages.resample(spacing=SPACING, grid="origin"),
    stages.window(min=LOW, max=HIGH),
]
CORES = len(os.sched_getaffinity(0))
Work = Callable[[], Any]


def seconds(work: Work, repeats: int) -> float:
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def show(title: str, ours: float, peers: dict[str, float]) -> None:
    print(f"{title}\n  {'ctpipe':24}{1000 * ours:9.2f} ms")
    for name, taken in sorted(peers.items(), key=lambda peer: peer[1]):
        print(f"  {name:24}{1000 * taken:9.2f} ms {taken / ours:7.1f} times as long", flush=True)


def check(name: str, ours: Any, theirs: Any, tolerance: float = 0) -> None:
    if ours.shape != theirs.shape or not abs(ours - theirs).max() <= tolerance:
        sys.exit(f"{name} gives other voxels than ctpipe")


def readers(scan: str) -> dict[str, Work]:
    """Each gives (x, y, z). The two that only inflate are told where the voxels are."""
    stored = nibabel.load(scan).dataobj

    def voxels_in(file: bytes) -> Any:
        return np.ndarray(stored.shape, stored.dtype, file, stored.offset, order="F")

    def with_isal() -> Any:
        return voxels_in(import_module("isal.igzip").decompress(Path(scan).read_bytes()))

    def with_rapidgzip() -> Any:
        with import_module("rapidgzip").open(scan, parallelization=CORES) as file:
            return voxels_in(file.read())

    def with_simpleitk() -> Any:
        sitk = import_module("SimpleITK")
        return sitk.GetArrayFromImage(sitk.ReadImage(scan)).T

    known: dict[str, Work] = {
        "isal": with_isal,
        "medrs": lambda: import_module("medrs").load(scan).to_numpy_native(),
        "rapidgzip": with_rapidgzip,
        "SimpleITK": with_simpleitk,
        "nibabel": lambda: np.asarray(nibabel.load(scan).dataobj),
    }
    return {name: work for name, work in known.items() if find_spec(name)}


def monais_chain(*first: Any, **spacing: Any) -> Any:
    transforms = import_module("monai.transforms")
    return transforms.Compose(
        [
            *first,
            transforms.Orientation("RAS", labels=(("L", "R"), ("P", "A"), ("I", "S"))),
            transforms.Spacing([SPACING] * 3, mode="bilinear", **spacing),
            transforms.ScaleIntensityRange(LOW, HIGH, 0, 1, clip=True),
        ]
    )


def monais_loader() -> Any:
    return import_module("monai.transforms").LoadImage(ensure_channel_first=True)


def load(scan: str, repeats: int) -> None:
    peers = readers(scan)
    for name, work in peers.items():
        check(name, ctpipe.load(scan).xyz, work())
    ours = seconds(lambda: ctpipe.load(scan).xyz, repeats)
    show("load", ours, {name: seconds(work, repeats) for name, work in peers.items()})


def resample(scan: str, repeats: int) -> None:
    """medrs lays its grid otherwise, so its voxels are not compared."""
    import medrs

    pipeline = ctpipe.Pipeline([stages.resample(spacing=SPACING)])
    ours = seconds(lambda: pipeline(scan).image.xyz, repeats)
    theirs = seconds(lambda: medrs.load(scan).resample([SPACING] * 3).to_numpy(), repeats)
    bare = seconds(lambda: medrs.load(scan).resample([SPACING] * 3), repeats)
    show(f"load, and linear to {SPACING} mm", ours, {"medrs": theirs, "medrs, with no array": bare})


def loader(scan: str, repeats: int, workers: int) -> None:
    """The time for each scan, in batches of one. The workers are started before the clock is."""
    import torch
    from monai.data import DataLoader, Dataset

    from ctpipe.monai import Preprocessd

    def per_scan(transform: Callable[[str], Any], epochs: int) -> tuple[float, Any]:
        data = Dataset([scan] * max(workers, 1), transform)
        batches = DataLoader(data, num_workers=workers, persistent_workers=workers > 0)
        last: list[Any] = []

        def epoch() -> None:
            for batch in batches:
                last[:] = [batch]

        return seconds(epoch, epochs) / len(data), last[0]

    pipeline = ctpipe.Pipeline(CHAIN)
    preprocess = Preprocessd(pipeline)
    ours, zyx = per_scan(lambda path: torch.from_dlpack(pipeline(path).image), repeats)
    adapted, xyz = per_scan(lambda path: preprocess({"image": path})["image"], repeats)
    theirs, wanted = per_scan(monais_chain(monais_loader()), 3)
    check("MONAI", xyz, wanted, 2e-5)
    check("MONAI", zyx[0].permute(2, 1, 0), wanted[0, 0], 2e-5)
    floor, _ = per_scan(lambda path: zyx[0], repeats)
    peers = {"ctpipe's Preprocessd": adapted, "MONAI": theirs, "a tensor that is ready": floor}
    show(f"the chain, in a DataLoader with {workers} workers", ours, peers)


def gpu(scan: str, repeats: int) -> None:
    import torch

    def finished(work: Work) -> float:
        return seconds(lambda: (work(), torch.cuda.synchronize()), repeats)

    pipeline = ctpipe.Pipeline(CHAIN, device="cuda")
    ours = finished(lambda: torch.from_dlpack(pipeline(scan).image))
    reading = seconds(readers(scan)["nibabel"], 3)
    show("the chain, from the file to a CUDA tensor", ours, {"nibabel, only reading": reading})

    image = monais_loader()(scan).cuda()
    voxels, affine = image.as_tensor()[0], image.affine.numpy()

    def on_tensor() -> Any:
        return torch.from_dlpack(pipeline(ctpipe.Volume.from_xyz(voxels, affine)).image.xyz)

    usual, single = monais_chain(), monais_chain(dtype=torch.float32)
    check("MONAI", on_tensor(), usual(image)[0], 2e-5)
    peers = {
        "MONAI": finished(lambda: usual(image)),
        "MONAI in float32": finished(lambda: single(image)),
    }
    show(
        f"the chain, on a tensor on the {torch.cuda.get_device_name()}", finished(on_tensor), peers
    )


def importing(scan: str, repeats: int) -> None:
    code = (
        "import numpy, time; t = time.perf_counter(); import ctpipe; print(time.perf_counter()-t)"
    )
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(repeats)]
    show("import ctpipe, after NumPy", statistics.median(times), {})


PARTS: dict[str, Callable[[str, int], None]] = {
    "load": load,
    "resample": resample,
    "loader": partial(loader, workers=0),
    "workers": partial(loader, workers=CORES),
    "gpu": gpu,
    "import": importing,
}
NEEDS = {"resample": "medrs", "loader": "monai", "workers": "monai", "gpu": "monai"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", help="a .nii.gz file of unscaled voxels")
    usual = [part for part in PARTS if part != "gpu"]
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=usual, help="all but gpu")
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ctpipe.ScanWarning)
    for part in arguments.parts:
        if part in NEEDS and not find_spec(NEEDS[part]):
            print(f"{part}: left out, since {NEEDS[part]} is not installed")
        else:
            PARTS[part](arguments.scan, arguments.repeats)


if __name__ == "__main__":
    main()
