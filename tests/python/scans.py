"""Small scans for the tests, written by nibabel and pydicom."""

from pathlib import Path

import nibabel
import numpy as np
import pydicom
from numpy.typing import NDArray

# LAS, with three different spacings and sizes, so that no mix-up of axes goes unseen.
AFFINE = np.array([[-0.75, 0, 0, 20], [0, 1.25, 0, -30], [0, 0, 2.5, 7], [0, 0, 0, 1]])
SIZE = (40, 33, 18)


def ct_xyz(size: tuple[int, ...] = SIZE, seed: int = 0) -> NDArray:
    """Noisy soft tissue in a box of air."""
    voxels = np.full(size, -1000, np.int16)
    inner = tuple(slice(n // 8, n - n // 6) for n in size)
    voxels[inner] = np.random.default_rng(seed).integers(-200, 300, voxels[inner].shape)
    return voxels


def labels_xyz(size: tuple[int, ...] = SIZE) -> NDArray:
    x, y, z = np.indices(size) / np.reshape(size, (3, 1, 1, 1)) - 0.5
    return ((x**2 + y**2 + z**2 < 0.08) * np.where(x > 0, 2, 1)).astype(np.uint8)


def write(path: Path, xyz: NDArray, affine: NDArray = AFFINE) -> Path:
    nibabel.save(nibabel.Nifti1Image(xyz, affine, dtype=xyz.dtype), path)
    return path


def read(path: Path) -> tuple[NDArray, NDArray]:
    image = nibabel.load(path)
    return np.asarray(image.dataobj), image.affine


def write_series(folder: Path, xyz: NDArray, number: int = 1, modality: str = "CT") -> NDArray:
    """Axial slices, and their affine."""
    folder.mkdir(parents=True, exist_ok=True)
    for z in range(xyz.shape[2]):
        file = pydicom.Dataset()
        file.SOPClassUID = pydicom.uid.CTImageStorage
        file.SOPInstanceUID = f"1.2.3.{number}.{z + 1}"
        file.StudyInstanceUID, file.SeriesInstanceUID = "1.2.3", f"1.2.3.{number}"
        file.SeriesNumber, file.Modality = number, modality
        file.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        file.ImagePositionPatient = [-20, 30, 7 + 2.5 * z]
        file.PixelSpacing = [1.25, 0.75]
        file.RescaleSlope, file.RescaleIntercept = 1, -1024
        file.set_pixel_data((xyz[:, :, z].T + 1024).astype(np.uint16), "MONOCHROME2", 16)
        file.save_as(folder / f"{number}_{z}.dcm", enforce_file_format=True)
    return np.array([[-0.75, 0, 0, 20], [0, -1.25, 0, -30], [0, 0, 2.5, 7], [0, 0, 0, 1]])
