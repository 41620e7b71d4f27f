"""Times the conversion of a compressed DICOM series to .nii, beside dcm2niix and SimpleITK.

The series is made from a NIfTI scan, and compressed by GDCM's gdcmconv (libgdcm-tools). Peers that
are not installed are left out. Every result must hold the scan's values.
"""

import argparse
import importlib.util
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

CODECS = {"JPEG lossless": "--jpeg", "JPEG-LS": "--jpegls", "JPEG 2000": "--j2k"}
INTERCEPT = -1024


def write_series(voxels: np.ndarray, spacing: list[float], folder: Path) -> None:
    """Stores 12 bits in 16, as most scanners do."""
    folder.mkdir(parents=True)
    study, series, frame = generate_uid(), generate_uid(), generate_uid()
    for z in range(voxels.shape[2]):
        image = pydicom.Dataset()
        image.file_meta = pydicom.dataset.FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.SOPClassUID, image.Modality = CTImageStorage, "CT"
        image.StudyInstanceUID, image.SeriesInstanceUID = study, series
        image.FrameOfReferenceUID, image.SeriesNumber, image.InstanceNumber = frame, 2, z + 1
        image.ImageType = ["ORIGINAL", "PRIMARY", "AXIAL"]
        image.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        image.ImagePositionPatient = [0, 0, round(z * spacing[2], 4)]
        image.PixelSpacing, image.SliceThickness = spacing[1::-1], spacing[2]
        image.RescaleSlope, image.RescaleIntercept = 1, INTERCEPT
        image.set_pixel_data((voxels[:, :, z].T - INTERCEPT).astype(np.uint16), "MONOCHROME2", 12)
        image.save_as(folder / f"{z:04}.dcm", enforce_file_format=True)


def compress(plain: Path, flag: str, folder: Path) -> None:
    folder.mkdir()
    commands = [["gdcmconv", flag, str(file), str(folder / file.name)] for file in plain.iterdir()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(partial(subprocess.run, check=True), commands))


def run_ctpipe(command: list[str], series: Path, out: Path) -> None:
    subprocess.run([*command, "convert", str(series), str(out / "ct.nii")], check=True)


def run_dcm2niix(program: str, series: Path, out: Path) -> None:
    flags = ["-z", "n", "-b", "n", "-f", "ct", "-o", str(out)]
    subprocess.run([program, *flags, str(series)], check=True, stdout=subprocess.DEVNULL)


def run_simpleitk(series: Path, out: Path) -> None:
    import SimpleITK as sitk

    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series))
    sitk.WriteImage(sitk.ReadImage(files, sitk.sitkInt16), str(out / "ct.nii"))


def processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(tool: Callable[[Path, Path], None], series: Path, out: Path) -> tuple[float, float]:
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    processor, wall = processor_seconds(), time.perf_counter()
    tool(series, out)
    return processor_seconds() - processor, time.perf_counter() - wall


def find_tools(program: str) -> dict[str, Callable[[Path, Path], None]]:
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), program]
    tools: dict[str, Callable[[Path, Path], None]] = {
        "ctpipe": partial(run_ctpipe, [program]),
        "ctpipe on one core": partial(run_ctpipe, one_core),
    }
    if importlib.util.find_spec("dcm2niix"):
        # The program itself, so that the start of its Python wrapper is not counted.
        tools["dcm2niix"] = partial(run_dcm2niix, importlib.import_module("dcm2niix").bin)
    if importlib.util.find_spec("SimpleITK"):
        importlib.import_module("SimpleITK")
        tools["SimpleITK"] = run_simpleitk
    return tools


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--ctpipe", default="build/ctpipe")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--series", type=Path, help="a folder to keep the series in between runs")
    parser.add_argument("--codecs", nargs="+", choices=CODECS, default=list(CODECS))
    options = parser.parse_args()
    scan = nib.load(options.scan)
    voxels = np.clip(np.asarray(scan.dataobj), INTERCEPT, INTERCEPT + 4095)
    tools = find_tools(options.ctpipe)
    print("codec\ttool\tprocessor s\twall s\tprocessor time / ours\twall time / ours")
    with tempfile.TemporaryDirectory() as temporary:
        out, kept = Path(temporary) / "out", options.series or Path(temporary)
        if not (kept / "plain").exists():
            spacing = [round(float(step), 4) for step in scan.header.get_zooms()]
            write_series(voxels, spacing, kept / "plain")
        for codec in options.codecs:
            series = kept / CODECS[codec].lstrip("-")
            if not series.exists():
                compress(kept / "plain", CODECS[codec], series)
            times: dict[str, list[tuple[float, float]]] = {name: [] for name in tools}
            for repeat in range(options.repeats):
                for name, tool in tools.items():
                    times[name].append(measure(tool, series, out))
                    if repeat == 0:
                        result = nib.as_closest_canonical(nib.load(out / "ct.nii"))
                        assert np.array_equal(result.dataobj[::-1, ::-1], voxels), name
            medians = {
                name: [statistics.median(run[kind] for run in runs) for kind in (0, 1)]
                for name, runs in times.items()
            }
            for name, (processor, wall) in medians.items():
                ratios = processor / medians["ctpipe"][0], wall / medians["ctpipe"][1]
                row = f"{processor:.3f}\t{wall:.3f}\t{ratios[0]:.2f}\t{ratios[1]:.2f}"
                print(f"{codec}\t{name}\t{row}", flush=True)


if __name__ == "__main__":
    main()
