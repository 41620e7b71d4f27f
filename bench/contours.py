"""Times the drawing of 50 structures on a 512x512x300 series, beside rt-utils.

    python bench/contours.py build/ctpipe FOLDER

FOLDER gets the series and its structure set, which are made once. Exits with 1 if the two differ
anywhere but on a structure's edge, where rt-utils also takes the voxels that a contour touches.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid
from rt_utils import RTStructBuilder
from scipy import ndimage

SIDE, SLICES, STRUCTURES = 512, 300, 50
SPACING = np.array([0.9765625, 0.9765625, 2])
ORIGIN = np.array([-250, -250, -300])
STUDY, SERIES, FRAME = "2.25.1", "2.25.2", "2.25.3"
CONFIG = """
input: {image: ct, labels: structures.dcm}
output: out
stages: [{write_nifti: {volume: labels}}]
"""


def item(**tags: object) -> Dataset:
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def save(file: Dataset, path: Path) -> None:
    file.update({"StudyInstanceUID": STUDY, "FrameOfReferenceUID": FRAME})
    file.file_meta = FileMetaDataset(item(TransferSyntaxUID=uid.ImplicitVRLittleEndian))
    file.save_as(path, enforce_file_format=True)


def write_series(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(0).integers(0, 1400, (SIDE, SIDE), np.uint16)
    for z in range(SLICES):
        file = item(SOPClassUID=uid.CTImageStorage, Modality="CT", SeriesInstanceUID=SERIES)
        file.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        file.ImagePositionPatient = (ORIGIN + SPACING * (0, 0, z)).tolist()
        file.PixelSpacing, file.SliceThickness = SPACING[:2].tolist(), SPACING[2]
        file.RescaleSlope, file.RescaleIntercept = 1, -1024
        file.set_pixel_data(pixels, "MONOCHROME2", 16)
        file.SOPInstanceUID = f"{SERIES}.{z + 1}"
        save(file, folder / f"{z}.dcm")


def outline(centre: NDArray, radii: NDArray, z: int) -> Dataset:
    """One slice of a wavy ellipsoid, with a point every two voxels or so."""
    scale = np.sqrt(1 - ((z - centre[2]) / radii[2]) ** 2)
    count = max(8, int(np.pi * scale * radii[:2].mean()))
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    reach = scale * (1 + 0.08 * np.sin(5 * angles + z / 10))
    x, y = centre[:2, None] + radii[:2, None] * reach * [np.cos(angles), np.sin(angles)]
    points = ORIGIN + SPACING * np.c_[x, y, np.full(count, z)]
    return item(
        ContourImageSequence=[item(ReferencedSOPInstanceUID=f"{SERIES}.{z + 1}")],
        ContourGeometricType="CLOSED_PLANAR",
        NumberOfContourPoints=count,
        ContourData=[f"{number:.2f}" for number in points.ravel()],
    )


def write_structures(path: Path) -> None:
    """A body over all slices, and organs of 20 to 120 mm in it."""
    file = item(SOPClassUID=uid.RTStructureSetStorage, SOPInstanceUID="2.25.4", Modality="RTSTRUCT")
    file.SeriesInstanceUID = "2.25.5"
    file.ReferencedFrameOfReferenceSequence = [item(FrameOfReferenceUID=FRAME)]
    file.StructureSetROISequence, file.ROIContourSequence = [], []
    file.RTROIObservationsSequence = []
    random = np.random.default_rng(1)
    centre, radii = np.array([256, 256, 150]), np.array([200, 140, 400])
    for number in range(1, STRUCTURES + 1):
        slices = [z for z in range(SLICES) if abs(z - centre[2]) < radii[2]]
        file.StructureSetROISequence.append(
            item(ROINumber=number, ROIName=f"organ {number}", ReferencedFrameOfReferenceUID=FRAME)
        )
        contours = [outline(centre, radii, z) for z in slices]
        file.ROIContourSequence.append(item(ReferencedROINumber=number, ContourSequence=contours))
        centre = random.uniform((140, 180, 30), (370, 330, 270))
        radii = random.uniform((10, 10, 5), (60, 60, 30))
    save(file, path)


def time_rt_utils(folder: Path) -> tuple[float, float, NDArray]:
    """Seconds to read and to draw, and the labels. Merging its masks is not timed."""
    start = time.perf_counter()
    structures = RTStructBuilder.create_from(str(folder / "ct"), str(folder / "structures.dcm"))
    reading, drawing = time.perf_counter() - start, 0.0
    labels = np.zeros((SIDE, SIDE, SLICES), np.uint8)
    for number, name in enumerate(structures.get_roi_names(), 1):
        start = time.perf_counter()
        mask = structures.get_roi_mask_by_name(name)
        drawing += time.perf_counter() - start
        labels[mask] = number
    return reading, drawing, labels.transpose(1, 0, 2)


def time_ctpipe(program: Path, folder: Path) -> float:
    command = [str(program), "run", "config.yaml", "--force", "--device", "cpu"]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def count_far_from_edges(ours: NDArray, theirs: NDArray) -> int:
    """Voxels that differ though one label fills their 5x5 neighbourhood, in every tenth slice."""
    ours, theirs, size = ours[:, :, ::10], theirs[:, :, ::10], (5, 5, 1)
    is_plain = ndimage.minimum_filter(ours, size) == ndimage.maximum_filter(ours, size)
    return int((is_plain & (ours != theirs)).sum())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=7, help="runs of ctpipe")
    arguments = parser.parse_args()
    folder = arguments.folder
    if not (folder / "config.yaml").exists():
        write_series(folder / "ct")
        write_structures(folder / "structures.dcm")
        (folder / "config.yaml").write_text(CONFIG)

    program = arguments.program.resolve()
    seconds = statistics.median(time_ctpipe(program, folder) for _ in range(arguments.repeats))
    reading, drawing, theirs = time_rt_utils(folder)
    ours = np.asarray(nibabel.load(folder / "out/ct.nii.gz").dataobj)
    wrong = count_far_from_edges(ours, theirs)
    print(f"ctpipe, the whole run    {seconds:6.2f} s")
    print(f"rt-utils, reading        {reading:6.2f} s")
    print(f"rt-utils, drawing        {drawing:6.2f} s ({drawing / seconds:.1f} times as long)")
    print(f"voxels that differ: {(ours != theirs).mean():.2%}, and {wrong} away from an edge")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
