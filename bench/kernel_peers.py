"""The kernel benchmark beside CuPy and PyTorch: kernel_peers.py [BUILD_FOLDER]

Each peer gets the same 512^3 phantom on the GPU, and is timed as bench_kernels times ctpipe: with
events, after a fill that empties the cache, as the median of nine runs.
"""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cupy as cp
import numpy as np
import torch
from cupyx.scipy import ndimage

SIDE, ZOOMED, REPEATS = 512, 358, 9
Work = Callable[[], object]


def load_phantom(build: Path) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "phantom.nii"
        size = ",".join([str(SIDE)] * 3)
        subprocess.run([build / "ctpipe", "phantom", path, "--size", size], check=True)
        return np.fromfile(path, np.int16, offset=352).reshape((SIDE,) * 3)


def milliseconds(work: Work, flush: cp.ndarray) -> float:
    times = []
    start, stop = cp.cuda.Event(), cp.cuda.Event()
    work()
    for _ in range(REPEATS):
        flush.fill(1)
        start.record()
        work()
        stop.record()
        stop.synchronize()
        times.append(cp.cuda.get_elapsed_time(start, stop))
    return statistics.median(times)


def cupy_work(voxels: cp.ndarray) -> dict[str, Work]:
    top, mask, single = np.float32(voxels.max().get()), voxels >= -400, np.float32
    fuse = cp.fuse(kernel_name="fused")
    window = fuse(lambda v: cp.clip((v + single(600)) / single(1500) + single(0.5), 0, 1))
    rescale = fuse(lambda v: v * single(2) + single(1))
    cast = fuse(lambda v: cp.clip(cp.rint(v), -32768, 32767).astype(cp.int16))

    def zoom(order: int) -> Work:
        return lambda: ndimage.zoom(
            voxels, ZOOMED / SIDE, cp.float32, order, mode="nearest", grid_mode=True
        )

    return {
        "max": voxels.max,
        "normalize": lambda: cp.divide(voxels, top, dtype=cp.float32),
        "window": lambda: window(voxels),
        "rescale": lambda: rescale(voxels),
        "clip": lambda: cp.clip(voxels, -1000, 400),
        "cast": lambda: cast(voxels),
        "threshold": lambda: voxels >= -400,
        "apply_mask": lambda: cp.where(mask, voxels, voxels.dtype.type(-1000)),
        "flip": lambda: cp.ascontiguousarray(voxels[:, :, ::-1]),
        "transpose": lambda: cp.ascontiguousarray(voxels.T),
        "linear": zoom(1),
        "cubic": zoom(3),
        "gaussian": lambda: ndimage.gaussian_filter(voxels, 1.5, mode="nearest"),
        "median": lambda: ndimage.median_filter(voxels, 3, mode="nearest"),
        "components": lambda: ndimage.label(mask),
    }


def torch_work(voxels: torch.Tensor) -> dict[str, Work]:
    top, mask = float(voxels.max()), voxels >= -400
    return {
        "max": voxels.max,
        "normalize": lambda: voxels / top,
        "window": lambda: ((voxels + 600.0) / 1500 + 0.5).clamp_(0, 1),
        "rescale": lambda: (voxels * 2.0).add_(1),
        "clip": lambda: voxels.clamp(-1000, 400),
        "cast": lambda: voxels.round().clamp_(-32768, 32767).short(),
        "threshold": lambda: voxels >= -400,
        "apply_mask": lambda: torch.where(mask, voxels, -1000),
        "flip": lambda: voxels.flip(2),
        "transpose": lambda: voxels.permute(2, 1, 0).contiguous(),
        "linear": lambda: torch.nn.functional.interpolate(
            voxels.float()[None, None], (ZOOMED,) * 3, mode="trilinear"
        ),
    }


def main() -> None:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve()
    ours = subprocess.run([build / "bench_kernels"], check=True, stdout=subprocess.PIPE, text=True)
    title, heading, *rows = ours.stdout.splitlines()
    phantom = cp.asarray(load_phantom(build))
    flush = cp.empty(64 << 20, cp.int64)
    peers = {
        name: (cupy_work(voxels), torch_work(torch.from_dlpack(voxels)))
        for name, voxels in (("int16", phantom), ("float32", phantom.astype(cp.float32)))
    }
    columns = [*heading.split("\t"), "ms, CuPy", "ms, PyTorch", "faster peer / ours"]
    print(f"{title[2:]}; CuPy {cp.__version__}, PyTorch {torch.__version__}\n")
    print("| " + " | ".join(columns) + " |\n" + "| --- " * len(columns) + "|")
    for row in rows:
        cells = row.split("\t")
        kernel, _, voxel_type = cells[0].partition(" ")
        works = [peer.get(kernel) for peer in peers[voxel_type or "int16"]]
        times = [milliseconds(work, flush) if work else None for work in works]
        best = min((time for time in times if time), default=None)
        cells += [f"{time:.3f}" if time else "" for time in times]
        cells.append(f"{best / float(cells[1]):.2f}" if best else "")
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
