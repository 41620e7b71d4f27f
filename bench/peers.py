"""The benchmark's jobs as each peer does them. run.py starts this once for each measurement:

    peers.py PEER JOB REPEATS SECONDS WORKERS OUTPUT_FOLDER SCAN...

It prints the seconds of each repeat and the peak memory as JSON. No repeat begins once SECONDS have
been spent. Imports, and the start of CUDA and of worker processes, are not timed. Peers write gzip
at level 1 wherever they can be told to.
"""

import json
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.synchronize import Barrier, Event
from pathlib import Path

SPACING, SIGMA = 1.5, 1.5
CORES = len(os.sched_getaffinity(0))
ALL_JOBS = ("normalize", "isotropic", "cubic", "denoise")
HARD_PEERS = ("isal-NumPy", "medrs-isal")
Work = Callable[[str, str], None]


def isal_numpy(job: str, scan: str) -> Work:
    from hard_peers import with_numpy

    threads = int(os.environ["OMP_NUM_THREADS"])
    return lambda source, target: with_numpy(job, source, target, SPACING, threads)


def medrs_isal(job: str, scan: str) -> Work:
    from hard_peers import with_medrs

    # medrs would import these if it found them, and be charged with their memory.
    for name in ("torch", "monai"):
        sys.modules[name] = None  # type: ignore[assignment]
    import_module("medrs")
    threads = int(os.environ["OMP_NUM_THREADS"])
    return lambda source, target: with_medrs(job, source, target, SPACING, threads)


def niimath_program() -> str | None:
    """The program itself, not the Python script that PyPI's package starts it with."""
    package = find_spec("niimath")
    if package and package.origin:
        return str(Path(package.origin).parent / "bin" / "niimath")
    return shutil.which("niimath")


def niimath_arguments(job: str, scan: str) -> list[str]:
    import nibabel as nib

    image = nib.load(scan)
    zoom = " ".join(str(step / SPACING) for step in image.header.get_zooms()[:3])
    # It has no operation that divides by the maximum, so it is told the maximum.
    operations = {
        "normalize": f"-div {image.get_fdata(dtype='f4').max()}",
        "isotropic": f"-resize {zoom} 1 -ras -max -1000 -min 400 -add 1000 -div 1400",
        "cubic": f"-max -1000 -min 1000 -sub 100 -div 300 -resize {zoom} 2",
        "denoise": f"-fmedian -s {SIGMA}",
    }
    return ["-p", str(CORES), *operations[job].split()]


def niimath(job: str, scan: str) -> Work:
    """With its own use of pigz, which is fixed at level 6."""
    arguments, environment = niimath_arguments(job, scan), os.environ | {"AFNI_COMPRESSOR": "PIGZ"}

    def work(source: str, target: str) -> None:
        command = [str(niimath_program()), source, *arguments, target]
        subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)

    return work


def niimath_piped(job: str, scan: str) -> Work:
    arguments = niimath_arguments(job, scan)

    def work(source: str, target: str) -> None:
        command = [str(niimath_program()), source, *arguments, "-gz", "0", "-"]
        with open(target, "wb") as file, subprocess.Popen(command, stdout=subprocess.PIPE) as first:
            subprocess.run(
                ["pigz", "-1", f"-p{CORES}"], stdin=first.stdout, stdout=file, check=True
            )

    return work


def simpleitk(job: str, scan: str) -> Work:
    import SimpleITK as sitk

    def resample(image: sitk.Image, interpolator: int) -> sitk.Image:
        axes = zip(image.GetSize(), image.GetSpacing(), strict=True)
        size = [round((n - 1) * step / SPACING + 1) for n, step in axes]
        place = (image.GetOrigin(), [SPACING] * 3, image.GetDirection())
        return sitk.Resample(
            image, size, sitk.Transform(), interpolator, *place, 0, sitk.sitkFloat32
        )

    def work(source: str, target: str) -> None:
        image = sitk.ReadImage(source)
        if job == "normalize":
            image = sitk.ShiftScale(image, 0, 1 / sitk.MinimumMaximum(image)[1], sitk.sitkFloat32)
        elif job == "isotropic":
            image = resample(sitk.DICOMOrient(image, "RAS"), sitk.sitkLinear)
            image = sitk.IntensityWindowing(image, -1000, 400, 0, 1)
        elif job == "cubic":
            image = sitk.Clamp(image, sitk.sitkFloat32, -1000, 1000)
            image = resample(sitk.ShiftScale(image, -100, 1 / 300), sitk.sitkBSpline)
        else:
            image = sitk.SmoothingRecursiveGaussian(sitk.Median(image, [1, 1, 1]), SIGMA)
        sitk.WriteImage(image, target, useCompression=True, compressionLevel=1)

    return work


def monai(job: str, scan: str, device: str = "cpu") -> Work:
    import torch
    from monai import transforms

    torch.zeros(1, device=device)
    load = transforms.LoadImage(ensure_channel_first=True)
    save = transforms.SaveImage(
        output_ext="", resample=False, print_log=False, writer="NibabelWriter"
    )
    isotropic = transforms.Compose(
        [
            transforms.Orientation("RAS"),
            transforms.Spacing([SPACING] * 3, mode="bilinear", dtype=torch.float32),
            transforms.ScaleIntensityRange(-1000, 400, 0, 1, clip=True),
        ]
    )

    def work(source: str, target: str) -> None:
        image = load(source).to(device)
        save(image / image.max() if job == "normalize" else isotropic(image), filename=target)

    return work


def resizer(resize: Callable[..., object]) -> Work:
    """The cubic job around a function of (voxels, size, spacing)."""
    import nibabel as nib
    import numpy as np

    def work(source: str, target: str) -> None:
        image = nib.load(source)
        voxels = (np.clip(image.get_fdata(dtype=np.float32), -1000, 1000) - 100) / 300
        spacing = np.array(image.header.get_zooms()[:3], float)
        size = np.rint(spacing / SPACING * voxels.shape).astype(int)
        step = voxels.shape / size
        affine = image.affine @ nib.affines.from_matvec(np.diag(step), (step - 1) / 2)
        result = np.asarray(resize(voxels, size, spacing), np.float32)
        nib.save(nib.Nifti1Image(result, affine), target)

    return work


def scikit_image(job: str, scan: str) -> Work:
    from skimage.transform import resize

    return resizer(lambda v, size, _: resize(v, size, 3, "edge", clip=False, anti_aliasing=False))


def nnunet(job: str, scan: str) -> Work:
    from nnunetv2.preprocessing.resampling.default_resampling import (
        resample_data_or_seg_to_shape as resample,
    )

    target = [SPACING] * 3
    return resizer(
        lambda v, size, spacing: resample(v[None], size, spacing, target, force_separate_z=False)[0]
    )


# For each peer: how to set it up, its jobs, and whether this machine has it.
PEERS: dict[str, tuple[Callable[[str, str], Work], tuple[str, ...], object]] = {
    "isal-NumPy": (isal_numpy, ALL_JOBS[:2], find_spec("isal")),
    "medrs-isal": (medrs_isal, ALL_JOBS[:2], find_spec("isal") and find_spec("medrs")),
    "niimath": (niimath, ALL_JOBS, niimath_program() and shutil.which("pigz")),
    "niimath-pigz-1": (niimath_piped, ALL_JOBS, niimath_program() and shutil.which("pigz")),
    "SimpleITK": (simpleitk, ALL_JOBS, find_spec("SimpleITK")),
    "MONAI": (monai, ALL_JOBS[:2], find_spec("monai")),
    "MONAI-GPU": (
        lambda job, scan: monai(job, scan, "cuda"),
        ALL_JOBS[:2],
        find_spec("monai") and shutil.which("nvidia-smi"),
    ),
    "scikit-image": (scikit_image, ("cubic",), find_spec("skimage")),
    "nnU-Net": (nnunet, ("cubic",), find_spec("nnunetv2")),
}


def worker(
    peer: str, job: str, folder: Path, scans: list[str], gate: Barrier, is_over: Event
) -> None:
    try:
        work = PEERS[peer][0](job, scans[0])
        gate.wait()
        while not is_over.is_set():
            for scan in scans:
                work(scan, str(folder / Path(scan).name))
            gate.wait()
            gate.wait()
    except BaseException:
        gate.abort()
        raise


def main() -> None:
    peer, job, repeats, budget, workers, folder, *scans = sys.argv[1:]
    count = int(workers)
    for variable in (
        "OMP_NUM_THREADS",
        "RAYON_NUM_THREADS",
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    ):
        os.environ[variable] = str(CORES // count)
    processes = multiprocessing.get_context("fork")
    gate, is_over = processes.Barrier(count + 1), processes.Event()
    for rank in range(count):
        share = (peer, job, Path(folder), scans[rank::count], gate, is_over)
        processes.Process(target=worker, args=share).start()
    seconds: list[float] = []
    while not seconds or (len(seconds) < int(repeats) and sum(seconds) < float(budget)):
        # As for ctpipe: writing over a file, or beside one that is being flushed, is slower.
        for scan in scans:
            (Path(folder) / Path(scan).name).unlink(missing_ok=True)
        os.sync()
        gate.wait()
        started = time.perf_counter()
        gate.wait()
        seconds.append(time.perf_counter() - started)
    is_over.set()
    gate.wait()
    for child in processes.active_children():
        child.join()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 * count
    print(json.dumps({"seconds": seconds, "peak_bytes": peak}))


if __name__ == "__main__":
    main()
