"""What each job must give, from NumPy and SciPy, on whatever grid a tool chose for it."""

from functools import cached_property
from pathlib import Path

import nibabel as nib
import numpy as np
from peers import SIGMA, SPACING
from scipy import ndimage


class Expected:
    def __init__(self, scan: Path) -> None:
        image = nib.load(scan)
        self.voxels, self.affine = image.get_fdata(dtype=np.float32), image.affine
        self.spacing = np.array(image.header.get_zooms()[:3], float)
        self.denoised: dict[int, np.ndarray] = {}

    @cached_property
    def spline(self) -> np.ndarray:
        """Padded by 12 voxels, as SciPy itself does for mode="nearest"."""
        scaled = (np.clip(self.voxels, -1000, 1000) - 100) / 300
        return ndimage.spline_filter(np.pad(scaled, 12, "edge"), 3, np.float32, "nearest")

    def denoised_slice(self, z: int) -> np.ndarray:
        if z not in self.denoised:
            reach = int(4 * SIGMA / self.spacing[2] + 0.5) + 1
            first = max(z - reach, 0)
            slab = ndimage.median_filter(self.voxels[..., first : z + reach + 1], 3, mode="nearest")
            smooth = ndimage.gaussian_filter(slab, SIGMA / self.spacing, mode="nearest")
            self.denoised[z] = smooth[..., z - first]
        return self.denoised[z]

    def to_source(self, output: nib.Nifti1Image) -> np.ndarray:
        """From the output's indices to the scan's. A header rounds its affine to float32, so the
        grid with the scan's own extent is worked out again exactly."""
        stated = np.linalg.inv(self.affine) @ output.affine
        step = np.divide(self.voxels.shape, output.shape)
        extent = nib.affines.from_matvec(np.diag(step), (step - 1) / 2)
        return extent if np.allclose(stated, extent, rtol=0, atol=1e-4) else stated

    def slice(self, job: str, output: nib.Nifti1Image, z: int) -> np.ndarray:
        if job == "normalize":
            return self.voxels[..., z] / self.voxels.max()
        if job == "denoise":
            return self.denoised_slice(z)
        index = np.stack(np.meshgrid(*map(np.arange, output.shape[:2]), [z], indexing="ij"), -1)
        where = np.moveaxis(nib.affines.apply_affine(self.to_source(output), index[:, :, 0]), -1, 0)
        if job == "cubic":
            return ndimage.map_coordinates(self.spline, where + 12, prefilter=False, mode="nearest")
        linear = ndimage.map_coordinates(self.voxels, where, order=1, mode="nearest")
        return np.clip((linear + 1000) / 1400, 0, 1)

    def errors(self, job: str, path: Path) -> tuple[float, float]:
        """As shares of the range: the largest error in the first, middle and last slices, and the
        root mean square in the middle one, where tools that treat edges differently still agree."""
        output = nib.load(path)
        voxels = np.asarray(output.dataobj)
        resamples = job in ("isotropic", "cubic")
        count = self.voxels.size * (np.prod(self.spacing / SPACING) if resamples else 1)
        if voxels.dtype != np.float32 or abs(voxels.size / count - 1) > 0.05:
            return np.inf, np.inf
        depth, span = voxels.shape[2], np.ptp(voxels)
        first, middle, last = (
            (voxels[..., z] - self.slice(job, output, z)) / span for z in (0, depth // 2, depth - 1)
        )
        return float(np.abs([first, middle, last]).max()), float(np.sqrt(np.mean(middle**2)))
