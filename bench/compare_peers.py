"""Compares ctpipe's voxels with those of nnU-Net and MONAI, and exits with 1 if any miss.

DATA holds pairs/images/*.nii.gz, their labels under the same names in pairs/labels/, and
ct/chest.nii.gz, which is given labels by thresholds. Needs nnunetv2 and monai.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import nibabel as nib
import numpy as np
from batchgenerators.augmentations import utils as batchgenerators_utils
from monai.transforms import LoadImage, Orientation, Spacing
from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
from nnunetv2.preprocessing.cropping.cropping import crop_to_nonzero
from nnunetv2.preprocessing.normalization.default_normalization_schemes import CTNormalization
from nnunetv2.preprocessing.resampling.default_resampling import (
    compute_new_shape,
    resample_data_or_seg_to_shape,
)

IMAGE_TOLERANCE = 2e-5  # of the value range
LABEL_AGREEMENT = 0.9999
AFFINE_TOLERANCE = 1e-3  # mm
TIE_WIDTH = 1e-4  # voxels

FINGERPRINT = {"percentile_00_5": -958.5, "percentile_99_5": 327.0, "mean": 61.3, "std": 142.7}
NNUNET_SPACINGS = [(1.5, 1.5, 1.5), (2.0, 2.0, 2.0), (0.8, 0.8, 2.5)]
MONAI_SPACINGS = [(1.5, 1.5, 1.5), (0.7, 0.7, 1.9)]

Triple = tuple[float, float, float]


@dataclass
class Case:
    image: Path
    labels: Path
    is_large: bool = False  # the peers need gigabytes for it, so it takes only the first spacing


@dataclass
class Result:
    """Arrays are indexed (x, y, z)."""

    image: np.ndarray
    labels: np.ndarray
    affine: np.ndarray | None = None
    comparable: np.ndarray | None = None  # the voxels whose labels count; None for all


def run_ctpipe(program: str, case: Case, stages: list[object], folder: Path) -> Result:
    writers = [{"write_nifti": {"path": f"{v}.nii", "volume": v}} for v in ("image", "labels")]
    config = folder / "config.yaml"
    config.write_text(json.dumps({"stages": stages + writers}))
    with tempfile.TemporaryDirectory(dir=folder) as out:
        command = [program, "run", str(config), str(case.image), "--labels", str(case.labels)]
        done = subprocess.run([*command, "-o", out], capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)
        image, labels = (nib.load(f"{out}/{v}.nii", mmap=False) for v in ("image", "labels"))
        return Result(np.asarray(image.dataobj), np.asarray(labels.dataobj), image.affine)


def nnunet_label_rule() -> str:
    """nnU-Net leaves labels to batchgenerators, which changed its rule in 0.25.4."""
    return "argmax" if hasattr(batchgenerators_utils, "SEG_TIEBREAKS") else "indicator"


def nnunet_stages(spacing: Triple) -> list[object]:
    options = {"grid": "extent", "interpolation": "cubic", "clamp": True, "separate_z": "auto"}
    return [
        {"crop": {"to": "nonzero"}},
        {"clip": {"min": FINGERPRINT["percentile_00_5"], "max": FINGERPRINT["percentile_99_5"]}},
        {"normalize": {"method": "zscore", "mean": FINGERPRINT["mean"], "std": FINGERPRINT["std"]}},
        {"resample": {"spacing": spacing, "label_interpolation": nnunet_label_rule(), **options}},
    ]


def run_nnunet(case: Case, spacing: Triple) -> Result:
    """The calls of DefaultPreprocessor.run_case_npy, with the default planner's settings."""
    image, properties = SimpleITKIO().read_images([str(case.image)])
    labels, _ = SimpleITKIO().read_seg(str(case.labels))
    image, labels, _ = crop_to_nonzero(image, labels)
    image[0] = CTNormalization(False, FINGERPRINT).run(image[0])
    spacings = properties["spacing"], spacing[::-1]
    shape = compute_new_shape(image.shape[1:], *spacings)
    options = {"order_z": 0, "force_separate_z": None}
    image = resample_data_or_seg_to_shape(image, shape, *spacings, False, 3, **options)
    labels = resample_data_or_seg_to_shape(labels, shape, *spacings, True, 1, **options)
    return Result(image[0].T, np.maximum(labels[0].T, 0))


def monai_stages(spacing: Triple) -> list[object]:
    return [{"reorient": {"to": "RAS"}}, {"resample": {"spacing": spacing, "grid": "origin"}}]


def run_monai(case: Case, spacing: Triple) -> Result:
    load, orient = LoadImage(ensure_channel_first=True), Orientation(axcodes="RAS", labels=None)
    source = orient(load(case.image))
    image = Spacing(spacing, mode="bilinear")(source)
    labels = Spacing(spacing, mode="nearest")(orient(load(case.labels)))
    # Halfway between two voxels, MONAI's nearest falls to either side with its rounding errors.
    steps = np.array(spacing) / source.pixdim.numpy()
    x, y, z = (
        abs(np.arange(size) * step % 1 - 0.5) > TIE_WIDTH
        for size, step in zip(image.shape[1:], steps, strict=True)
    )
    untied = x[:, None, None] & y[:, None] & z
    return Result(image[0].numpy(), labels[0].numpy(), image.affine.numpy(), untied)


def judge(ours: Result, theirs: Result) -> tuple[list[str], bool]:
    if ours.image.shape != theirs.image.shape:
        return [f"shape {ours.image.shape}, not {theirs.image.shape}", "", "", ""], False
    error = abs(ours.image - theirs.image).max() / np.ptp(theirs.image)
    equal = ours.labels == theirs.labels
    if theirs.comparable is not None:
        equal = equal[theirs.comparable]
    is_placed = theirs.affine is None or abs(ours.affine - theirs.affine).max() <= AFFINE_TOLERANCE
    cells = [
        "×".join(map(str, ours.image.shape)) + ("" if is_placed else ", another affine"),
        f"{error:.1e}",
        f"{equal.size - np.count_nonzero(equal):,}",
        f"{equal.size:,}",
    ]
    return cells, bool(is_placed and error <= IMAGE_TOLERANCE and equal.mean() >= LABEL_AGREEMENT)


def find_cases(data: Path, folder: Path) -> Iterator[Case]:
    images = sorted(data.glob("pairs/images/*.nii.gz"))
    if not images:
        sys.exit(f"{data}: no pairs/images/*.nii.gz")
    for image in images:
        yield Case(image, data / "pairs/labels" / image.name)
    chest = nib.load(data / "ct/chest.nii.gz")
    tissues = np.digitize(np.asarray(chest.dataobj), [-900, -200, 0, 200]).astype(np.uint8)
    nib.save(nib.Nifti1Image(tissues, None, chest.header, dtype=np.uint8), folder / "tissues.nii")
    yield Case(data / "ct/chest.nii.gz", folder / "tissues.nii", is_large=True)


def main() -> int:
    peers = {
        "nnU-Net": (NNUNET_SPACINGS, nnunet_stages, run_nnunet),
        "MONAI": (MONAI_SPACINGS, monai_stages, run_monai),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--ctpipe", default="build/ctpipe", help="default: %(default)s")
    parser.add_argument("--peer", choices=list(peers), help="default: both")
    arguments = parser.parse_args()

    packages = ("nnunetv2", "batchgenerators", "scikit-image", "scipy", "monai")
    print(", ".join(f"{name} {version(name)}" for name in packages))
    print(f"nnU-Net's labels are compared with label_interpolation: {nnunet_label_rule()}\n")
    print("| peer | scan | spacing | result | image error | labels unequal | of | verdict |")
    print("| --- " * 8 + "|")
    misses = 0
    with tempfile.TemporaryDirectory() as name:
        for case in find_cases(arguments.data, Path(name)):
            for peer in [arguments.peer] if arguments.peer else peers:
                spacings, stages, run_peer = peers[peer]
                for spacing in spacings[:1] if case.is_large else spacings:
                    ours = run_ctpipe(arguments.ctpipe, case, stages(spacing), Path(name))
                    cells, agrees = judge(ours, run_peer(case, spacing))
                    misses += not agrees
                    row = [peer, case.image.name, "×".join(f"{mm:g}" for mm in spacing), *cells]
                    print(f"| {' | '.join(row)} | {'ok' if agrees else 'MISS'} |", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
