"""Times a run over a DICOM export, and reruns with nothing to do.

    python bench/rerun.py build/ctpipe FOLDER [--series N] [--slices N]

FOLDER gets an export of uncompressed 512x512 slices, which is made once.
"""

import argparse
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

SIDE, RERUNS = 512, 7
RECIPES = {
    "convert to .nii.gz": "[write_nifti]",
    "untilt, resample to 1 mm, .nii.gz": "[untilt, {resample: {spacing: 1}}, write_nifti]",
}


def write_series(folder: Path, number: int, slices: int) -> None:
    """A noisy disc of soft tissue in air. The files have no extension, as on a disc."""
    folder.mkdir(parents=True)
    y, x = np.indices((SIDE, SIDE)) - SIDE / 2
    noise = np.random.default_rng(number).normal(0, 12, (SIDE, SIDE))
    pixels = (np.where(x**2 + y**2 < 200**2, 1064, 64) + noise).clip(0).astype(np.uint16)
    file = Dataset()
    file.SOPClassUID, file.Modality, file.PatientID = uid.CTImageStorage, "CT", folder.name
    file.StudyInstanceUID, file.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    file.ImageOrientationPatient, file.PixelSpacing = [1, 0, 0, 0, 1, 0], [0.75, 0.75]
    file.RescaleSlope, file.RescaleIntercept = 1, -1024
    for z in range(slices):
        file.ImagePositionPatient, file.InstanceNumber = [0, 0, 2.5 * z], z + 1
        file.set_pixel_data(np.roll(pixels, z, axis=1), "MONOCHROME2", 12)
        file.save_as(folder / f"IM{z:04}", enforce_file_format=True)


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--series", type=int, default=16)
    parser.add_argument("--slices", type=int, default=128)
    options = parser.parse_args()
    folder = options.folder / f"{options.series}x{options.slices}"
    if not folder.exists():
        for number in range(options.series):
            write_series(folder / "export" / f"p{number}", number, options.slices)

    run = [str(options.program.resolve()), "run", "config.yaml", "--device", "cpu"]
    print("| stages | first run, s | rerun, s | share | rerun without the kept headers, s |")
    print("| --- | --- | --- | --- | --- |")
    for name, stages in RECIPES.items():
        (folder / "config.yaml").write_text(f"input: export\noutput: out\nstages: {stages}\n")
        firsts = []
        for _ in range(3):
            shutil.rmtree(folder / "out", ignore_errors=True)
            firsts.append(seconds(run, folder))
        first = statistics.median(firsts)
        rerun = statistics.median(seconds(run, folder) for _ in range(RERUNS))
        (folder / "out/.ctpipe/headers").unlink()
        without = seconds(run, folder)
        print(f"| {name} | {first:.2f} | {rerun:.3f} | {rerun / first:.1%} | {without:.2f} |")


if __name__ == "__main__":
    main()
