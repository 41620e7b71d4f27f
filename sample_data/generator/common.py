"""The sample volumes, and the writing of reference cases.

Arrays are indexed (x, y, z), as nibabel has them. Nothing here runs ctpipe.
"""

import gzip
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np

FOLDER = Path(__file__).resolve().parent.parent

Results = dict[tuple[int, str], float]


@dataclass(frozen=True)
class Scan:
    path: str  # relative to sample_data/
    data: np.ndarray
    affine: np.ndarray

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)


def save(path: str, data: np.ndarray, affine: np.ndarray) -> Scan:
    """Writes the same bytes every time, and returns the affine as the file holds it."""
    image = nib.Nifti1Image(data, affine, dtype=data.dtype)
    image.set_sform(affine, code=1)
    image.set_qform(affine, code=1)
    image.header.set_xyzt_units("mm")
    target = FOLDER / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(gzip.compress(image.to_bytes(), mtime=0))
    return Scan(path, data, nib.load(target).affine)


def load(name: str) -> Scan:
    """One of the volumes that make_samples writes."""
    image = nib.load(FOLDER / f"{name}.nii.gz")
    return Scan(f"{name}.nii.gz", np.asarray(image.dataobj), image.affine)


def make_samples() -> None:
    """ct (int16 HU), ct_labels (uint8) and smooth (float32), all on one LAS grid."""
    random = np.random.default_rng(1)
    shape = (23, 19, 11)
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")

    def blob(centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
        terms = zip((x, y, z), centre, radii, strict=True)
        return np.sum([((axis - c) / r) ** 2 for axis, c, r in terms], axis=0) <= 1

    ct = np.full(shape, -1000.0)
    labels = np.zeros(shape, np.uint8)
    for region, value, label in [
        (blob((0, 0.1, 0), (0.85, 0.7, 3)), 40, 0),
        (blob((-0.4, 0.15, 0.2), (0.25, 0.4, 0.7)), -820, 1),
        (blob((0.38, 0.15, 0.3), (0.22, 0.35, 0.6)), -800, 2),
        (blob((0, -0.3, 0), (0.14, 0.18, 2)), 900, 5),
        ((abs(y + 0.89) < 0.06) & (abs(x) < 0.8), 200, 0),
    ]:
        ct[region] = value
        labels[region] = label
    ct += random.normal(0, 12, shape)
    affine = np.array([[-0.875, 0, 0, 10], [0, 1.125, 0, -20.5], [0, 0, 2.5, 31], [0, 0, 0, 1]])
    smooth = 300 * np.sin(3 * x + y) * np.cos(2 * z) + random.normal(0, 20, shape)
    save("ct.nii.gz", np.rint(ct).astype(np.int16), affine)
    save("ct_labels.nii.gz", labels, affine)
    save("smooth.nii.gz", smooth.astype(np.float32), affine)


class Group:
    """The cases of one generator module, in references/<name>.json and references/<name>/."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cases: list[dict[str, object]] = []
        shutil.rmtree(FOLDER / "references" / name, ignore_errors=True)

    def input(self, name: str, data: np.ndarray, affine: np.ndarray) -> Scan:
        """An input that only this group needs. A stage may name its `path` too."""
        return save(f"references/{self.name}/input.{name}.nii.gz", data, affine)

    def add(
        self,
        name: str,
        stages: str,
        source: Scan,
        source_labels: Scan | None = None,
        *,
        image: np.ndarray | None = None,
        labels: np.ndarray | None = None,
        mask: np.ndarray | None = None,
        affine: np.ndarray | None = None,
        results: Results | None = None,
        exact: bool = False,
    ) -> None:
        """Adds what `stages` must make of `source`.

        `stages` is a YAML list, or a shipped config's file name ("isotropic.yaml"), whose writers
        are passed over. Each array has the type that the result must have. Integers must be
        equal, and floats within 2e-5 of their range unless `exact`. `results` is keyed like
        (0, "percentiles.50"), and `affine` defaults to the source's.
        """
        grid = source.affine if affine is None else affine
        expected = {
            role: save(f"references/{self.name}/{name}.{role}.nii.gz", data, grid).path
            for role, data in (("image", image), ("labels", labels), ("mask", mask))
            if data is not None
        }
        case: dict[str, object] = {"name": name, "image": source.path}
        case["config" if stages.endswith(".yaml") else "stages"] = stages
        if source_labels:
            case["labels"] = source_labels.path
        if expected:
            case["expected"] = expected
        if results:
            case["results"] = {f"{i} {key}": float(v) for (i, key), v in results.items()}
        if exact:
            case["exact"] = True
        self.cases.append(case)

    def write(self) -> None:
        lines = ",\n".join(json.dumps(case) for case in self.cases)
        (FOLDER / "references" / f"{self.name}.json").write_text(f"[\n{lines}\n]\n")
