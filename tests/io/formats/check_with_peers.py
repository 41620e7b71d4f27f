"""Checks ctpipe's readers and its NIfTI output against nibabel, SimpleITK and NumPy.

Usage: check_with_peers.py CTPIPE [SCAN...]

Each SCAN, and a set of files that the peers write, goes through `ctpipe run` unchanged, and the
result must have the peer's values and position. CTest does not run this.
"""

import itertools
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
SHAPE = (40, 30, 20)
RANDOM = np.random.default_rng(1)
REPLACEMENT = -7


def itk_affine(path: Path) -> np.ndarray:
    image = sitk.ReadImage(path)
    rank = image.GetDimension()
    affine = np.eye(4)
    affine[:rank, :rank] = np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing()
    affine[:rank, 3] = image.GetOrigin()
    return LPS_TO_RAS @ affine


def distance(a: np.ndarray, b: np.ndarray, shape: tuple[int, ...]) -> float:
    """The furthest apart, in mm, that two affines put a corner."""
    corners = np.array([[*c, 1] for c in itertools.product(*[(0, n - 1) for n in shape])])
    return float(np.linalg.norm(corners @ (a - b).T, axis=1).max())


def peer_reading(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The voxels as (x, y, z, frame), and the affine."""
    if path.suffix in (".mha", ".mhd"):
        voxels, affine = sitk.GetArrayFromImage(sitk.ReadImage(path)).T, itk_affine(path)
    else:
        image: Any = nib.load(path)
        voxels, affine = image.get_fdata(), image.affine
    return voxels.reshape(voxels.shape + (1,) * (4 - voxels.ndim)), affine


def check_scan(program: str, path: Path, folder: Path) -> str:
    voxels, affine = peer_reading(path)
    frame = voxels.shape[3] - 1
    config = folder / "copy.yaml"
    config.write_text(
        f"input: {{image: unused, frame: {frame}, non_finite: {REPLACEMENT}}}\n"
        "output: out\nstages: [{write_nifti: {path: copy.nii}}]\n"
    )
    command = [program, "run", str(config), str(path), "--force", "--device", "cpu"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    output = folder / "out/copy.nii"
    copy, copy_affine = peer_reading(output)
    expected = np.where(np.isfinite(voxels), voxels, REPLACEMENT)[..., frame]
    assert np.array_equal(copy[..., 0], expected.astype(np.float32)), f"{path}: values differ"
    assert distance(copy_affine, affine, expected.shape) < 1e-3, f"{path}: the position differs"

    itk_off = distance(itk_affine(output), affine, expected.shape)
    warned = re.search(r"up to (\S+) mm off", run.stderr)
    promised = float(warned[1]) if warned else 0
    assert abs(itk_off - promised) < 0.01 * max(promised, 1), f"{path}: ITK is {itk_off} mm off"
    return f"ITK reads the output {itk_off:.4f} mm off" + (f", warned {promised}" if warned else "")


def random_affine() -> np.ndarray:
    affine = np.eye(4)
    spacing = RANDOM.uniform(0.5, 3, 3) * RANDOM.choice([-1, 1], 3)
    affine[:3, :3] = Rotation.random(random_state=RANDOM).as_matrix() * spacing
    affine[:3, 3] = RANDOM.uniform(-200, 200, 3)
    return affine


def random_voxels(dtype: str) -> np.ndarray:
    return RANDOM.uniform(0 if dtype[0] == "u" else -100, 100, SHAPE).astype(dtype)


def nibabel_files(folder: Path) -> Iterator[Path]:
    kinds = [(nib.Nifti1Image, ".nii.gz"), (nib.Nifti2Image, ".nii"), (nib.Nifti1Pair, ".img")]
    for i, dtype in enumerate(DTYPES + ["scaled"] * 2):
        kind, extension = kinds[i % 3]
        header = kind.header_class(endianness="<>"[i % 2])
        header.set_data_dtype("i2" if dtype == "scaled" else dtype)
        image = kind(random_voxels("f8" if dtype == "scaled" else dtype), None, header)
        affine = random_affine()
        image.set_qform(affine, i % 6 if i % 4 != 1 else 0)
        image.set_sform(affine, i % 6 if i % 4 != 3 else 0)
        yield save(image, folder / f"{i}_{dtype}{extension}")
    for code, tilt in itertools.product((1, 2), (0.002, 0.3)):
        shear = np.eye(4)
        shear[1, 2] = tilt
        image = nib.Nifti1Image(random_voxels("i2"), None)
        image.set_sform(random_affine() @ shear, code)
        yield save(image, folder / f"sheared_{code}_{tilt}.nii")


def save(image: Any, path: Path) -> Path:
    nib.save(image, path)
    return path


def itk_files(folder: Path) -> Iterator[Path]:
    for i, dtype in enumerate(DTYPES):
        image = sitk.GetImageFromArray(random_voxels(dtype))
        affine = random_affine()
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        image.SetSpacing(spacing.tolist())
        image.SetDirection((affine[:3, :3] / spacing).ravel().tolist())
        image.SetOrigin(affine[:3, 3].tolist())
        path = folder / f"itk_{dtype}{'.mha' if i % 2 else '.mhd'}"
        sitk.WriteImage(image, path, useCompression=i % 4 < 2)
        yield path
    for extension in (".mha", ".nii"):
        flat = sitk.GetImageFromArray(random_voxels("i2")[0])
        flat.SetDirection((0.6, -0.8, 0.8, 0.6))
        sitk.WriteImage(flat, folder / f"itk_2d{extension}")
        yield folder / f"itk_2d{extension}"


def check_arrays(program: str, folder: Path) -> None:
    for dtype, byte_order, order in itertools.product([*DTYPES, "f2", "?"], "<>", "CF"):
        voxels = random_voxels("f4" if dtype == "f8" else dtype)
        scan = save(nib.Nifti1Image(voxels.T.astype("f4"), np.eye(4)), folder / "array.nii")
        stored = voxels.astype(byte_order + dtype)
        np.save(folder / "array.npy", np.asfortranarray(stored) if order == "F" else stored)
        command = [program, "compare", str(folder / "array.npy"), str(scan)]
        subprocess.run(command, capture_output=True, check=True)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    program, scans = sys.argv[1], [Path(name) for name in sys.argv[2:]]
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in itertools.chain(scans, nibabel_files(folder), itk_files(folder)):
            with tempfile.TemporaryDirectory() as work:
                print(f"{path.name}: agrees; {check_scan(program, path, Path(work))}")
        check_arrays(program, folder)
        print("NumPy's arrays agree")


if __name__ == "__main__":
    main()
