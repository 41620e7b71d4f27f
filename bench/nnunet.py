"""Times ctpipe.nnunet and nnU-Net on one scan, and exits with 1 if their results differ.

The scan gets 24 labels, which are blocks of its body, and goes to 1.5 mm. Each side of each job
runs in a process of its own, and imports are left out. Needs ctpipe[nnunet].
"""

import argparse
import json
import multiprocessing
import os
import pickle
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import blosc2
import numpy as np
import torch
from nnunetv2.experiment_planning.dataset_fingerprint.fingerprint_extractor import (
    DatasetFingerprintExtractor,
)
from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
from nnunetv2.inference import export_prediction
from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

import ctpipe
from ctpipe.nnunet import Preprocessor, logits_to_segmentation
from ctpipe.nnunet._command import main as ctpipe_nnunet

CASES, PATCH = 100, 128
DATASET: dict[str, Any] = {
    "channel_names": {"0": "CT"},
    "labels": {"background": 0} | {f"block {label}": label for label in range(1, 25)},
    "file_ending": ".nii.gz",
}


def plans() -> tuple[Any, Any]:
    configuration: dict[str, Any] = {
        "preprocessor_name": "DefaultPreprocessor",
        "architecture": {},
        "patch_size": [PATCH] * 3,
        "spacing": [1.5] * 3,
        "normalization_schemes": ["CTNormalization"],
        "use_mask_for_norm": [False],
    }
    for subject, order in (("data", 3), ("seg", 1), ("probabilities", 1)):
        keywords = {"is_seg": subject == "seg", "order": order, "force_separate_z": None}
        configuration[f"resampling_fn_{subject}"] = "resample_data_or_seg_to_shape"
        configuration[f"resampling_fn_{subject}_kwargs"] = keywords
    intensities = {"mean": 60.0, "std": 140.0, "percentile_00_5": -960.0, "percentile_99_5": 320.0}
    manager = PlansManager(
        {
            "image_reader_writer": "SimpleITKIO",
            "label_manager": "LabelManager",
            "transpose_forward": [0, 1, 2],
            "transpose_backward": [0, 1, 2],
            "foreground_intensity_properties_per_channel": {"0": intensities},
            "configurations": {"3d": configuration},
        }
    )
    return manager, manager.get_configuration("3d")


def prepare(scan: Path, work: Path) -> None:
    """Writes the labels, and a data set of links to the one case."""
    body = ctpipe.Pipeline(["body_mask"])(scan).mask
    assert body is not None
    z, y, x = np.ogrid[tuple(map(slice, body.shape))]
    nz, ny, nx = body.shape
    blocks = 1 + z * 6 // nz * 4 + y * 2 // ny * 2 + x * 2 // nx
    labels = body.zyx * blocks.astype(np.uint8)
    ctpipe.Volume.from_zyx(labels, body.affine).save(work / "labels.nii.gz")
    (work / "image.nii.gz").symlink_to(scan.resolve())
    raw = work / "raw/Dataset001_Bench"
    for folder, ending, source in (("imagesTr", "_0000", "image"), ("labelsTr", "", "labels")):
        (raw / folder).mkdir(parents=True)
        for case in range(CASES):
            (raw / folder / f"{case}{ending}.nii.gz").symlink_to(work / f"{source}.nii.gz")
    (raw / "dataset.json").write_text(json.dumps(DATASET))


def megabytes(key: str) -> float:
    return 1.024e-3 * int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(call: Callable[[], object], repeats: int) -> dict[str, float]:
    before, times = megabytes("VmRSS"), []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    peak = megabytes("VmHWM") - before
    return {"s": float(np.median(times)), "s, first time": times[0], "MB of memory": peak}


def preprocess(work: Path, side: str) -> dict[str, float]:
    is_ours = side == "ctpipe"
    preprocessor = (Preprocessor if is_ours else DefaultPreprocessor)(verbose=False)
    files = [str(work / "image.nii.gz")], str(work / "labels.nii.gz")
    arguments = str(work / side), *files, *plans(), DATASET
    found = measure(lambda: preprocessor.run_case_save(*arguments), 5 if is_ours else 1)

    paths = [work / f"{side}{ending}" for ending in (".b2nd", "_seg.b2nd", ".pkl")]
    return found | {"MB of files": sum(path.stat().st_size for path in paths) / 1e6}


def time_patches(stems: list[Path]) -> None:
    """Reads as training does. The sides take turns, since their times are close."""
    options = {"mode": "r", "mmap_mode": "r", "dparams": {"nthreads": 1}}
    endings = ".b2nd", "_seg.b2nd"
    cases = [[blosc2.open(f"{stem}{ending}", **options) for ending in endings] for stem in stems]
    corners = np.random.default_rng(0).integers(
        0, np.array(cases[0][0].shape[1:]) - PATCH, (200, 3)
    )
    seconds = np.zeros(len(cases))
    for turn, corner in enumerate(corners.tolist()):
        box = (0, *(slice(at, at + PATCH) for at in corner))
        for side in np.roll(range(len(cases)), turn):
            began = time.perf_counter()
            for array in cases[side]:
                array[box]
            seconds[side] += time.perf_counter() - began
    for stem, total in zip(stems, seconds, strict=True):
        print(f"drawing a patch, {stem.name}: {1000 * total / len(corners):.2f} ms")


def fingerprint(work: Path, side: str) -> dict[str, float]:
    """ctpipe's time is a hundredth of the whole command's. nnU-Net's is that of one case alone."""
    if side == "ctpipe":
        os.environ.update(nnUNet_raw=str(work / "raw"), nnUNet_preprocessed=str(work / "out"))
        flags = ["extract_fingerprint", "-d", "1", "--clean", "--no_pbar"]
        return {"s": measure(lambda: ctpipe_nnunet(flags), 1)["s"] / CASES}
    files = [str(work / "image.nii.gz")], str(work / "labels.nii.gz")
    analyze = DatasetFingerprintExtractor.analyze_case
    return {"s": measure(lambda: analyze(*files, SimpleITKIO, 10**8 // CASES), 3)["s"]}


def export(work: Path, side: str) -> dict[str, float]:
    """The logits are the labels' own, with noise, and with edges that slope over a few voxels."""
    files = [str(work / "image.nii.gz")], str(work / "labels.nii.gz")
    _, seg, properties = Preprocessor(verbose=False).run_case(*files, *plans(), DATASET)
    logits = np.empty((len(DATASET["labels"]), *seg.shape[1:]), np.float16)
    random = np.random.default_rng(0)
    warnings.simplefilter("ignore", ctpipe.ScanWarning)  # a mask does not look like HU
    smooth = ctpipe.Pipeline([{"gaussian": {"sigma": 1.5}}, {"rescale": {"scale": 16}}])
    noise = random.standard_normal(seg.size + len(logits) * 1009, np.float32)
    for label in range(len(logits)):
        own = smooth(ctpipe.Volume.from_zyx(seg[0].clip(0) == label, np.eye(4))).image.zyx
        own += noise[label * 1009 :][: seg.size].reshape(own.shape)
        torch.from_numpy(logits[label]).copy_(torch.from_numpy(own))
    stock = export_prediction.convert_predicted_logits_to_segmentation_with_correct_shape
    convert = logits_to_segmentation if side == "ctpipe" else stock
    arguments = logits, *plans(), plans()[0].get_label_manager(DATASET), properties
    results = []
    found = measure(lambda: results.append(convert(*arguments)), 5 if side == "ctpipe" else 1)
    np.save(work / f"{side}.npy", results[0])
    return {key: found[key] for key in ("s", "s, first time")}


def same_preprocessing(ours: Path, theirs: Path) -> bool:
    images, labels = (
        [blosc2.open(f"{stem}{ending}", mode="r")[...] for stem in (ours, theirs)]
        for ending in (".b2nd", "_seg.b2nd")
    )
    error = np.abs(images[0] - images[1]).max() / np.ptp(images[1])
    differing = np.mean(labels[0] != labels[1])
    mine, stock = (
        pickle.loads(Path(f"{stem}.pkl").read_bytes())["class_locations"] for stem in (ours, theirs)
    )
    same_places = all(np.array_equal(mine[label], stock[label]) for label in stock)
    print(f"image error {error:.2g}, labels differing {differing:.2g}, same places {same_places}")
    return bool(error <= 2e-5 and differing <= 1e-5 and (same_places or differing > 0))


def same_export(ours: Path, theirs: Path) -> bool:
    differing = np.mean(np.load(f"{ours}.npy") != np.load(f"{theirs}.npy"))
    print(f"labels differing {differing:.2g}")
    return bool(differing <= 1e-4)


JOBS = {"preprocess": preprocess, "fingerprint": fingerprint, "export": export}
CHECKS = {"preprocess": same_preprocessing, "export": same_export}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="a CT as .nii.gz")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--alone", action="store_true", help="leave nnU-Net out")
    flags = parser.parse_args()
    agrees = True
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        prepare(flags.scan, work)
        for job in flags.jobs:
            seconds = {}
            for side in ("ctpipe",) if flags.alone else ("ctpipe", "nnU-Net"):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    found = process.submit(JOBS[job], work, side).result()
                print(f"{job}, {side}:", "; ".join(f"{n:.4g} {unit}" for unit, n in found.items()))
                seconds[side] = found["s"]
            if job == "preprocess":
                time_patches([work / side for side in seconds])
            if not flags.alone:
                print(f"{job}: {seconds['nnU-Net'] / seconds['ctpipe']:.1f} times as fast")
                agrees &= job not in CHECKS or CHECKS[job](work / "ctpipe", work / "nnU-Net")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
