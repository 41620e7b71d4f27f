"""Restoring scores, beside PyTorch and nnU-Net's call to scikit-image.

The scores are float16 of 295x334x334, and go back to the given scan. It needs the ctpipe package
and PyTorch, on the CPU also scikit-image, and for --file the ctpipe program and GNU time.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import interpolate

import ctpipe

SHAPE = (295, 334, 334)
STAGE = {"resample": {"size": SHAPE[::-1], "grid": "extent"}}
KINDS = {
    "organs": "an ellipsoid for each class in a background, with some noise",
    "patches": "smooth random fields, whose regions fill the whole volume",
    "noise": "pure noise",
}


def make_scores(kind: str, classes: int, device: str) -> torch.Tensor:
    torch.manual_seed(0)
    scores = torch.empty((classes, *SHAPE), dtype=torch.float16, device=device)
    z, y, x = (torch.linspace(0, 1, n, device=device) for n in SHAPE)
    noise = torch.randn(scores[0].numel() + 1009 * classes, device=device)
    for c, volume in enumerate(scores):
        own_noise = noise[1009 * c :][: volume.numel()].view(SHAPE)
        if kind == "noise":
            volume.copy_(own_noise)
        elif kind == "patches":
            coarse = 5 * torch.randn(1, 1, 10, 11, 11, device=device)
            volume.copy_(interpolate(coarse, SHAPE, mode="trilinear")[0, 0])
        elif c == 0:
            volume.copy_(0.2 * own_noise)
        else:
            centres, radii = 0.2 + 0.6 * torch.rand(3), 0.05 + 0.15 * torch.rand(3)
            dz, dy, dx = (((t - centres[i]) / radii[i]) ** 2 for i, t in enumerate((z, y, x)))
            distance = (dz[:, None, None] + dy[:, None] + dx).sqrt_().clamp_(max=1.5)
            volume.copy_(distance.mul_(-20).add_(20).add_(own_noise, alpha=0.2))
    return scores


def with_pytorch(scores: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    """A running argmax, which holds one resampled class at a time."""
    best = torch.full(shape, -torch.inf, device=scores.device)
    labels = torch.zeros(shape, dtype=torch.uint8, device=scores.device)
    for c, volume in enumerate(scores):
        resampled = interpolate(volume[None, None].float(), shape, mode="trilinear")[0, 0]
        labels.masked_fill_(resampled > best, c)
        torch.maximum(best, resampled, out=best)
    return labels


def seconds(work: Callable[[], object], repeats: int, device: str) -> float:
    times = []
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    for _ in range(repeats):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def host_bytes(name: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0])


def peak_bytes(work: Callable[[], object], device: str) -> int:
    """How far the memory in use rises. It must be the first such call, as buffers are kept."""
    if device == "cpu":
        Path("/proc/self/clear_refs").write_text("5")
        before = host_bytes("VmRSS")
        work()
        return host_bytes("VmHWM") - before
    torch.cuda.synchronize()
    free = [torch.cuda.mem_get_info()[0]]
    thread = threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        free.append(torch.cuda.mem_get_info()[0])
    return free[0] - min(*free, torch.cuda.mem_get_info()[0])


def show(what: str, taken: float, ours: float) -> None:
    print(f"  {what}: {1000 * taken:.2f} ms, {taken / ours:.2f} times ctpipe's", flush=True)


def compare(case: ctpipe.Case, scores: torch.Tensor, with_scikit_image: bool) -> None:
    device = scores.device.type
    ours = seconds(lambda: case.restore(scores), 9 if device == "cuda" else 3, device)
    labels = torch.from_dlpack(case.restore(scores))
    shape = tuple(labels.shape)
    print(f"  ctpipe: {1000 * ours:.2f} ms", flush=True)
    theirs: list[torch.Tensor] = []
    repeats = 3 if device == "cuda" else 1
    taken = seconds(lambda: theirs.append(with_pytorch(scores, shape)), repeats, device)
    show("PyTorch with a running argmax", taken, ours)
    print(f"  unequal labels: {int((labels != theirs[0]).sum())} of {labels.numel()}")
    if device == "cuda":
        taken = seconds(
            lambda: interpolate(scores[None], shape, mode="trilinear")[0].argmax(0), 3, device
        )
        show("PyTorch with all classes at once", taken, ours)
        copy = torch.empty_like(scores)
        # A copy moves each byte twice.
        show("reading the scores once", seconds(lambda: copy.copy_(scores), 9, device) / 2, ours)
    elif with_scikit_image:
        from skimage.transform import resize

        def export() -> None:
            for volume in scores[:2].numpy():
                resize(volume.astype(float), shape, 1, mode="edge", anti_aliasing=False)

        show("scikit-image, from two classes", seconds(export, 1, device) * len(scores) / 2, ours)


def from_file(program: str, scan: Path, scores: torch.Tensor) -> None:
    with tempfile.TemporaryDirectory() as folder:
        config = json.dumps({"output": "out", "stages": [STAGE, "write_npy"]})
        Path(folder, "config.yaml").write_text(config)
        np.save(Path(folder, "scores.npy"), scores.cpu().numpy())
        run = [program, "run", "config.yaml", str(scan.resolve()), "--device", "cpu"]
        subprocess.run(run, cwd=folder, check=True, capture_output=True)
        record = str(next(Path(folder).glob("out/records/*.json")))
        restore = [program, "restore", record, "scores.npy"]
        timed = ["time", "-f", "  from a file: %e s, and %M kB in all", *restore]
        subprocess.run([*timed, "-o", "labels.nii.gz"], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--classes", type=int, default=25, help="at most 256")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--file", metavar="CTPIPE", help="also run this program on a .npy file")
    arguments = parser.parse_args()
    device = arguments.device
    warnings.simplefilter("ignore", ctpipe.ScanWarning)
    case = ctpipe.Pipeline([STAGE], device="cpu")(arguments.scan)
    # This starts the threads or the device, and loads the kernels.
    tiny = ctpipe.Pipeline(["reorient"])(ctpipe.Volume.from_zyx(np.ones((2, 2, 2)), np.eye(4)))
    tiny.restore(torch.zeros((2, 2, 2, 2), dtype=torch.float16, device=device))

    for kind in arguments.kinds:
        scores = make_scores(kind, arguments.classes, device)
        print(f"{arguments.classes} classes on {device}: {KINDS[kind]}", flush=True)
        if kind == arguments.kinds[0]:
            peak = peak_bytes(partial(case.restore, scores), device)
            result = np.prod(case.restore(scores).shape)
            print(f"  memory beyond the scores and the result: {(peak - result) / 1e6:.0f} MB")
            if arguments.file:
                from_file(str(Path(arguments.file).resolve()), arguments.scan, scores)
        compare(case, scores, kind != "noise")
        del scores


if __name__ == "__main__":
    main()
