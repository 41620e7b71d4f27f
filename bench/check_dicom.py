"""Checks ctpipe's reading of one DICOM series against pydicom, nibabel and SimpleITK.

    python bench/check_dicom.py build/ctpipe FOLDER

FOLDER holds the series' single-frame files and nothing else. Exits with 1 if a check fails.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import SimpleITK

TOLERANCE_MM = 0.01
LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
CONFIG = """
output: out
stages:
  - write_nifti: {path: as_read.nii}
  - untilt
  - write_nifti: {path: untilted.nii}
"""


def read_slices(folder: Path) -> list[pydicom.Dataset]:
    slices = [pydicom.dcmread(path) for path in folder.iterdir()]
    orientation = np.array(slices[0].ImageOrientationPatient, float)
    normal = np.cross(orientation[:3], orientation[3:])
    return sorted(slices, key=lambda tags: normal @ np.array(tags.ImagePositionPatient, float))


def slice_indices(columns: int, rows: int, z: int) -> np.ndarray:
    return np.stack(np.meshgrid(range(columns), range(rows), [z], indexing="ij"), -1).reshape(-1, 3)


def tag_positions(tags: pydicom.Dataset, indices: np.ndarray) -> np.ndarray:
    directions = np.array(tags.ImageOrientationPatient, float).reshape(2, 3)
    offsets = indices[:, :2] * np.array(tags.PixelSpacing, float)[::-1]
    return (np.array(tags.ImagePositionPatient, float) + offsets @ directions) * LPS_TO_RAS


def largest_distance(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.linalg.norm(a - b, axis=1).max())


def check_against_tags(path: Path, slices: list[pydicom.Dataset]) -> bool:
    image = nibabel.load(path)
    voxels = np.asarray(image.dataobj)
    if voxels.shape != (slices[0].Columns, slices[0].Rows, len(slices)):
        print(f"as read: the size {voxels.shape} is not the series'")
        return False
    distance, different = 0.0, 0
    for z, tags in enumerate(slices):
        indices = slice_indices(tags.Columns, tags.Rows, z)
        placed = nibabel.affines.apply_affine(image.affine, indices)
        distance = max(distance, largest_distance(placed, tag_positions(tags, indices)))
        values = pydicom.pixels.apply_modality_lut(tags.pixel_array, tags).astype(np.float32)
        different += int(np.count_nonzero(values != voxels[:, :, z].T))
    print(f"as read: voxels lie at most {distance:.2g} mm from where pydicom's tags put them")
    print(f"as read: {different} of {voxels.size} values differ from pydicom's")
    return distance <= TOLERANCE_MM and different == 0


def check_readers_agree(path: Path) -> bool:
    image, itk = nibabel.load(path), SimpleITK.ReadImage(path)
    corners = np.array(list(np.ndindex(2, 2, 2))) * (np.array(image.shape) - 1)
    by_itk = np.array([itk.TransformIndexToPhysicalPoint(index) for index in corners.tolist()])
    by_nibabel = nibabel.affines.apply_affine(image.affine, corners)
    distance = largest_distance(by_itk * LPS_TO_RAS, by_nibabel)
    print(f"after untilt: SimpleITK and nibabel place its corners at most {distance:.2g} mm apart")
    return distance <= TOLERANCE_MM


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ctpipe", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="one DICOM series")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        config, out = Path(scratch, "config.yaml"), Path(scratch, "out")
        config.write_text(CONFIG)
        subprocess.run([arguments.ctpipe, "run", config, arguments.folder, "--quiet"], check=True)
        is_read_right = check_against_tags(out / "as_read.nii", read_slices(arguments.folder))
        readers_agree = check_readers_agree(out / "untilted.nii")
    return 0 if is_read_right and readers_agree else 1


if __name__ == "__main__":
    sys.exit(main())
